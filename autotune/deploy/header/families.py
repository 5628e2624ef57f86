"""Write the chosen rules as C++."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from string import Template

from ....tiling.case import Case
from ...records.alike import variant
from ...results import Failure
from . import symbolic
from .arrays import MOST_CHARACTERS, Arrays
from .ruled import Ruled
from .rules import RuleCode
from .symbolic.symbols import Untraceable
from .text import Array, braced, literal
from .variants import flags_for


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
