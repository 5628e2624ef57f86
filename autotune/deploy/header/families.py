"""Decide which distilled rules go into the header, and say why the others do not."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from string import Template
from typing import NamedTuple

from ....tiling.case import Case
from ...families.rule import Rule
from ...results import Failure
from ..outcome import ExportedRule
from . import symbolic
from .arrays import MOST_CHARACTERS, Arrays
from .rules import RuleCode
from .symbolic.symbols import Untraceable
from .table import standing
from .text import Array, braced, literal


class RulePick(NamedTuple):
    rule: Rule
    note: str | None = None


class Families:
    def __init__(self, picks: Iterable[RulePick | Failure], variants: Mapping[str, str], arrays: Arrays) -> None:
        """The first rule that covers a call answers it, but those for the variant that was asked for go ahead."""
        self.cases: list[Case] = []  # one for each rule in the header
        self._texts: list[str] = []
        self._variants, self._arrays = variants, arrays
        self.outcomes = [pick if isinstance(pick, Failure) else self._add(*pick) for pick in picks]

    def _add(self, rule: Rule, note: str | None) -> ExportedRule | Failure:
        family, case = rule.family, rule.family.case
        outcome = ExportedRule(family, float(rule.evidence["speedup"]), str(rule.evidence["checked"]), note=note)
        unseen = case.operator.deployment.unseen_attrs
        if standing(case, self._variants) is None:
            own = " ".join(f"--variant {name}={case.problem.attrs.get(name)}" for name in unseen)
            why = f"the host cannot see {' or '.join(unseen)}, and this rule is for one value; pass {own} to export it"
            return replace(outcome, included=False).noting(why)
        about = " ".join(filter(None, (case.problem.name, family.describe())))[:MOST_CHARACTERS]
        evidence = "; ".join(filter(None, (outcome.statement, outcome.note)))[:MOST_CHARACTERS]
        statement = f"distilled for {about} on {case.platform.name}: {evidence}"
        try:
            self._texts.append(RuleCode(rule, f"rule{len(self.cases)}", statement, self._arrays).text())
        except Untraceable as error:
            return Failure(
                family.to_json(), f"the rule for {case.problem.op} {about} cannot be written as C++: {error}"
            )
        self.cases.append(case)
        return outcome

    def text(self) -> str:
        table = Array("Rule", "kRules")
        for number, case in sorted(enumerate(self.cases), key=lambda each: standing(each[1], self._variants) or 0):
            table.place(braced(literal(case.operator.name), self._arrays.chip(case), f"rule{number}::Match"))
        if not self.cases:
            return str(table)
        helpers = Template(Path(__file__).with_name("rules.h").read_text(encoding="utf-8"))
        arithmetic = Path(symbolic.__file__).with_name("arithmetic.h").read_text(encoding="utf-8")
        return f"{helpers.substitute(arithmetic=arithmetic, rules=chr(10).join(self._texts))}\n{table}"
