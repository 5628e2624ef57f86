"""Choose the distilled rules for a header, and keep them away from shapes on which a tiling has failed."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from ....db.reader import Reader
from ....db.record import Damaged, DeviceRun, StoredRule
from ....db.rows import RULES, RUNS
from ....tiling.case import Case
from ....tiling.errors import ProblemError, TiletuneError
from ...families.family import Family
from ...families.select import Offered, family_of, holds_any, in_precedence
from ...families.stored import rule_of
from ...options import Options
from ...records import case_of, key_of
from ...results import Failure
from .. import header
from ..outcome import Exported, ExportedRule
from ..selection import Pick, vendor_pick


class Rules:
    """All of a store's rules if `items` is None; else those whose family holds one of the items."""

    def __init__(self, reader: Reader, items: Sequence[Case | Failure] | None, wanted: Options) -> None:
        self._items, self._wanted, self._failures = items, wanted, list[Failure]()
        families = self._all(reader) if items is None else _holding(reader, items)
        self._offered = in_precedence(families, wanted)
        runs = reader.scan(RUNS) if self._offered else ()
        self._failed = {run.key: run for run in runs if isinstance(run, DeviceRun) and run.failure}

    def write_header(
        self, picks: Iterable[Pick | Failure], out: Path, variants: Mapping[str, str]
    ) -> list[Exported | ExportedRule | Failure]:
        """An item without a record of its own gets the outcome of its rule. A whole store's rules come last."""
        own: list[Pick | Failure] = []
        outcomes = header.write(self._with_keepers(picks, own), out, variants, list(map(self._pick, self._offered)))
        of_rules = outcomes[len(outcomes) - len(self._offered) :]
        if self._items is None:
            return [*outcomes[: len(own)], *of_rules, *self._failures]

        def or_rules(
            item: Case | Failure, outcome: Exported | ExportedRule | Failure
        ) -> Exported | ExportedRule | Failure:
            if isinstance(item, Case) and isinstance(outcome, Failure):
                for offered, of_rule in zip(self._offered, of_rules):
                    if offered.family.values_of(item) is not None:
                        return of_rule
            return outcome

        return list(map(or_rules, self._items, outcomes))

    def _all(self, reader: Reader) -> Iterator[tuple[StoredRule, Family]]:
        for entry in reader.scan(RULES):
            if isinstance(entry, Damaged):
                self._failures.append(Failure(entry.problem, f"a distilled rule is damaged: {entry.why}"))
            elif isinstance(entry, StoredRule):
                try:
                    if (family := family_of(entry, case_of(entry))) is None:
                        raise ProblemError("its kernel or its chip has changed; distil it again, and `db prune`")
                    yield entry, family
                except TiletuneError as error:
                    self._failures.append(
                        Failure(entry.family, f"the rule for {entry.key.op} {entry.key.kind}: {error}")
                    )

    def _pick(self, offered: Offered) -> header.RulePick | Failure:
        try:
            rule = rule_of(offered.stored, offered.family.case)
        except ProblemError as error:
            return Failure(offered.stored.family, str(error))
        if offered.stale and (fault := _fault(offered.stored)):
            return Failure(offered.stored.family, f"a stale rule fails today's check; distil it again: {fault}")
        return header.RulePick(rule, "; ".join(offered.notes(rule.family.case, self._wanted)) or None)

    def _with_keepers(self, picks: Iterable[Pick | Failure], own: list[Pick | Failure]) -> Iterator[Pick | Failure]:
        """The picks, which are also put into `own`; then the vendor's tiling for other shapes with a withdrawal."""
        own += picks
        yield from own
        picked = {key_of(pick.case) for pick in own if isinstance(pick, Pick)}
        for key, run in self._failed.items():
            if key not in picked:
                with suppress(TiletuneError):  # without its operator, no rule of it is in the header
                    yield vendor_pick(case_of(run))


def _holding(reader: Reader, items: Sequence[Case | Failure]) -> Iterator[tuple[StoredRule, Family]]:
    cases = [item for item in items if isinstance(item, Case)]
    for stored in reader.rules():
        if holds_any(stored, cases):
            yield stored, next(filter(None, (family_of(stored, case) for case in cases)))


def _fault(stored: StoredRule) -> str | None:
    from ...distil.safety import fault  # loads the search

    return fault(stored)
