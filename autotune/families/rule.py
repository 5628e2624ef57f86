"""A distilled rule: a small decision tree from a family's variables to a template and its knobs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from reprlib import repr as brief
from typing import Any, NamedTuple, TypeAlias

from ...kernels.lang.isa import Fault
from ...tiling.case import Case
from ...tiling.errors import ProblemError
from ...tiling.operator import Launch, Tiling
from ...tiling.space import Knobs
from ...tiling.splits import Ints
from . import formula
from .family import Family, Values
from .formula import Formula, evaluate


class Recipe(NamedTuple):
    """A leaf: a template, and a formula for each knob. Structural knobs are plain numbers."""

    template: str
    formulas: tuple[tuple[str, Formula], ...]

    def knobs(self, values: Values) -> Knobs:
        return {name: evaluate(each, values) for name, each in self.formulas}


class Test(NamedTuple):
    """Whether a formula is at most a number."""

    formula: Formula
    most: int

    def holds(self, values: Values) -> Ints:
        return evaluate(self.formula, values) <= self.most


class Branch(NamedTuple):
    test: Test
    yes: "Tree"
    no: "Tree"


Tree: TypeAlias = Branch | Recipe | None  # None keeps the vendor's tiling
Path: TypeAlias = tuple[tuple[Test, bool], ...]  # the tests above a leaf, each with the outcome that leads to it
CANNOT_RUN = (ArithmeticError, LookupError, AssertionError, ProblemError, Fault)  # from a recipe on a shape it misfits


def choose(tree: Tree, values: Values) -> Recipe | None:
    while isinstance(tree, Branch):
        tree = tree.yes if tree.test.holds(values) else tree.no
    return tree


def leaves(tree: Tree, path: Path = ()) -> Iterator[tuple[Path, Recipe | None]]:
    if isinstance(tree, Branch):
        yield from leaves(tree.yes, (*path, (tree.test, True)))
        yield from leaves(tree.no, (*path, (tree.test, False)))
    else:
        yield path, tree


def guarded_launch(case: Case, recipe: Recipe, values: Values) -> tuple[Launch, list[Ints]]:
    """The recipe's launch, and the conditions under which it may replace the vendor's. May raise `CANNOT_RUN`."""
    from ...kernels.lang.limits import limits  # only a shape of some family pays for loading the kernel

    knobs, suits = recipe.knobs(values), case.template(recipe.template).suits
    launch = case.launch(recipe.template, knobs)
    return launch, [suits(case.form, case.platform, knobs) if suits else True, *limits(case, launch)]


def guarded_tiling(case: Case, recipe: Recipe, values: Values) -> Tiling | None:
    """None where a limit of the kernel fails."""
    try:
        _, conditions = guarded_launch(case, recipe, values)
        return case.tiling(recipe.template, recipe.knobs(values)) if all(conditions) else None
    except CANNOT_RUN:
        return None


@dataclass(frozen=True)
class Rule:
    family: Family
    tree: Tree
    vendor_keys: tuple[int, ...]  # those that the vendor gave the checked shapes; under any other its tiling stands
    same_key: bool = False  # whether its tiling also stands wherever its key is not the recipe's
    evidence: Mapping[str, Any] = field(default_factory=dict)  # JSON: the gain, the worst case, and what was checked

    def tiling(self, case: Case) -> Tiling | None:
        """What a patched host launches for this case, which may be the vendor's tiling. None outside the family."""
        values = self.family.values_of(case)
        if values is None:
            return None
        recipe = choose(self.tree, values)
        tiling = guarded_tiling(case, recipe, values) if recipe and case.rule.key in self.vendor_keys else None
        return case.rule if tiling is None or (self.same_key and tiling.key != case.rule.key) else tiling

    def to_json(self) -> dict[str, Any]:
        return {
            "family": self.family.to_json(),
            "tree": _tree_json(self.tree),
            "vendor_keys": list(self.vendor_keys),
            "same_key": self.same_key,
            "evidence": dict(self.evidence),
        }

    @classmethod
    def parse(cls, body: Mapping[str, Any], family: Family | None = None) -> "Rule":
        """Raises `ProblemError` if the body is damaged, or if its operator or chip is needed and not at hand."""
        try:
            family = family or Family.parse(body["family"])
            keys = tuple(map(int, body["vendor_keys"]))
            return cls(family, _tree(body["tree"], family), keys, bool(body["same_key"]), dict(body["evidence"]))
        except ProblemError:
            raise
        except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
            raise ProblemError(f"the distilled rule is damaged: {brief(error)}") from None


def _tree_json(tree: Tree) -> Any:
    if isinstance(tree, Branch):
        test = {"if": _listed(tree.test.formula), "at_most": tree.test.most}
        return test | {"then": _tree_json(tree.yes), "else": _tree_json(tree.no)}
    return tree and {"template": tree.template, "knobs": {name: _listed(each) for name, each in tree.formulas}}


def _listed(each: Formula) -> Any:
    return list(map(_listed, each)) if isinstance(each, tuple) else each


def _tree(given: Any, family: Family) -> Tree:
    if given is None:
        return None
    if "template" in given:
        formulas = tuple((name, formula.parse(each, family.sweeps)) for name, each in given["knobs"].items())
        return Recipe(family.case.template(given["template"]).name, formulas)
    test = Test(formula.parse(given["if"], family.sweeps), int(given["at_most"]))
    return Branch(test, _tree(given["then"], family), _tree(given["else"], family))
