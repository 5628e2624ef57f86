"""The header that a patch installs: the store's, or one that the user exported."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from ....db.location import Db
from ....db.reader import Reader, open_reader
from ....tiling.errors import InputError, ProblemError, StoreError
from ...options import Options
from ...results import Failure
from .. import header, selection
from ..header.contents import Contents, is_header
from .source import read_text


def exported(db: Db, wanted: Options, warn: Callable[[str], None]) -> tuple[str, Contents]:
    with _store(db) as reader, tempfile.TemporaryDirectory() as folder:
        stored = selection.whole_store(reader, for_host=True)
        stored = [each for each in stored if isinstance(each.item, Failure) or not each.item.operator.deployment.bank]
        picks, path = list(selection.picks(stored, wanted)), Path(folder, "header.h")
        held_back = sum(isinstance(pick, selection.Pick) and pick.held_back for pick in picks)
        for outcome in header.write(picks, path, reader, None, wanted, {}):
            if isinstance(outcome, Failure):
                warn(f"left out of the header: {outcome.error}")
            elif not outcome.included and outcome.speedup > 1:
                held_back += 1
        if held_back:
            warn(f"{held_back:,} stored tiling(s) or rule(s) stay out of the header; `export --format cpp` says why")
        return _read(path)


def given(path: Path, db: Db, wanted: Options) -> tuple[str, Contents]:
    """It is held to the request's limits, and to what the store has withdrawn since it was exported."""
    text, contents = _read(path)
    with _store(db) as reader:
        if objection := contents.objection(wanted, reader):
            raise InputError(f"{path} {objection}")
    return text, contents


def _store(db: Db) -> Reader:
    """The default store need not exist: an empty header logs the shapes to tune."""
    reader = open_reader(db)
    if db is not None and not reader.exists:
        raise StoreError(f"there is no store at {reader.location}; `tiletune tune` makes one")
    return reader


def _read(path: Path) -> tuple[str, Contents]:
    try:
        text = read_text(path)
    except ProblemError as error:
        raise InputError(str(error)) from None
    if not is_header(text):
        raise InputError(f"{path} is not a header from `tiletune export --format cpp`")
    if not (contents := Contents.read(text)):
        raise InputError(f"{path} is from an earlier tiletune, or was edited; export it again")
    return text, contents
