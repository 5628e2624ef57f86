"""Where a patch takes its tilings from: the store, or a header that the user exported."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ....db.location import Db
from ....db.reader import Reader, open_reader
from ....tiling.errors import InputError, raised_as
from ...options import Options
from ...results import Failure
from .. import header, selection
from ..header.contents import Contents, Item, is_header
from ..header.ruled import Ruled, chosen_rules
from ..selection import Pick
from .source import read_text


@dataclass(frozen=True)
class Tables:
    db: Db
    file: Path | None
    wanted: Options
    warn: Callable[[str], None]

    def open(self) -> Reader:
        """The default store need not exist: an empty header logs the shapes to tune."""
        return open_reader(self.db, required=self.db is not None)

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

    def without(self, items: Sequence[Item]) -> tuple[str, Contents]:
        """The store's header, less some rules and entries. No rule takes the place of such an entry."""
        picks = [
            each._replace(improves=False) if isinstance(each, Pick) and Item.of(each) in items else each
            for each in self._picks
        ]
        rules = [each for each in self._rules if not (each.rule and Item.of_rule(each.rule) in items)]
        with self.open() as reader:
            text, _ = header.make(picks, rules, reader, None, self.wanted, {})
        contents = Contents.read(text)
        assert contents
        return text, contents

    @cached_property
    def _picks(self) -> list[Pick | Failure]:
        with self.open() as reader:
            stored = selection.whole_store(reader, for_host=True, ports_only=True)
        stored = [each for each in stored if isinstance(each.item, Failure) or not each.item.operator.deployment.bank]
        return list(selection.picks(stored, self.wanted))

    @cached_property
    def _rules(self) -> list[Ruled]:
        with self.open() as reader:
            return chosen_rules(reader, None, self.wanted)

    def _exported(self, reader: Reader) -> str:
        text, outcomes = header.make(self._picks, self._rules, reader, None, self.wanted, {})
        held_back = sum(isinstance(pick, Pick) and pick.held_back for pick in self._picks)
        for outcome in outcomes:
            if isinstance(outcome, Failure):
                self.warn(f"left out of the header: {outcome.error}")
            elif not outcome.included and outcome.speedup > 1:
                held_back += 1
        if held_back:
            hint = "`export --format cpp` says why"
            self.warn(f"{held_back:,} stored tiling(s) or rule(s) stay out of the header; {hint}")
        return text
