"""Check a program's addresses without data: buffers that fit, accesses in bounds, and outputs written exactly once."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...tiling.splits import Ints, is_column, product, row_major
from ..lang.entries import Entries
from ..lang.isa import Accumulate, Array, Effect, Fault, Instruction, Operand, Queue, Tally, View, span_of
from ..lang.linear import extremes, parts
from ..lang.program import Program, TooManySteps, unroll
from . import fingerprint, walk

_MOST_TRAFFIC = 64  # times the largest tensor or tally: a sane tiling moves less, and more would stall a replay
_MOST_BITMAP_ELEMENTS = 2**34


class LongerOverrun(Fault):
    """A kernel that may pass a tensor's end goes further than it does under the baseline."""


class Access(NamedTuple):
    scope: Entries
    instruction: Instruction
    effect: Effect
    view: View
    writing: bool

    def strides(self) -> Sequence[Ints]:
        return self.view.strides or row_major(self.effect.shape)

    def origin(self) -> Ints:
        """The address of the box's first element. A dense view's offset is that of the span's first."""
        span = span_of(self.effect)
        return self.view.offset - span[0] if span and self.view.strides is None else self.view.offset


class _Reach(NamedTuple):
    low: float
    high: float  # the end of the highest element
    elements: float  # over all steps


def _accesses(program: Program) -> Iterator[Access]:
    for scope, instruction in program.instructions():
        for effect in instruction.effects:
            for view in effect.sources:
                yield Access(scope, instruction, effect, view, False)
            yield Access(scope, instruction, effect, effect.dst, True)


def _spaces(program: Program) -> list[Operand | Tally]:
    return [*program.tensors, *program.tallies]


def _span(scope: Entries, offset: Ints, reach: Array) -> tuple[float, float]:
    """The range of addresses, given how far each kind of step reaches below and above its offset."""
    if not is_column(offset):
        return min(0.0, offset + reach[:, 0].min()), offset * bool(reach.any()) + reach[:, 1].max()
    low, high = extremes(offset, np.float64)
    lows = scope.by_entry(low, np.float64)
    return walk.address_range(lows, lows if high is low else scope.by_entry(high, np.float64), scope.kind, reach)


def _reach(access: Access) -> _Reach:
    scope, instruction, effect, view, _ = access
    shape, span, active = scope.by_kind(effect.shape, np.float64), span_of(effect), instruction.when
    count = (scope.by_kind([span[1]], np.float64)[:, 0] if span else shape.prod(axis=1)) * active
    if shape[active].min(initial=0) < 0 or count.min() < 0:
        raise Fault("an instruction has a negative length")
    reach = np.zeros((scope.kinds, 2))
    if view.strides is None:
        reach[:, 1] = count
    else:
        extents = (shape - 1) * scope.by_kind(view.strides, np.float64)
        reach[:, 0], reach[:, 1] = np.minimum(extents, 0).sum(axis=1), np.maximum(extents, 0).sum(axis=1) + 1
        reach[count == 0] = 0
    if span and count.any():
        (first, last), boxes = _span(scope, span[0], count[:, None] * [0.0, 1.0]), shape[active].prod(axis=1)
        if first < 0 or last > boxes.min() or boxes.max() > 2**62:
            raise Fault("a core's share runs past the last element: it writes outside the output")
    return _Reach(*_span(scope, view.offset, reach), float(count @ scope.kind_runs))


def overruns(program: Program) -> list[int]:
    """Per tensor, the elements by which instructions that declare it pass its end."""
    past = [0] * len(program.tensors)
    for access in _accesses(program):
        if access.instruction.overruns and isinstance(tensor := access.view.space, Operand):
            past[tensor.number] = max(past[tensor.number], int(_reach(access).high) - tensor.elements)
    return past


def check_addresses(program: Program) -> None:
    """Raise `Fault` on the first violation found."""
    case, platform = program.case, program.platform
    for phase in program.phases:
        for memory, used in phase.used_bytes.items():
            if used > (room := platform.capacity_bytes(memory)):
                raise Fault(f"overruns {memory}: it needs {used:,} B, and {platform.name} has {room:,}")
    if program.broken_limits:
        raise Fault(program.broken_limits[0])
    for phase in program.phases:
        if phase.blocks > (case.operator.deployment.most_blocks or platform.core_count(phase.core)):
            raise Fault(f"launches {phase.blocks} blocks on a chip of {platform.core_count(phase.core)} cores")
    try:
        declared = any(instruction.overruns for _, instruction in program.instructions())
        _check_bounds(program, overruns(unroll(case, case.rule)) if declared else ())
        for space in list[Operand | Tally]([*program.outputs, *program.tallies]):
            _check_coverage(program, space)
    except OverflowError:
        raise Fault("the kernel overflows on this tiling data") from None


def _check_bounds(program: Program, baseline_overruns: Sequence[int]) -> None:
    most_traffic = _MOST_TRAFFIC * max(each.elements for each in _spaces(program)) + 2**24
    for access in _accesses(program):
        space, verb, allowed = access.view.space, "writes" if access.writing else "reads", 0
        if not isinstance(space, Queue | Operand | Tally) or not access.instruction.when.any():
            continue
        low, high, elements = _reach(access)
        size = space.nbytes // space.element_bytes if isinstance(space, Queue) else space.elements
        if isinstance(space, Operand) and access.instruction.overruns:
            allowed = baseline_overruns[space.number]
        if low < 0:
            raise Fault(f"{verb} {-low:,.0f} element(s) before the start of {space.name}")
        if high > size + allowed:
            past = f"{verb} {high - size:,.0f} element(s) past the end of {space.name}"
            raise LongerOverrun(f"{past}, where the vendor's tiling stops at {allowed:,}") if allowed else Fault(past)
        if elements > most_traffic * (_MOST_TRAFFIC if isinstance(space, Queue) and program.tallies else 1):
            raise Fault(f"{verb} {space.name} over {_MOST_TRAFFIC} times more than the problem needs")


def _first_writes(program: Program, number: int) -> Iterator[tuple[Access, Ints]]:
    """The accesses that give an output or a tally its elements, and by kind of step whether they do."""
    space = _spaces(program)[number]
    for access in _accesses(program):
        if access.writing and access.view.space is space and not access.instruction.overwrites:
            afresh = access.effect.clear != 0 if isinstance(access.effect, Accumulate) else True
            yield access, access.instruction.when & afresh


def _check_coverage(program: Program, space: Operand | Tally) -> None:
    """A fingerprint of the folded boxes clears a safe tiling. Any other is walked element by element."""
    number = _spaces(program).index(space)
    writes = list(_first_writes(program, number))
    past = overruns(program)[number] if isinstance(space, Operand) else 0
    plain = not any(span_of(access.effect) and access.view.strides is not None for access, _ in writes)
    whole = fingerprint.of_run(space.elements + past)
    if plain and sum(_fingerprint(*write) for write in writes) % fingerprint.PRIME == whole:
        return
    what, done = ("output elements", "written") if isinstance(space, Operand) else (f"of {space.name}", "counted")
    if isinstance(space, Operand) and len(program.outputs) > 1:
        what += f" of {space.name}"
    try:
        if space.elements > _MOST_BITMAP_ELEMENTS:
            raise TooManySteps
        spelled_out = unroll(program.case, program.tiling, fold=False) if program.folded else program
    except TooManySteps:
        raise Fault(f"some {what} are never {done}, or {done} twice") from None
    bits, marked = np.zeros(space.elements // 64 + 1, np.uint64), 0
    for access, when in _first_writes(spelled_out, number):
        scope, shape, span = access.scope, access.effect.shape, span_of(access.effect)
        table = scope.by_kind([(span[1] if span else product(shape)) * when, *shape, *[*access.strides()] * 2])
        places = scope.by_entry(access.origin()), scope.by_entry(span[0] if span else 0)
        count, twice = walk.cover(bits, space.elements, *places, scope.kind, table, walk.new_box(len(shape)))
        if twice >= 0:
            raise Fault(f"some {what} are {done} twice, the first at {twice:,}")
        marked += count
    if marked < space.elements:
        word = int(np.argmax(bits != ~np.uint64(0)))
        first = 64 * word + (int(bits[word]) ^ (int(bits[word]) + 1)).bit_length() - 1
        missing = f"{space.elements - marked:,} of {space.elements:,} {what.removeprefix('of ')}"
        raise Fault(f"{missing} are never {done}, the first at {first:,}")


def _fingerprint(access: Access, when: Ints) -> int:
    scope, span = access.scope, span_of(access.effect)
    shape, strides = ([span[1]], [1]) if span else (access.effect.shape, access.strides())
    base, slopes = parts(access.view.offset)
    loops, outer = [], scope
    while outer.parent:
        if outer.span.any():
            loops.append([scope.by_entry(outer.steps), scope.by_entry(slopes.get(outer, 0))])
        outer = outer.parent
    runs = np.array(loops, np.int64).reshape(len(loops), 2, scope.steps.size)
    return fingerprint.of_boxes(scope.by_entry(base), runs, scope.kind, scope.by_kind([when, *shape, *strides]))
