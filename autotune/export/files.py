"""Write an export's files whole, and replace nothing but an earlier export."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ...tiling.errors import InputError

Content = bytes | int  # an int is that many zero bytes, which take no room on most file systems


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def spare_store(out: Path, store: Path | None) -> None:
    """Refuse to write over the store, or over the journals that SQLite keeps beside it."""
    if store is not None:
        real = os.path.realpath(store)
        if os.path.realpath(out) in (real, f"{real}-wal", f"{real}-shm", f"{real}-journal"):
            raise InputError(f"{out} belongs to the store; choose another --out")


def claim(out: Path, opening: bytes) -> None:
    """Refuse a file that has content, unless it opens as this format's exports do."""
    with writing(out):
        if out.is_dir():
            raise InputError(f"{out} is a folder, and this format writes one file")
        if out.is_file():
            with out.open("rb") as file:
                start = file.read(2 * len(opening)).replace(b"\r", b"")  # git may have changed the line ends
            if start and not start.startswith(opening.replace(b"\r", b"")):
                raise InputError(f"{out} is not an earlier export in this format; remove it or choose another --out")


def replace_file(out: Path, content: Content) -> None:
    """A reader sees the old file or the new one, never a part."""
    with writing(out):
        if isinstance(content, bytes) and out.exists() and not out.is_file():  # a pipe or a device
            out.write_bytes(content)
            return
        target = Path(os.path.realpath(out))
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft(target.parent, content) as ready:
            ready.replace(target)


@contextmanager
def draft(folder: Path, content: Content) -> Iterator[Path]:
    """A complete hidden file, removed on exit unless it has been renamed."""
    path = folder / f".tiletune-{os.urandom(8).hex()}.tmp"
    try:
        with path.open("xb") as file:
            if isinstance(content, int):
                file.truncate(content)
            else:
                file.write(content)
        yield path
    finally:
        with suppress(OSError):
            path.unlink()
