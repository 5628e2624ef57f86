"""Exports of several files. The manifest lists them, so the next export knows which files are its to remove."""

import fcntl
import json
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ....tiling.case import Case
from ....tiling.errors import InputError
from ....tiling.writing import Content, drafts_in, fill, fill_folder, write_file, writing
from ...results import Failure
from ..outcome import NOTICE, Exported
from ..selection import Pick

MANIFEST = "manifest.json"
_FORMAT = "tiletune-manifest"
_OUR_NAME = re.compile(r"\d+-[\w-]+(/\w+)?\.(bin|json|txt)", re.ASCII)

Render = Callable[[Pick, str], Mapping[str, Content]]  # a problem's files under a given stem, the main one first


def write_folder(picks: Iterable[Pick | Failure], out: Path, render: Render, notice: str) -> list[Exported | Failure]:
    earlier_files(out)  # refuses a wrong folder before the checks run
    files: dict[str, Content] = {}
    outcomes: list[Exported | Failure] = []
    lines = []
    for number, pick in enumerate(picks, 1):
        if isinstance(pick, Failure) or pick.held_back:
            outcomes.append(pick if isinstance(pick, Failure) else pick.left_out(None))
            lines.append(outcomes[-1].to_json())
            continue
        own = render(pick, _stem(number, pick.case))
        main = next(iter(own))
        files |= own
        outcomes.append(replace(pick.outcome, path=out / main))
        lines.append(pick.outcome.to_json() | {"path": main})
    body = {"complete": True, "notice": f"{NOTICE} {notice}", "problems": lines}
    # Nothing changes until every new file is on disk. While they are moved in, the manifest says `complete: false`.
    with locked(out), writing(out), drafts_in(out) as drafts:
        earlier, final = earlier_files(out), fill(drafts / MANIFEST, _manifest(files, body))
        with replacing(out, earlier, files):
            write_file(out / MANIFEST, _manifest(earlier | set(files), {"complete": False}))
        final.replace(out / MANIFEST)
    return outcomes


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder, and wait until no other export writes into it."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def require_folder(out: Path) -> None:
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file, and this format writes a folder")


@contextmanager
def replacing(out: Path, earlier: Collection[str], files: Mapping[str, Content]) -> Iterator[Path]:
    """Gives the folder in which `files` are drafted. On leaving, they take the place of `earlier`, in their order."""
    for name in (*earlier, *files):
        linked = any((out / folder).is_symlink() for folder in Path(name).parents[:-1])
        if linked or (name not in earlier and os.path.lexists(out / name)):
            raise InputError(f"{out / name} is not from an earlier export; remove it or choose another --out")
    with drafts_in(out) as drafts:
        yield fill_folder(drafts, files)
        for name in earlier:
            (out / name).unlink(missing_ok=True)
            for folder in Path(name).parents[:-1]:
                with suppress(OSError):  # it stays while it holds other files
                    (out / folder).rmdir()
        for name in files:
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            (drafts / name).replace(out / name)


def earlier_files(out: Path) -> set[str]:
    """What the last export into this folder wrote."""
    with writing(out):
        require_folder(out)
        if not os.path.lexists(out / MANIFEST):
            return set()
        with suppress(ValueError, TypeError, KeyError, RecursionError):
            manifest = json.loads((out / MANIFEST).read_bytes())
            if manifest["format"] == _FORMAT and all(map(_OUR_NAME.fullmatch, manifest["files"])):
                return set(manifest["files"])
    raise InputError(f"{out / MANIFEST} is not the manifest of an earlier export; choose another --out")


def _stem(number: int, case: Case) -> str:
    shape = "x".join(map(str, case.problem.shapes[0])) or "scalar"
    parts = (case.operator.name, shape, case.problem.dtype, case.platform.name)
    return f"{number:04}-" + "-".join(re.sub(r"[^A-Za-z0-9_]+", "_", part)[:40] for part in parts)


def _manifest(names: Iterable[str], body: Mapping[str, Any]) -> bytes:
    text = json.dumps({"format": _FORMAT, "version": 1, **body, "files": sorted(names)}, default=str)
    strict = json.loads(text, parse_constant=str)  # an attribute may be infinite, for which JSON has no number
    return f"{json.dumps(strict, indent=1)}\n".encode()
