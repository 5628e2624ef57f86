"""Write a rule so that a person can read it."""

from collections.abc import Iterator, Mapping

from .formula import Formula, length, text
from .rule import Branch, Recipe, Test, Tree


def condition(test: Test, outcome: bool = True) -> str:
    if isinstance(test.formula, tuple) and test.formula[0] == "%" and test.most == 0:
        return f"{text(test.formula)} {'==' if outcome else '!='} 0"
    return f"{text(test.formula)} {'<=' if outcome else '>'} {test.most}"


def lines(tree: Tree, indent: str = "") -> Iterator[str]:
    """An `if` for each test, and under it a template with its knobs."""
    if not isinstance(tree, Branch):
        yield indent + _leaf(tree)
        return
    word = "if"
    while isinstance(tree, Branch):
        # The shallower side comes first, so that a chain of thresholds reads as one list.
        outcome = _depth(tree.yes) <= _depth(tree.no) or _same_subject(tree, tree.yes)
        test, first, tree = _lowest_first(tree) if outcome else (tree.test, tree.no, tree.yes)
        yield f"{indent}{word} {condition(test, outcome)}:"
        yield from lines(first, indent + "    ")
        word = "elif"
    yield f"{indent}else:"
    yield from lines(tree, indent + "    ")


def _same_subject(branch: Branch, child: Tree) -> bool:
    return (
        isinstance(child, Branch) and child.test.formula == branch.test.formula and child.test.most <= branch.test.most
    )


def _lowest_first(branch: Branch) -> Branch:
    """The same decisions, with the lowest threshold on this test's formula asked first."""
    while isinstance(inner := branch.yes, Branch) and _same_subject(branch, inner):
        branch = Branch(inner.test, inner.yes, Branch(branch.test, inner.no, branch.no))
    return branch


def _depth(tree: Tree) -> int:
    """How far it is indented."""
    if not isinstance(tree, Branch):
        return 0
    return max(
        _depth(child) + (not (isinstance(child, Branch) and child.test.formula == tree.test.formula))
        for child in tree[1:]
    )


def _leaf(recipe: Recipe | None) -> str:
    if recipe is None:
        return "keep the vendor's"
    names = {formula: name for name, formula in recipe.formulas if length(formula)}
    knobs = (f"{name} = {text(_by_name(formula, names))}" for name, formula in recipe.formulas)
    return f"{recipe.template}: {'; '.join(knobs)}"


def _by_name(formula: Formula, names: Mapping[Formula, str]) -> Formula:
    """With a knob's name for each part that is that knob's formula."""
    if not isinstance(formula, tuple):
        return formula
    left, right = (names.get(part) or _by_name(part, names) for part in formula[1:])
    return formula[0], left, right
