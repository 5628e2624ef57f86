"""The one way to write a file: `claim` its path before the work starts, then `write_file`.

tiletune replaces only what it wrote itself, and a reader sees the old file or the new one, never a part.
"""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

from .errors import InputError

File: TypeAlias = str | os.PathLike[str]
Content: TypeAlias = str | bytes | int  # an int is that many zero bytes, which take no room on most file systems

_OPENING_BYTES = 4096
_JOURNALS = ("-wal", "-shm", "-journal")  # what SQLite keeps beside a store
_DRAFTS = re.compile(r"\.tiletune-drafts-(?P<pid>\d{1,9})-\w+")


@contextmanager
def writing(path: File) -> Iterator[None]:
    """Turn the system's errors into one that names `path`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {os.fspath(path)}: {error.strerror}") from None


def spare(out: File, in_use: Iterable[File | None]) -> None:
    """Refuse to write over a file that this command reads or stores in, under any of its names."""
    if not os.fspath(out) or "\0" in os.fspath(out):
        raise InputError("the name of the file to write is empty, or holds a NUL character")
    for other in filter(None, in_use):
        real = os.path.realpath(other)
        if os.path.realpath(out) in (real, *(real + suffix for suffix in _JOURNALS)) or _same_file(out, other):
            raise InputError(
                f"{os.fspath(out)} is an input, a store or another output of this command; write elsewhere"
            )


def claim(out: File, opening: str | re.Pattern[str], in_use: Iterable[File | None] = ()) -> None:
    """Refuse a path unless it is free, empty, or holds a file that starts with `opening`, as ours of that kind do.

    Pass the store among `in_use`: opening it here would drop the locks that SQLite holds in this process.
    """
    spare(out, in_use)
    path = Path(out)
    with writing(out):
        if path.is_dir():
            raise InputError(f"{path} is a folder, where one file is to be written")
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not folder.is_dir():
            raise InputError(f"cannot write {path}: {folder} is not a folder")
        if not path.is_file():
            return
        with path.open(encoding="utf-8-sig", errors="replace") as file:  # whatever git made of the line ends
            start = file.read(_OPENING_BYTES)
    if start and not (start.startswith(opening) if isinstance(opening, str) else opening.match(start)):
        raise InputError(f"{path} is not an earlier output of this kind; remove it, or write elsewhere")


def write_file(out: File, content: Content) -> None:
    """Write the whole file or nothing. Text is saved as UTF-8, and missing folders are made."""
    path = Path(out)
    with writing(out):
        if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
            fill(path, content)
            return
        target = Path(os.path.realpath(path))
        with drafts_in(target.parent) as drafts:
            draft = fill(drafts / "draft", content)
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            draft.replace(target)


def fill(path: Path, content: Content) -> Path:
    with path.open("wb") as file:
        if isinstance(content, int):
            file.truncate(content)
        else:
            file.write(content.encode(errors="backslashreplace") if isinstance(content, str) else content)
    return path


def fill_folder(folder: Path, files: Mapping[str, Content]) -> Path:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        fill(folder / name, content)
    return folder


@contextmanager
def drafts_in(folder: Path) -> Iterator[Path]:
    """A hidden folder from which finished files can be renamed into `folder`. It is removed on exit."""
    folder.mkdir(parents=True, exist_ok=True)
    remove_abandoned_drafts(folder)
    with tempfile.TemporaryDirectory(prefix=f".tiletune-drafts-{os.getpid()}-", dir=folder) as name:
        yield Path(name)


def remove_abandoned_drafts(folder: Path) -> None:
    """Remove the drafts of writers that were killed."""
    for path in folder.glob(".tiletune-drafts-*"):
        import psutil  # rarely needed, and slow to load

        if (match := _DRAFTS.fullmatch(path.name)) and not psutil.pid_exists(int(match["pid"])):
            shutil.rmtree(path, ignore_errors=True)


def _same_file(one: File, other: File) -> bool:
    try:
        return Path(one).samefile(other)
    except (OSError, ValueError):
        return False
