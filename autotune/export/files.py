"""The earlier names of `tiling.writing`, for the formats that have not moved to it."""

from pathlib import Path

from ...tiling import writing

replace_file = writing.write_file


def spare_store(out: Path, store: Path | None) -> None:
    writing.spare(out, [store])


def claim(out: Path, opening: bytes) -> None:
    writing.claim(out, opening.decode())
