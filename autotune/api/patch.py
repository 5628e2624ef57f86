"""`patch`."""

import tempfile
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from ...db.location import Db
from ...db.reader import open_reader
from ...tiling.errors import InputError
from ..results import Failure
from .given import File

if TYPE_CHECKING:
    from ..deploy.patch.checkout import Patched


def patch(
    checkout: File,
    db: Db = None,
    *,
    header: File | None = None,
    ops: str | Sequence[str] = (),
    write: bool = False,
    undo: bool = False,
    warn: Callable[[str], None] = lambda _: None,
) -> "list[Patched | Failure]":
    """Work out the change that makes a checkout's host functions use the store's tilings. `write` makes it.

    There is one outcome for each host function of `ops`, or else of every operator found, with its `diff`. If any is a
    `Failure`, nothing is written. `header` is an exported header to use in place of the store's, and `undo` gives the
    vendor's files back. `warn` hears what the header leaves out.
    """
    from ..deploy.patch import checkout as checkouts

    if header is not None and db is not None:
        raise InputError("give a store or a header, not both")
    text = partial(_exported, db, warn) if header is None else partial(_given, Path(header))
    return checkouts.patch(Path(checkout), [ops] if isinstance(ops, str) else ops, None if undo else cache(text), write)


def _given(path: Path) -> str:
    from ..deploy.patch.checkout import is_header
    from ..deploy.patch.source import read_text

    if not is_header(text := read_text(path)):
        raise InputError(f"{path} is not a header from `tiletune export --format cpp`")
    return text


def _exported(db: Db, warn: Callable[[str], None]) -> str:
    from ..deploy import export
    from ..deploy import header as cpp

    with open_reader(db) as reader:
        never_tuned = db is None and not reader.exists
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "header.h")
        outcomes = cpp.write([], path, {}) if never_tuned else export(None, db, "cpp", path)
        for failure in (outcome for outcome in outcomes if isinstance(outcome, Failure)):
            warn(f"left out of the header: {failure.error}")
        if not any(outcome.included for outcome in outcomes if not isinstance(outcome, Failure)):
            warn("the header holds no tiling: the patched hosts will keep the vendor's, and can log their misses")
        return _given(path)
