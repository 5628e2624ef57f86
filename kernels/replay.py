"""Run a program on data, through a poisoned UB. This alone catches wrong sources and stale buffers.

Data moves in compiled code, and arithmetic runs in NumPy, a long stretch of steps at a time. So each stretch runs
twice: first to log the operands of every `Apply`, then, once NumPy has the results, to put them in place.
The program must have passed `check_addresses`.
"""

from typing import NamedTuple

import numpy as np

from ..tiling.splits import Ints, is_column, product, up
from . import walk
from .addresses import geometry, origin, overruns
from .isa import INDEX, ZEROS, Apply, Array, Copy, Queue, Space, View
from .program import Unrolled

_STRETCH_ELEMENTS = 2**17  # of arithmetic: small enough to stay in the CPU's cache
_STRETCH_STEPS = 2**15


class _Move(NamedTuple):
    when: Ints
    copy: Copy
    size: int
    logging: bool  # runs in the first pass
    placing: bool  # runs in the second


class _Log(NamedTuple):
    """Where the operands and the result of one `Apply` are kept, and how many elements precede each step."""

    effect: Apply
    operands: list[Space]
    result: Space
    before: Array


class _Replay:
    """All spaces lie in one block of memory, so that a single compiled loop moves between any two."""

    def __init__(self, program: Unrolled, inputs: list[Array]) -> None:
        self.program, self.size = program, program.element_bytes
        self.regions: dict[Space, tuple[int, int]] = {}  # start and element size, in bytes
        self.end = 0
        elements = [*program.form.input_elements, program.form.output_elements]
        for tensor, count, past in zip([*program.inputs, program.output], elements, overruns(program)):
            self._allot(tensor, count + past, self.size)
        ub_start = self.end
        for queue in program.queues:
            self._allot(queue, queue.nbytes * queue.depth // self.size, self.size)
        self.ub = ub_start, self.end
        self._allot(ZEROS, 1, self.size)
        self.logs: list[_Log] = []
        self.moves: list[_Move] = []
        for instruction in program.instructions:
            for effect in instruction.effects:
                self._plan(instruction.when, effect)
        self.memory = np.full(self.end, 0xFF, np.uint8)
        self.region(ZEROS, 1)[:] = 0
        for tensor, data in zip(program.inputs, inputs):
            self.region(tensor, len(data))[:] = data

    def _allot(self, space: Space, elements: int, size: int) -> Space:
        self.regions[space] = self.end, size
        self.end += up(int(elements) * size, 64)
        return space

    def region(self, space: Space, count: int) -> Array:
        start, size = self.regions[space]
        return self.memory[start : start + count * size].view(f"u{size}")

    def _plan(self, when: Ints, effect: Copy | Apply) -> None:
        if isinstance(effect, Copy):
            source = ZEROS.at(0, [0] * len(effect.shape)) if effect.src.space is ZEROS else effect.src
            self.moves.append(
                _Move(when, effect._replace(src=source), self.size, isinstance(effect.dst.space, Queue), True)
            )
            return
        counts = self.program.by_kind([product(effect.shape) * when])[:, 0]
        room = _STRETCH_ELEMENTS + counts.max()
        sizes = [8 if source.space is INDEX else self.size for source in effect.sources]
        operands = [self._allot(Space("log"), room, size) for size in sizes]
        result = self._allot(Space("log"), room, self.size)
        before = np.concatenate([[0], counts[self.program.kind].cumsum()])
        self.logs.append(_Log(effect, operands, result, before))
        for log, source in zip(operands, effect.sources):
            size = walk.INDEX_SIZE if source.space is INDEX else self.size
            self.moves.append(_Move(when, Copy(log.at(before), source, effect.shape), size, True, False))
        self.moves.append(_Move(when, Copy(effect.dst, result.at(before), effect.shape), self.size, False, True))

    def run(self) -> Array:
        program = self.program
        rank = max(len(move.copy.shape) for move in self.moves)
        tables = np.stack([geometry(program, move.when, move.copy, rank) for move in self.moves])
        sizes = np.array([move.size for move in self.moves])
        passes = [np.flatnonzero(runs) for runs in zip(*((move.logging, move.placing) for move in self.moves))]
        slots = {queue: self._slot_offsets(queue) for queue in program.queues if queue.depth > 1}
        start = 0
        while start < len(program.step):
            ends = [int(log.before.searchsorted(log.before[start] + _STRETCH_ELEMENTS)) for log in self.logs]
            steps = slice(start, min(len(program.step), start + _STRETCH_STEPS, *ends))
            addresses = np.empty((len(self.moves), 3, steps.stop - start), np.int64)
            for j, move in enumerate(self.moves):
                for side, view in enumerate((move.copy.dst, move.copy.src)):
                    addresses[j, side] = self._address(view, move.copy, steps, slots)
                addresses[j, 2] = _part(move.copy.span[0], steps) if move.copy.span else 0
            common = self.memory, self.ub, program.step[steps] == 0, program.kind[steps]
            if self.logs:
                saved = self.memory[slice(*self.ub)].copy()
                walk.move(*common, sizes[passes[0]], tables[passes[0]], addresses[passes[0]])
                self._calculate(steps)
                self.memory[slice(*self.ub)] = saved
            walk.move(*common, sizes[passes[1]], tables[passes[1]], addresses[passes[1]])
            start = steps.stop
        return self.region(program.output, program.form.output_elements)

    def _slot_offsets(self, queue: Queue) -> Array:
        turned = self.program.by_kind([self.program.turns[queue.number]])[self.program.kind, 0].cumsum()
        offsets: Array = turned % queue.depth * (queue.nbytes // self.size)
        return offsets

    def _address(self, view: View, copy: Copy, steps: slice, slots: dict[Queue, Array]) -> Ints:
        span = copy.span and (_part(copy.span[0], steps), 0)
        offset = origin(view._replace(offset=_part(view.offset, steps)), copy._replace(span=span))
        if view.space is INDEX:
            return offset
        if view.space.name == "log":
            offset = offset - offset[0]
        if isinstance(view.space, Queue) and view.space in slots:
            offset = offset + slots[view.space][steps]
        start, size = self.regions[view.space]
        return offset + start // size

    def _calculate(self, steps: slice) -> None:
        for log in self.logs:
            if count := int(log.before[steps.stop] - log.before[steps.start]):
                with np.errstate(all="ignore"):  # poison is NaN
                    values = log.effect.function(*(self.region(operand, count) for operand in log.operands))
                self.region(log.result, count)[:] = values


def _part(column: Ints, steps: slice) -> Ints:
    return column[steps] if is_column(column) else column


def replay(program: Unrolled, inputs: list[Array]) -> Array:
    """The output's raw bits."""
    return _Replay(program, inputs).run()
