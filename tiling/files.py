"""Read users' text files, with errors that name the file. `writing` writes them."""

import os
import tomllib
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from .errors import InputError

T = TypeVar("T")


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except (ValueError, RecursionError) as error:  # an integer of thousands of digits is a plain ValueError
        raise InputError(f"{path}: not valid TOML: {str(error).partition('; use sys.')[0]}") from None


def file_cache(load: Callable[[Path], T]) -> Callable[[str], T]:
    """Load each file once, and again when it changes."""

    @lru_cache(maxsize=64)
    def version(name: str, *_: int) -> T:
        return load(Path(name))

    def cached(name: str) -> T:
        try:
            status = os.stat(name)  # noqa: PTH116 (lookups pass through here, and pathlib is slow)
        except (OSError, ValueError) as error:
            raise InputError(f"{name}: {getattr(error, 'strerror', error)}") from None
        return version(name, status.st_ino, status.st_mtime_ns, status.st_size)

    return cached
