"""Run a program on data, through poisoned buffers. This alone catches wrong sources and stale buffers.

Data moves and accumulates in compiled code, and other arithmetic runs in NumPy. Several blocks run side by side, each
up to its next `Apply`, so that one call of NumPy serves them all. The program must be spelled out, not folded, and
must have passed `check_addresses`.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from ...tiling.dtypes import FLOATS
from ...tiling.splits import Ints, product, row_major, up
from ..lang.entries import Entries
from ..lang.isa import INDEX, ZEROS, Accumulate, Apply, Array, Copy, Effect, Queue, Space, Turn, View
from ..lang.program import Program
from ..lang.sequence import active_rows, item_of_row, order
from ..lang.structure import Phase
from ..lang.values import calculate, from_bits
from . import walk
from .addresses import overruns

_BATCH_ELEMENTS = 2**17  # of one call of NumPy: few enough to stay in the CPU's cache
_MOST_SIDE_BY_SIDE = 128
_POISON = 0xFF  # NaN in every float type


class _Move(NamedTuple):
    action: int
    scope: Entries
    views: Sequence[View] = ()
    shape: Sequence[Ints] = (1,)
    when: Ints = True
    apply: int = -1
    span: tuple[Ints, Ints] | None = None
    clear: Ints = False


class _Log(NamedTuple):
    """Where the operands and the results of one `Apply` are kept."""

    effect: Apply
    operands: list[Space]
    result: Space
    most: int  # elements in one step


@cache
def _halves() -> Array:
    return np.stack([from_bits(np.arange(2**16, dtype=np.uint16), dtype) for dtype in ("float16", "bfloat16")])


class _PhaseMoves:
    """The effects of one phase as moves."""

    def __init__(self, phase: Phase[Entries]) -> None:
        self.phase, self.logs, self.by_item = phase, list[_Log](), list[list[_Move]]()
        for scope in phase.scopes:
            for item in scope.items:
                if isinstance(item, Turn):
                    self.by_item.append([_Move(walk.TURN, scope, [item.queue.at()])])
                else:
                    effects = item.effects if item.when.any() else ()
                    self.by_item.append([move for each in effects for move in self._moves(scope, each, item.when)])
        largest = max((log.most for log in self.logs), default=_BATCH_ELEMENTS)
        self.side_by_side = min(len(phase.root.steps), _MOST_SIDE_BY_SIDE, max(1, _BATCH_ELEMENTS // max(largest, 1)))
        self.queue_starts = np.cumsum([0, *(queue.nbytes * queue.depth for queue in phase.queues)]).tolist()

    def _moves(self, scope: Entries, effect: Effect, when: Ints) -> list[_Move]:
        if isinstance(effect, Accumulate):
            action = walk.SUM if effect.combine == "sum" else walk.MAXIMUM
            return [_Move(action, scope, (effect.dst, *effect.sources), effect.shape, when, clear=effect.clear != 0)]
        if isinstance(effect, Copy):
            dtypes = {effect.dst.space.dtype, effect.src.space.dtype}
            if len(dtypes) == 1 or not dtypes <= set(FLOATS):
                return [_Move(walk.COPY, scope, (effect.dst, effect.src), effect.shape, when, span=effect.span)]
            effect = calculate(lambda numbers: numbers, effect.dst, effect.sources, effect.shape)
        if not isinstance(effect, Apply):
            return []
        target, number = effect.dst.space, len(self.logs)
        operands = [Space("log", (target if view.space is ZEROS else view.space).dtype) for view in effect.sources]
        most = int(scope.by_kind([product(effect.shape) * when]).max())
        self.logs.append(log := _Log(effect, operands, Space("log", target.dtype), most))
        steps = [
            (walk.LOG_INDEX if view.space is INDEX else walk.LOG, [operand.at(), view])
            for operand, view in zip(operands, effect.sources)
        ]
        steps += [(walk.PAUSE, []), (walk.PLACE, [effect.dst, log.result.at()])]
        return [_Move(action, scope, views, effect.shape, when, number) for action, views in steps]


class _Replay:
    """All spaces lie in one block of memory, so that a single compiled loop moves between any two."""

    def __init__(self, program: Program, inputs: list[Array]) -> None:
        self.phases = [_PhaseMoves(phase) for phase in program.phases if len(phase.root.steps)]
        self.starts: dict[Space, int] = {INDEX: 0}
        self.end = up(max(phase.side_by_side * phase.queue_starts[-1] for phase in self.phases), 64)
        for tensor, past in zip(program.tensors, overruns(program)):
            self._allot(tensor, tensor.elements + past)
        self._allot(ZEROS, 8)
        for phase in self.phases:
            for log in phase.logs:
                for space in (*log.operands, log.result):
                    self._allot(space, log.most * phase.side_by_side)
        self.memory = np.full(self.end, _POISON, np.uint8)
        self.region(ZEROS, 8)[:] = 0
        for tensor, data in zip(program.inputs, inputs):
            self.region(tensor, len(data))[:] = data

    def _allot(self, space: Space, elements: int) -> None:
        self.starts[space] = self.end
        self.end += up(int(elements) * space.element_bytes, 64)

    def region(self, space: Space, count: int) -> Array:
        start, size = self.starts[space], space.element_bytes
        return self.memory[start : start + count * size].view(f"u{size}")

    def _tabulate(self, phase: _PhaseMoves, move: _Move, rank: int) -> tuple[list[int], Array, Array]:
        """A move's columns from `SIZE` on, its geometry, and its addresses."""
        scope, spare = move.scope, rank - len(move.shape)
        sizes, queues, bfloat16 = [0] * 3, [-1] * 3, 0
        strides: list[Sequence[Ints]] = [[0] * rank] * 3
        addresses = np.zeros((scope.steps.size, 3), np.int64)
        for place, (space, offset, own_strides) in enumerate(move.views):
            sizes[place] = sizes[0] if space is ZEROS else space.element_bytes
            bfloat16 |= (space.dtype == "bfloat16") << place
            queues[place] = space.number if isinstance(space, Queue) else -1
            start = phase.queue_starts[space.number] if isinstance(space, Queue) else self.starts[space]
            if space is ZEROS:
                offset = 0
            else:
                strides[place] = [*[0] * spare, *(own_strides or row_major(move.shape))]
                offset = offset - move.span[0] if move.span and own_strides is None else offset
            addresses[:, place] = scope.by_entry(offset + start // sizes[place])
        if move.span:
            addresses[:, 2] = scope.by_entry(move.span[0])
        count = (move.span[1] if move.span else product(move.shape)) * move.when
        geometry = scope.by_kind([count, *[1] * spare, *move.shape, *strides[0], *strides[1], *strides[2], move.clear])
        return [*sizes, *queues, bfloat16], geometry, addresses

    def _plan(self, phase: _PhaseMoves) -> tuple[walk.Moves, Array]:
        scopes = phase.phase.scopes
        first_entries = dict(zip(scopes, np.cumsum([0, *(scope.steps.size for scope in scopes)]).tolist()))
        rank = max(len(move.shape) for moves in phase.by_item for move in moves)
        table, geometries, addresses, first_moves, kinds, entries = list[list[int]](), [], [], [], 0, 0
        for moves in phase.by_item:
            first_moves.append(len(table) if moves else -1)
            for move in moves:
                columns, geometry, places = self._tabulate(phase, move, rank)
                table.append(
                    [move.action, move.apply, move is moves[-1], kinds, entries - first_entries[move.scope], *columns]
                )
                geometries.append(geometry)
                addresses.append(places)
                kinds, entries = kinds + len(geometry), entries + len(places)
        first_move = np.array(first_moves, np.int64)[item_of_row(scopes)]
        starts, row, entry, _ = order(phase.phase, active_rows(scopes) & (first_move >= 0))
        queues = np.array([(queue.nbytes, queue.depth) for queue in phase.phase.queues], np.int64).reshape(-1, 2)
        tables = np.array(table, np.int64), np.concatenate(geometries), np.concatenate(addresses), first_move
        kind = np.concatenate([scope.kind for scope in scopes])
        scratch = walk.new_box(rank), np.empty(3, np.int64)
        return walk.Moves(*tables, row, entry, kind, queues, phase.queue_starts[-1], _halves(), *scratch), starts

    def run(self, phase: _PhaseMoves) -> None:
        if not any(phase.by_item):
            return
        (plan, starts), logged = self._plan(phase), np.zeros(len(phase.logs), np.int64)
        views = walk.views_of(self.memory)
        for first in range(0, len(starts) - 1, phase.side_by_side):
            bounds = starts[first : first + phase.side_by_side + 1]
            state, slots = np.full((len(bounds) - 1, 3), -1), np.zeros((len(bounds), len(plan.queues)), np.int64)
            state[:, 0] = bounds[:-1]
            self.memory[: len(state) * plan.local_bytes] = _POISON
            while walk.advance(views, tuple(plan), state, bounds[1:], slots, logged):
                for log, count in zip(phase.logs, logged.tolist()):
                    if count:
                        operands = (self.region(operand, count) for operand in log.operands)
                        self.region(log.result, count)[:] = log.effect.function(*operands)
                logged.fill(0)


def replay(program: Program, inputs: list[Array]) -> list[Array]:
    """The raw bits of each output."""
    state = _Replay(program, inputs)
    with np.errstate(all="ignore"):  # poison is NaN
        for phase in state.phases:
            state.run(phase)
    return [state.region(tensor, tensor.elements) for tensor in program.outputs]
