"""Changes to files, as a diff or written."""

import difflib
import shutil
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from ....tiling.errors import InputError
from ....tiling.writing import drafts_in, fill
from .source import as_bytes


class Change(NamedTuple):
    """Of one file. None is no file."""

    path: str  # from the checkout
    old: str | None
    new: str | None

    def diff(self) -> str:
        """As `git apply` and `patch -p1` take it."""
        end = "\t" if " " in self.path else ""
        old_name, new_name = (
            "/dev/null" if text is None else f"{side}/{self.path}{end}"
            for side, text in (("a", self.old), ("b", self.new))
        )
        lines = difflib.unified_diff(_lines(self.old), _lines(self.new), old_name, new_name)
        return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)


def _lines(text: str | None) -> list[str]:
    """`str.splitlines` also breaks at form feeds, which `patch` does not."""
    *whole, rest = (text or "").split("\n")
    return [f"{line}\n" for line in whole] + ([rest] if rest else [])


def write_all(checkout: Path, changes: Iterable[Change]) -> None:
    """All or none. The new and the old text of every file are put beside it first, so that only renames remain."""
    path = checkout
    try:
        with ExitStack() as drafts, ExitStack() as undo:
            staged = []
            for change in (change for change in changes if change.new != change.old):
                path = (checkout / change.path).resolve()
                folder = drafts.enter_context(drafts_in(path.parent))
                new, old = _draft(folder / "new", change.new, path), _draft(folder / "old", change.old, path)
                staged.append((path, new, old))
            for path, new, old in staged:
                _move(new, path)
                undo.callback(_move, old, path)
            undo.pop_all()
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}. Nothing was changed") from None


def _draft(draft: Path, text: str | None, like: Path) -> Path | None:
    if text is None:
        return None
    fill(draft, as_bytes(text))
    if like.exists():
        shutil.copymode(like, draft)
    return draft


def _move(draft: Path | None, path: Path) -> None:
    if draft:
        draft.replace(path)
    else:
        path.unlink()
