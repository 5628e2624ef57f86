"""Fit a decision tree to a table of losses: the one that loses least over all shapes, with a penalty per leaf."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...kernels.lang.isa import Array
from ..families.family import Family
from ..families.formula import Formula, evaluate
from ..families.rule import Branch, Recipe, Test, Tree
from .shapes import Point, columns
from .structures import products

_MULTIPLES = (2, 4, 8, 16, 32, 64, 128)
_MOST_DEPTH = 16
_TRIAL_PRICE = 0.25  # a split that earns this share of its price is grown, in case the splits under it earn the rest
_ODD_TEST_PRICE = 0.5  # in leaves: a test of divisibility fits chance more easily than a threshold does


class Feature(NamedTuple):
    """Something to test."""

    formula: Formula
    values: Array  # at each shape
    remainder: bool  # it is only ever tested for being 0


def features(family: Family, points: Sequence[Point]) -> list[Feature]:
    values = columns(family, points)
    found = [Feature(size, evaluate(size, values), False) for size in products(family)]
    for name, step in itertools.product(family.sweeps, _MULTIPLES):
        found.append(Feature(("%", name, step), np.minimum(values[name] % step, 1), True))
    return found


@dataclass
class Node:
    """A leaf, until it is given a test and two children."""

    column: int  # of the losses
    feature: Feature | None = None
    most: int = 0
    children: tuple["Node", ...] = ()

    def sides(self, rows: Array) -> Iterator[tuple["Node", Array]]:
        if self.feature:
            yes = self.feature.values[rows] <= self.most
            yield from zip(self.children, (rows[yes], rows[~yes]))

    def leaves(self, rows: Array) -> Iterator[tuple["Node", Array]]:
        """With the rows that reach each."""
        if not self.feature:
            yield self, rows
        for child, own in self.sides(rows):
            yield from child.leaves(own)

    def columns(self, rows: Array, count: int) -> Array:
        """The column chosen for each of `rows`, out of `count` rows in all."""
        chosen = np.zeros(count, np.int64)
        for leaf, own in self.leaves(rows):
            chosen[own] = leaf.column
        return chosen[rows]

    def tree(self, recipes: Sequence[Recipe | None]) -> Tree:
        if not self.feature:
            return recipes[self.column]
        return Branch(Test(self.feature.formula, self.most), *(child.tree(recipes) for child in self.children))


class _Split(NamedTuple):
    loss: float
    feature: Feature
    most: int


class _Fit:
    def __init__(self, losses: Array, tests: Sequence[Feature], price: float) -> None:
        self.losses, self.tests, self.price = losses, tests, price

    def grow(self, rows: Array, depth: int = 0) -> Node:
        totals = self.losses[rows].sum(axis=0)
        node = Node(int(totals.argmin()))
        if depth < _MOST_DEPTH and totals.min() - self.losses[rows].min(axis=1).sum() > self.price:
            options = self._best_split(rows, self.losses[rows], either=True), self._best_band(rows, node.column)
            split = min(filter(None, options), key=lambda option: option.loss, default=None)
            if split and totals.min() - split.loss > _TRIAL_PRICE * self.price:
                node.feature, node.most = split.feature, split.most
                yes = split.feature.values[rows] <= split.most
                node.children = self.grow(rows[yes], depth + 1), self.grow(rows[~yes], depth + 1)
        return node

    def _best_split(self, rows: Array, losses: Array, either: bool) -> _Split | None:
        """With `either`, each side takes its best column. Otherwise the sides are the first and the second column."""
        best, total = None, losses.sum(axis=0)
        for feature in self.tests:
            order = feature.values[rows].argsort(kind="stable")
            values = feature.values[rows][order]
            if len(gaps := np.flatnonzero(values[:-1] < values[1:])):
                below = losses[order].cumsum(axis=0)[gaps]
                above = total - below
                sums = below.min(axis=1) + above.min(axis=1) if either else below[:, 0] + above[:, 1]
                loss, gap = sums.min() + feature.remainder * _ODD_TEST_PRICE * self.price, gaps[sums.argmin()]
                if best is None or loss < best.loss - 1e-9:
                    best = _Split(loss, feature, _roundest(int(values[gap]), int(values[gap + 1]) - 1))
        return best

    def _best_band(self, rows: Array, usual: int) -> _Split | None:
        """One end of the range in which another column does best. No single threshold shows what a range gains."""
        best, total = None, self.losses[rows, usual].sum()
        changes = self.losses[rows] - self.losses[rows, usual, None]
        for feature in (feature for feature in self.tests if not feature.remainder):
            order = feature.values[rows].argsort(kind="stable")
            values = feature.values[rows][order]
            if len(gaps := np.flatnonzero(values[:-1] < values[1:])) > 1:
                below = changes[order].cumsum(axis=0)[gaps]
                by_end = (below - np.maximum.accumulate(below)).min(axis=1)
                loss, gap = total + by_end.min() + self.price, gaps[by_end.argmin()]
                if best is None or loss < best.loss:
                    best = _Split(loss, feature, _roundest(int(values[gap]), int(values[gap + 1]) - 1))
        return best

    def cost(self, node: Node, rows: Array) -> float:
        if not node.feature:
            return float(self.losses[rows, node.column].sum()) + self.price
        return sum(self.cost(*side) for side in node.sides(rows))

    def regrow(self, node: Node, rows: Array) -> Node:
        for leaf, own in list(node.leaves(rows)):
            if len(own):
                vars(leaf).update(vars(self.grow(own)))
        return node

    def mend(self, node: Node, rows: Array) -> Node:
        """Greedy growth sets each test before the subtrees under it exist. Set it again for them, or drop it."""
        leaf = Node(int(self.losses[rows].sum(axis=0).argmin()))
        if not node.feature or not len(rows):
            return leaf
        both = np.array([self.losses[rows, child.columns(rows, len(self.losses))] for child in node.children]).T
        if split := self._best_split(rows, both, either=False):
            node.feature, node.most = split.feature, split.most
        node.children = tuple(self.mend(*side) for side in node.sides(rows))
        return min((leaf, *node.children, node), key=lambda option: self.cost(option, rows))


def _roundest(low: int, high: int) -> int:
    """The number with the most binary zeros at its end."""
    return next(size for shift in range(high.bit_length(), -1, -1) if (size := high >> shift << shift) >= low)


def fit(losses: Array, tests: Sequence[Feature], price: float, rows: Array | None = None) -> Node:
    """`losses` has a row for each shape, and a column for each thing that a leaf may do. Ties go to earlier columns."""
    fitting, rows = _Fit(losses, tests, price), np.arange(len(losses)) if rows is None else rows
    # A few bad shapes can hide a region that is worth fencing off, so a second tree starts from capped losses.
    hopeful = _Fit(np.minimum(losses, np.maximum(losses[:, :1], 0) + price / 2), tests, price)
    trees = [fitting.grow(rows), fitting.regrow(hopeful.grow(rows), rows)]
    for _ in range(3):
        trees = [fitting.mend(node, rows) for node in trees]
    return min(trees, key=lambda node: fitting.cost(node, rows))
