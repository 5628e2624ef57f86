"""Shorten a tree without changing any value: within a leaf many a `min` and `up` never acts, and neighbours agree."""

from collections.abc import Mapping
from typing import TypeAlias

from ..families.family import Family
from ..families.formula import OPERATIONS, Formula, combine
from ..families.rule import Branch, Recipe, Test, Tree

Span: TypeAlias = tuple[int, int]  # the least and the greatest value
_FALLING = ("-", "/", "cdiv")  # as their second operand grows


def tidy(family: Family, tree: Tree) -> Tree:
    return _tidy(tree, {name: (sweep.low, sweep.high) for name, sweep in family.sweeps.items()})


def _tidy(tree: Tree, known: Mapping[Formula, Span]) -> Tree:
    if isinstance(tree, Recipe):
        return Recipe(tree.template, tuple((name, _shorten(each, known)[0]) for name, each in tree.formulas))
    if tree is None:
        return None
    (formula, most), (low, high) = tree.test, _shorten(tree.test.formula, known)[1]
    if not low <= most < high:
        return _tidy(tree.yes if high <= most else tree.no, known)
    yes, no = _tidy(tree.yes, {**known, formula: (low, most)}), _tidy(tree.no, {**known, formula: (most + 1, high)})
    return _joined(tree.test, yes, no)


def _joined(test: Test, yes: Tree, no: Tree) -> Tree:
    """A branch, without the test if the ranges on either side of it do the same."""
    if yes == no:
        return yes
    if isinstance(yes, Branch) and yes.test.formula == test.formula and _end(yes, test, True) == _end(no, test, False):
        return _joined(yes.test, yes.yes, _joined(test, yes.no, no))
    if isinstance(no, Branch) and no.test.formula == test.formula and yes == _end(no, test, False):
        return _joined(no.test, _joined(test, yes, no.yes), no.no)
    return Branch(test, yes, no)


def _end(tree: Tree, test: Test, highest: bool) -> Tree:
    """What a tree does for the highest or the lowest values of the test's formula."""
    while isinstance(tree, Branch) and tree.test.formula == test.formula:
        tree = tree.no if highest else tree.yes
    return tree


def _shorten(formula: Formula, known: Mapping[Formula, Span]) -> tuple[Formula, Span]:
    if isinstance(formula, int):
        return formula, (formula, formula)
    if isinstance(formula, str):
        short: Formula = formula
        low, high = known[formula]
    else:
        short, (low, high) = _operation(formula[0], _shorten(formula[1], known), _shorten(formula[2], known))
        tested = known.get(formula, (low, high))
        low, high = max(low, tested[0]), min(high, tested[1])
    return low if low == high >= 0 else short, (low, high)


def _operation(name: str, first: tuple[Formula, Span], second: tuple[Formula, Span]) -> tuple[Formula, Span]:
    """Operands are never negative, and divisors never 0."""
    (left, (left_low, left_high)), (right, (right_low, right_high)) = first, second
    if name in ("min", "max") and (left_high <= right_low or right_high <= left_low):
        return first if (left_high <= right_low) == (name == "min") else second
    if name == "up" and 0 < left_low <= left_high <= right_low:
        return second
    if name == "min" and isinstance(right, tuple) and right[:2] == ("cdiv", left):  # a piece of the whole
        return second
    short, apply = combine(name, left, right), OPERATIONS[name]
    if name == "%":
        return short, (0, min(left_high, right_high - 1))
    if name in ("up", "down") and right_low < right_high:
        return short, (left_low, left_high + right_high - 1) if name == "up" else (0, left_high)
    if name in _FALLING:
        right_low, right_high = right_high, right_low
    return short, (apply(left_low, right_low), apply(left_high, right_high))
