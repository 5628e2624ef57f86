"""`patch`."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from ...db.location import Db
from ...tiling.writing import File
from ..records.select import request
from ..results import Failure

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
    same_key: bool = False,
    same_bits: bool = True,
    max_cores: int | None = None,
    warn: Callable[[str], None] = lambda _: None,
) -> "list[Patched | Failure]":
    """Work out the change that makes a checkout's host functions use the store's tilings. `write` makes it.

    There is one outcome for each host function of `ops`, or else of every operator found, with its `diff` and what it
    `installs`. A `Failure` is an operator that is left alone. The limits are those of `export`. `header` is an exported
    header to use in place of the store's, and `undo` gives the vendor's files back. `warn` hears what is left out.
    """
    from ..deploy.patch import checkout as checkouts
    from ..deploy.patch import table

    wanted = request(same_key, same_bits, max_cores)
    text = (
        partial(table.exported, db, wanted, warn) if header is None else partial(table.given, Path(header), db, wanted)
    )
    return checkouts.patch(Path(checkout), [ops] if isinstance(ops, str) else ops, None if undo else cache(text), write)
