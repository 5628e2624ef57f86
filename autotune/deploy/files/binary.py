"""The `bin` format: each problem's packed tiling data in a file of its own."""

from collections.abc import Iterable
from pathlib import Path

from ....tiling.errors import InputError
from ....tiling.writing import writing
from ...results import Failure
from ..outcome import Exported
from ..selection import Pick
from .folder import earlier_files, write_folder

_NOTICE = "Launch each file with the tiling_key, block_dim and workspace_bytes listed for it."


def write(picks: Iterable[Pick | Failure], out: Path) -> list[Exported | Failure]:
    ours = earlier_files(out)
    with writing(out):
        stranger = next((path for path in out.rglob("*.bin") if path.relative_to(out).as_posix() not in ours), None)
    if stranger:
        raise InputError(f"{stranger} would pass for an exported tiling; remove it or choose another --out")
    return write_folder(picks, out, lambda pick, stem: {f"{stem}.bin": pick.outcome.tiling.data}, _NOTICE)
