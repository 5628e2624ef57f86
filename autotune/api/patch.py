"""`patch`."""

from collections.abc import Callable, Sequence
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

    There is one outcome for each of `ops`, or else for every port found and every operator whose source has records,
    with its `diff` and what it `installs`. A `Failure` is an operator that is left alone. The limits are those of
    `export`. `header` is an exported header for the ports, in place of the store's, and `undo` gives the author's files
    back. `warn` hears what is left out.
    """
    from ..deploy.patch.checkout import patch as change
    from ..deploy.patch.finding import find_sites
    from ..deploy.patch.table import Tables

    folder, names = Path(checkout).expanduser().resolve(), [ops] if isinstance(ops, str) else ops
    tables = Tables(db, None if header is None else Path(header), request(same_key, same_bits, max_cores), warn)
    return change(folder, find_sites(folder, names, tables, undo), undo, write)
