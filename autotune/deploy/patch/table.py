"""Where a patch takes its tilings from: the store, or a header that the user exported."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ....db.location import Db
from ....db.reader import Reader, open_reader
from ....tiling.errors import InputError, StoreError, raised_as
from ...options import Options
from ...results import Failure
from .. import header, selection
from ..header.contents import Contents, is_header
from .source import read_text


@dataclass(frozen=True)
class Tables:
    db: Db
    file: Path | None
    wanted: Options
    warn: Callable[[str], None]

    def open(self) -> Reader:
        """The default store need not exist: an empty header logs the shapes to tune."""
        reader = open_reader(self.db)
        if self.db is not None and not reader.exists:
            raise StoreError(f"there is no store at {reader.location}; `tiletune tune` makes one")
        return reader

    @cached_property
    def of_ports(self) -> tuple[str, Contents]:
        """A user's header is held to the request's limits, and to what the store has withdrawn since its export."""
        with self.open() as reader, raised_as(InputError):
            text = read_text(self.file) if self.file else self._exported(reader)
            if not is_header(text):
                raise InputError(f"{self.file} is not a header from `tiletune export --format cpp`")
            if not (contents := Contents.read(text)):
                raise InputError(f"{self.file} is from an earlier tiletune, or was edited; export it again")
            if self.file and (objection := contents.objection(self.wanted, reader)):
                raise InputError(f"{self.file} {objection}")
        return text, contents

    def _exported(self, reader: Reader) -> str:
        stored = selection.whole_store(reader, for_host=True, ports_only=True)
        stored = [each for each in stored if isinstance(each.item, Failure) or not each.item.operator.deployment.bank]
        picks = list(selection.picks(stored, self.wanted))
        text, outcomes = header.make(picks, reader, None, self.wanted, {})
        held_back = sum(isinstance(pick, selection.Pick) and pick.held_back for pick in picks)
        for outcome in outcomes:
            if isinstance(outcome, Failure):
                self.warn(f"left out of the header: {outcome.error}")
            elif not outcome.included and outcome.speedup > 1:
                held_back += 1
        if held_back:
            hint = "`export --format cpp` says why"
            self.warn(f"{held_back:,} stored tiling(s) or rule(s) stay out of the header; {hint}")
        return text
