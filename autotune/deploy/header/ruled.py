"""Choose the distilled rules for a header, write them as C++, and say why the others stay out."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from string import Template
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
from ...records.alike import variant
from ...results import Failure
from ..outcome import ExportedRule
from . import symbolic
from .arrays import MOST_CHARACTERS, Array, Arrays, braced, literal
from .rules import RuleCode
from .symbolic.symbols import Untraceable
from .table import flags_for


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


class Families:
    def __init__(self, rules: Iterable[Ruled], variants: Mapping[str, str], arrays: Arrays) -> None:
        """The first rule that covers a call answers it, but those for the variant that was asked for go ahead."""
        self.cases: list[Case] = []  # one for each rule in the header
        self._texts: list[str] = []
        self._variants, self.arrays = variants, arrays
        self.rules = list(map(self._add, rules))
        self.ops = {case.operator.name for case in self.cases}

    def _add(self, ruled: Ruled) -> Ruled:
        if ruled.rule is None or isinstance(ruled.outcome, Failure):
            return ruled
        family, case = ruled.rule.family, ruled.rule.family.case
        if self._is_other_variant(case) and variant(case, {}).form != case.form:
            return ruled.left_out(f"the host cannot tell which calls it is for; pass {flags_for(case)} if all are")
        about = " ".join(filter(None, (case.problem.name, family.describe())))[:MOST_CHARACTERS]
        evidence = "; ".join(filter(None, (ruled.outcome.statement, ruled.outcome.note)))[:MOST_CHARACTERS]
        statement = f"distilled for {about} on {case.platform.name}: {evidence}"
        try:
            self._texts.append(RuleCode(ruled.rule, f"rule{len(self.cases)}", statement, self.arrays).text())
        except Untraceable as error:
            message = f"the rule for {case.problem.op} {about} cannot be written as C++: {error}"
            return Ruled(family, Failure(family.to_json(), message))
        self.arrays.add_dtypes(case)
        self.cases.append(case)
        return ruled

    def _is_other_variant(self, case: Case) -> bool:
        return variant(case, self._variants).form != case.form

    def text(self) -> str:
        table = Array("Rule", "kRules")
        for number, case in sorted(enumerate(self.cases), key=lambda each: self._is_other_variant(each[1])):
            table.place(braced(literal(case.operator.name), self.arrays.chip(case), f"rule{number}::Match"))
        if not self.cases:
            return str(table)
        helpers = Template(Path(__file__).with_name("rules.h").read_text(encoding="utf-8"))
        arithmetic = Path(symbolic.__file__).with_name("arithmetic.h").read_text(encoding="utf-8")
        return f"{helpers.substitute(arithmetic=arithmetic, rules=chr(10).join(self._texts))}\n{table}"
