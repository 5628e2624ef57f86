"""Choose the distilled rules for a header, and say why the others stay out."""

from collections.abc import Sequence
from typing import NamedTuple

from ....db.reader import Reader
from ....db.record import Damaged, StoredRule
from ....db.rows import RULES
from ....tiling.case import Case
from ....tiling.errors import ProblemError, TiletuneError
from ...families.family import Family
from ...families.rule import Rule
from ...families.stored import family_of, holding, in_precedence, objection, rule_of
from ...options import Options
from ...records import case_of
from ...results import Failure
from ..outcome import ExportedRule


class Ruled(NamedTuple):
    family: Family | None  # None if the stored rule cannot be read
    outcome: ExportedRule | Failure
    rule: Rule | None = None  # None if it stays out

    @classmethod
    def of(cls, rule: Rule, note: str | None = None) -> "Ruled":
        outcome = ExportedRule(rule.family, float(rule.evidence["speedup"]), str(rule.evidence["checked"]), note=note)
        return cls(rule.family, outcome, rule)

    def left_out(self, why: str) -> "Ruled":
        return Ruled(self.family, self.outcome if isinstance(self.outcome, Failure) else self.outcome.left_out(why))


def chosen_rules(reader: Reader, items: Sequence[Case | Failure] | None, wanted: Options) -> list[Ruled]:
    """Of all rules if `items` is None; else of those whose family holds an item. The first to answer comes first."""
    cases = [item for item in items or () if isinstance(item, Case)]
    families, unreadable = _all(reader) if items is None else (holding(reader.rules(), cases), [])
    offered = in_precedence(families, wanted)
    chosen = [_checked(each.stored, each.family, each.notes(each.family.case, wanted), each.stale) for each in offered]
    answered = {each.stored.key for each in offered}
    refused = [
        _checked(stored, family).left_out(f"it {objection(stored, family.case, wanted)}")
        for stored, family in families
        if stored.key not in answered
    ]
    return [*chosen, *refused, *(Ruled(None, failure) for failure in unreadable)]


def _all(reader: Reader) -> tuple[list[tuple[StoredRule, Family]], list[Failure]]:
    families, failures = [], []
    for entry in reader.scan(RULES):
        if isinstance(entry, Damaged):
            failures.append(Failure(entry.problem, f"a distilled rule is damaged: {entry.why}"))
        elif isinstance(entry, StoredRule):
            try:
                if (family := family_of(entry, case_of(entry))) is None:
                    raise ProblemError("its kernel or its chip has changed; distil it again, and `db prune`")
                families.append((entry, family))
            except TiletuneError as error:
                failures.append(Failure(entry.family, f"the rule for {entry.key.op} {entry.key.kind}: {error}"))
    return families, failures


def _checked(stored: StoredRule, family: Family, notes: Sequence[str] = (), stale: str | None = None) -> Ruled:
    try:
        rule = rule_of(stored, family.case)
    except ProblemError as error:
        return Ruled(family, Failure(stored.family, str(error)))
    if stale:
        from ...distil.safety import fault  # loads the search

        if found := fault(stored):
            return Ruled(family, Failure(stored.family, f"a stale rule fails today's check; distil it again: {found}"))
    try:
        return Ruled.of(rule, "; ".join(notes) or None)
    except (KeyError, TypeError, ValueError):
        return Ruled(family, Failure(stored.family, "the distilled rule is damaged: it does not say how it did"))
