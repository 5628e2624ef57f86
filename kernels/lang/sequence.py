"""Put a phase's items in the order in which each core runs them, thinning long runs of like steps if asked to.

A thinned run keeps its first steps and its last, and a few in between that each stand for many: they have a weight.
"""

from typing import NamedTuple

import numpy as np

from ..jit import inline, jit
from .entries import Entries
from .isa import Array
from .structure import CLOSE, OPEN, Phase

_HEAD, _TAIL, _LEAST_WEIGHTED = 2, 1, 4  # steps that a thinned run keeps: to settle, to drain, and to take its pace
_MOST_KEPT, _LEAST_SAMPLES = 2**20, 48  # past so many items, an outer loop of unlike steps is sampled too
_FIRST_ENTRY, _WIDTH, _STRIDE, _FIRST_ROW, _ITEMS, _INNERMOST, _SAMPLED = range(7)  # the columns of the scopes' table
_SCOPE, _ENTRY, _NEXT, _KEPT, _DONE = range(5)  # the columns of the stack of open loops
_OUTER_WEIGHT, _OUTER_THINNING, _RUN_WEIGHT, _WEIGHT, _THINNING = range(5)  # and of its part in floats


class Order(NamedTuple):
    """A *row* is one item in one kind of step. Rows are numbered scope by scope, and within a scope kind by kind."""

    starts: Array  # where each working block's items begin, and where the last one's end
    row: Array
    entry: Array  # numbered scope by scope
    weight: Array


def first_rows(scopes: list[Entries]) -> list[int]:
    """Of each scope, and then the number of rows."""
    firsts = [0]
    for scope in scopes:
        firsts.append(firsts[-1] + scope.kinds * len(scope.items))
    return firsts


def item_of_row(scopes: list[Entries]) -> Array:
    parts, first = [], 0
    for scope in scopes:
        parts.append(np.arange(scope.kinds * len(scope.items)) % max(1, len(scope.items)) + first)
        first += len(scope.items)
    return np.concatenate(parts)


def active_rows(scopes: list[Entries]) -> Array:
    return np.concatenate([scope.by_kind([item.when for item in scope.items], np.bool_).ravel() for scope in scopes])


def order(phase: Phase[Entries], active: Array, thinning: float = 1.0) -> Order:
    """Keeps about one step in `thinning`."""
    scopes, table, first_entry = phase.scopes, [], 0
    for scope, first_row in zip(scopes, first_rows(scopes)):
        width, stride = (len(scope.steps), scope.steps[0].size) if scope.parent else (1, 0)
        table.append((first_entry, width, stride, first_row, len(scope.items), not scope.loops, 1))
        first_entry += scope.steps.size
    steps, kind = (np.concatenate([getattr(scope, name).ravel() for scope in scopes]) for name in ("steps", "kind"))
    tree = phase.code(), np.array(table, np.int64), steps, kind, active, float(thinning)
    starts = np.zeros(len(phase.root.steps) + 1, np.int64)
    only_count = np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0)
    _walk(*tree, starts, *only_count)
    if thinning > 1 and starts[-1] > _MOST_KEPT:
        for _, loop in phase.root.loops:
            if loop.loops and not loop.span.any():  # an odd number is less likely to fall into step with the loop
                every = min(2 * starts[-1] // _MOST_KEPT, len(loop.steps) // _LEAST_SAMPLES) | 1
                tree[1][scopes.index(loop), _SAMPLED] = every
        _walk(*tree, starts, *only_count)
    found = Order(starts, np.empty(starts[-1], np.int32), np.empty(starts[-1], np.int32), np.empty(starts[-1]))
    _walk(*tree, *found)
    return found


@inline
def _next_run(loop: Array, scale: Array, scopes: Array, steps: Array, kind: Array, outer_entry: int) -> bool:
    """Move an open loop on to its next run of steps, if it has one, and decide how many of them to keep."""
    scope, thinning = loop[_SCOPE], scale[_OUTER_THINNING]
    first, stride, count = scopes[scope, _FIRST_ENTRY], scopes[scope, _STRIDE], 0
    at, every = loop[_NEXT], scopes[scope, _SAMPLED]
    if every > 1 and _HEAD <= at < scopes[scope, _WIDTH] - every - 2 * _TAIL:  # one step stands for the next few
        for place in range(at, at + every):
            count += steps[first + place * stride + outer_entry]
        loop[_ENTRY], loop[_NEXT], loop[_KEPT], loop[_DONE] = at * stride + outer_entry, at + every, 1, 0
        scale[_RUN_WEIGHT], scale[_THINNING] = count, thinning / every
        return count > 0
    joins = thinning > 1 and scopes[scope, _INNERMOST]  # neighbours of one kind then count as one run
    while loop[_NEXT] < scopes[scope, _WIDTH]:
        entry = loop[_NEXT] * stride + outer_entry
        if count == 0:
            loop[_ENTRY] = entry
        elif not joins or kind[first + entry] != kind[first + loop[_ENTRY]]:
            break
        count += steps[first + entry]
        loop[_NEXT] += 1
    ends = _HEAD + _TAIL
    weighted = max(_LEAST_WEIGHTED, 2 * int((count / thinning - ends) / 2 + 1))  # even, as buffers come in pairs
    kept = min(count, weighted + ends) if thinning > 1 else count
    loop[_KEPT], loop[_DONE] = kept, 0
    scale[_RUN_WEIGHT] = (count - ends) / weighted if kept < count else 1.0
    scale[_THINNING] = thinning * kept / max(count, 1)
    return count > 0


@jit
def _walk(
    code: Array,
    scopes: Array,
    steps: Array,
    kind: Array,
    active: Array,
    thinning: float,
    starts: Array,
    rows: Array,
    entries: Array,
    weights: Array,
) -> None:
    """Fill `starts`, and the three arrays after it unless they are empty."""
    stack, scales, size = np.zeros((len(scopes) + 1, 5), np.int64), np.ones((len(scopes) + 1, 5)), 0
    for block in range(len(starts) - 1):
        depth = line = 0
        stack[0, _ENTRY], scales[0, _THINNING] = block, thinning
        while line < len(code):
            action = code[line, 0]
            if action != OPEN and action != CLOSE:
                scope = stack[depth, _SCOPE]
                entry = scopes[scope, _FIRST_ENTRY] + stack[depth, _ENTRY]
                row = scopes[scope, _FIRST_ROW] + kind[entry] * scopes[scope, _ITEMS] + code[line, 1]
                if active[row] and len(rows):
                    rows[size], entries[size], weights[size] = row, entry, scales[depth, _WEIGHT]
                size, line = size + active[row], line + 1
                continue
            if action == OPEN:
                depth += 1
                stack[depth, _SCOPE], stack[depth, _NEXT], stack[depth, _KEPT] = code[line, 1], 0, 0
                scales[depth, _OUTER_WEIGHT] = scales[depth - 1, _WEIGHT]
                scales[depth, _OUTER_THINNING] = scales[depth - 1, _THINNING]
            done = stack[depth, _DONE] = stack[depth, _DONE] + 1
            if done < stack[depth, _KEPT] or _next_run(
                stack[depth], scales[depth], scopes, steps, kind, stack[depth - 1, _ENTRY]
            ):
                between = stack[depth, _KEPT] == 1 or _HEAD <= stack[depth, _DONE] < stack[depth, _KEPT] - _TAIL
                scales[depth, _WEIGHT] = scales[depth, _OUTER_WEIGHT] * (scales[depth, _RUN_WEIGHT] if between else 1.0)
                line = line + 1 if action == OPEN else code[line, 2]
            else:
                depth, line = depth - 1, code[line, 2] if action == OPEN else line + 1
        starts[block + 1] = size
