"""Folders of compiled files, each named by a hash of all that went into it.

A folder appears whole or not at all, and only one process makes it, so parallel jobs and kills are safe.
"""

import fcntl
import hashlib
import json
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from ..writing import writing

_UNUSED_SECONDS = 30 * 24 * 3600


def cache_folder() -> Path:
    """Holds everything that tiletune can make again."""
    return Path(os.environ.get("TILETUNE_CACHE") or user_cache_path("tiletune")).absolute()


def content_key(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def entry(key: str, make: Callable[[Path], None]) -> Path:
    """The folder of this key. If there is none, `make` fills an empty one."""
    folder = cache_folder() / "compiled" / key
    if not folder.is_dir():
        with writing(folder.parent):
            _make(folder, make)
    with suppress(OSError):  # a cache that is shared read-only still serves
        os.utime(folder)
    return folder


def _make(folder: Path, make: Callable[[Path], None]) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if folder.is_dir():
            return
        with tempfile.TemporaryDirectory(prefix="draft-", dir=folder.parent) as drafts:
            (draft := Path(drafts, "entry")).mkdir()
            make(draft)
            draft.rename(folder)


def remove_unused() -> None:
    """Drop what nothing has used for a month, with the drafts that killed processes left."""
    for path in (cache_folder() / "compiled").iterdir():
        with suppress(OSError):  # another process is at the same work
            if time.time() - path.stat().st_mtime < _UNUSED_SECONDS:
                continue
            if path.is_dir():
                shutil.rmtree(path.rename(path.with_suffix(".unused")))
            else:
                path.unlink()
