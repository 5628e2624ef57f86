"""Put a phase's items in the order in which each core runs them, thinning long runs of like steps if asked to.

A thinned run keeps its first steps and its last, and a few in between that each stand for many: they have a weight.
"""

from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from ..jit import helper, jit
from .entries import Entries
from .isa import Array, record
from .structure import ITEM, OPEN, Phase

_HEAD, _TAIL, _LEAST_WEIGHTED = 2, 1, 4  # steps that a thinned run keeps: to settle, to drain, and to take its pace
_MOST_KEPT, _LEAST_SAMPLES = 2**20, 48  # past so many items, an outer loop of differing steps is sampled too
_SCOPE = record(first_entry=int, width=int, stride=int, first_row=int, item_count=int, innermost=int, sample_every=int)
# An open loop. Of the present run of like steps, `kept` are walked and `done` have been. The middle ones stand for
# `run_weight` steps each, and the present one for `weight` steps over all loops. `thinning` is left to inner loops.
_OPEN_LOOP = record(entry=int, next=int, kept=int, done=int, run_weight=float, weight=float, thinning=float)


class ItemOrder(NamedTuple):
    """A *row* is one item in one kind of step. Rows are numbered scope by scope, and within a scope kind by kind."""

    starts: Array  # where each working block's items begin, and where the last one's end
    row: Array
    entry: Array  # numbered scope by scope
    weight: Array


def first_rows(scopes: list[Entries]) -> list[int]:
    """Of each scope, and then the number of rows."""
    return list(accumulate((scope.kinds * len(scope.items) for scope in scopes), initial=0))


def item_of_row(scopes: list[Entries]) -> Array:
    parts, first = [], 0
    for scope in scopes:
        parts.append(np.arange(scope.kinds * len(scope.items)) % max(1, len(scope.items)) + first)
        first += len(scope.items)
    return np.concatenate(parts)


def active_rows(scopes: list[Entries]) -> Array:
    return np.concatenate([scope.by_kind([item.when for item in scope.items], np.bool_).ravel() for scope in scopes])


def order(phase: Phase[Entries], active: Array, thinning: float = 1.0) -> ItemOrder:
    """Keeps about one step in `thinning`."""
    scopes, table, first_entry = phase.scopes, [], 0
    for scope, first_row in zip(scopes, first_rows(scopes)):
        width, stride = (len(scope.steps), scope.steps[0].size) if scope.parent else (1, 0)
        table.append((first_entry, width, stride, first_row, len(scope.items), not scope.loops, 1))
        first_entry += scope.steps.size
    steps, kind = (np.concatenate([getattr(scope, name).ravel() for scope in scopes]) for name in ("steps", "kind"))
    described = np.array(table, _SCOPE)
    tree = phase.code(), described, steps, kind, active, float(thinning)
    stack, starts = np.zeros(len(scopes) + 1, _OPEN_LOOP), np.zeros(len(phase.root.steps) + 1, np.int64)

    def walk(size: int) -> ItemOrder:
        """With a size of 0, it only counts."""
        found = ItemOrder(starts, np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size))
        _walk(tree, stack, *found)
        return found

    walk(0)
    if thinning > 1 and starts[-1] > _MOST_KEPT:
        for _, loop in phase.root.loops:
            if loop.loops and not loop.span.any():  # an odd number is less likely to fall into step with the loop
                every = min(2 * starts[-1] // _MOST_KEPT, len(loop.steps) // _LEAST_SAMPLES) | 1
                described["sample_every"][scopes.index(loop)] = every
        walk(0)
    return walk(starts[-1])


@helper
def _next_run(loop: Any, outer: Any, scope: Any, steps: Array, kind: Array) -> bool:
    """Move an open loop on to its next run of steps, if it has one, and decide how many of them to keep."""
    first, at, every, thinning, count = scope.first_entry, loop.next, scope.sample_every, outer.thinning, 0
    loop.done = 0
    if every > 1 and _HEAD <= at < scope.width - every - 2 * _TAIL:  # one step stands for the next few
        for place in range(at, at + every):
            count += steps[first + place * scope.stride + outer.entry]
        loop.entry, loop.next, loop.kept = at * scope.stride + outer.entry, at + every, 1
        loop.run_weight, loop.thinning = count, thinning / every
        return count > 0
    joins = thinning > 1 and scope.innermost  # neighbours of one kind then count as one run
    while loop.next < scope.width:
        entry = loop.next * scope.stride + outer.entry
        if count == 0:
            loop.entry = entry
        elif not joins or kind[first + entry] != kind[first + loop.entry]:
            break
        count += steps[first + entry]
        loop.next += 1
    ends = _HEAD + _TAIL
    weighted = max(_LEAST_WEIGHTED, 2 * int((count / thinning - ends) / 2 + 1))  # even, as buffers come in pairs
    loop.kept = min(count, weighted + ends) if thinning > 1 else count
    loop.run_weight = (count - ends) / weighted if loop.kept < count else 1.0
    loop.thinning = thinning * loop.kept / max(count, 1)
    return count > 0


@jit
def _walk(tree: tuple[Any, ...], stack: Array, starts: Array, rows: Array, entries: Array, weights: Array) -> None:
    """Fill `starts`, and the three arrays after it unless they are empty."""
    code, scopes, steps, kind, active, thinning = tree
    size = 0
    for block in range(len(starts) - 1):
        depth = at = 0
        stack[0].entry, stack[0].weight, stack[0].thinning = block, 1.0, thinning
        while at < len(code):
            line = code[at]
            scope = scopes[line.scope]
            if line.action == ITEM:
                entry = scope.first_entry + stack[depth].entry
                row = scope.first_row + kind[entry] * scope.item_count + line.place
                if active[row] and len(rows):
                    rows[size], entries[size], weights[size] = row, entry, stack[depth].weight
                size, at = size + active[row], at + 1
                continue
            if line.action == OPEN:
                depth += 1
                stack[depth].next = stack[depth].kept = 0
            loop, outer = stack[depth], stack[depth - 1]
            loop.done += 1
            if loop.done < loop.kept or _next_run(loop, outer, scope, steps, kind):
                between = loop.kept == 1 or _HEAD <= loop.done < loop.kept - _TAIL
                loop.weight = outer.weight * (loop.run_weight if between else 1.0)
                at = at + 1 if line.action == OPEN else line.jump
            else:
                depth, at = depth - 1, line.jump if line.action == OPEN else at + 1
        starts[block + 1] = size
