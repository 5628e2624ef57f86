"""Check a program's addresses without data: every access in bounds, every output element written exactly once."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..tiling.case import Case
from ..tiling.splits import Ints, is_column, product, row_major
from . import walk
from .isa import Apply, Array, Copy, Fault, Instruction, Queue, Tensor, View
from .program import Unrolled, unroll

_MOST_TRAFFIC = 64  # times the output: more is no tiling of it, and would only keep a replay busy


def geometry(program: Unrolled, when: Ints, copy: Copy, rank: int) -> Array:
    """The table that `walk` reads, with the box padded to `rank` axes."""
    spare = rank - len(copy.shape)
    count = copy.span[1] if copy.span else product(copy.shape)
    strides = [[0] * spare + list(view.strides or row_major(copy.shape)) for view in (copy.dst, copy.src)]
    return program.by_kind([count * when, *[1] * spare, *copy.shape, *strides[0], *strides[1]])


def origin(view: View, copy: Copy) -> Ints:
    """The address of the box's first element. A dense view's offset is that of the span's first."""
    return view.offset - copy.span[0] if copy.span and view.strides is None else view.offset


def _accesses(program: Unrolled) -> Iterator[tuple[Instruction, Copy | Apply, View, bool]]:
    for instruction in program.instructions:
        for effect in instruction.effects:
            for view in [effect.src] if isinstance(effect, Copy) else effect.sources:
                yield instruction, effect, view, False
            yield instruction, effect, effect.dst, True


def _range(program: Unrolled, when: Ints, effect: Copy | Apply, view: View) -> tuple[float, float, Array]:
    """The addresses that a view spans, and its elements by kind."""
    shape, span = program.by_kind(effect.shape, np.float64), effect.span if isinstance(effect, Copy) else None
    active = program.by_kind([when], np.bool_)[:, 0]
    count = (program.by_kind([span[1]], np.float64)[:, 0] if span else shape.prod(axis=1)) * active
    if shape[active].min(initial=0) < 0 or count.min() < 0:
        raise Fault("an instruction has a negative length")
    reach = np.zeros((program.kinds, 2))
    if view.strides is None:
        reach[:, 1] = count
    else:
        extents = (shape - 1) * program.by_kind(view.strides, np.float64)
        reach[:, 0], reach[:, 1] = np.minimum(extents, 0).sum(axis=1), np.maximum(extents, 0).sum(axis=1) + 1
        reach[count == 0] = 0
    if span:
        first, last = walk.address_range(program.by_step(span[0]), program.kind, count[:, None] * [0.0, 1.0])
        if first < 0 or last > shape.prod(axis=1).min() or shape.prod(axis=1).max() > 2**62:
            raise Fault("a core's share runs past the last element: it writes outside the output")
    if not is_column(view.offset):
        return min(0.0, view.offset + reach[:, 0].min()), view.offset * bool(count.any()) + reach[:, 1].max(), count
    return *walk.address_range(view.offset, program.kind, reach), count


def overruns(program: Unrolled) -> list[int]:
    """Per tensor, the elements by which instructions that declare it pass its end."""
    form = program.form
    past = [0] * (len(form.input_elements) + 1)
    for instruction, effect, view, _ in _accesses(program):
        if instruction.overruns and isinstance(view.space, Tensor):
            size, number = (*form.input_elements, form.output_elements)[view.space.number], view.space.number
            past[number] = max(past[number], int(_range(program, instruction.when, effect, view)[1]) - size)
    return past


def check_addresses(case: Case, program: Unrolled) -> None:
    """Raise `Fault` on the first harm found."""
    platform = case.platform
    if program.ub_bytes > platform.usable_ub_bytes:
        raise Fault(
            f"overruns UB: it needs {program.ub_bytes:,} B, and {platform.name} has {platform.usable_ub_bytes:,}"
        )
    if program.broken_limits:
        raise Fault(program.broken_limits[0])
    if program.block_dim > (case.operator.most_blocks or platform.vector_cores):
        raise Fault(f"launches {program.block_dim} blocks on a chip of {platform.vector_cores} cores")
    try:
        declared = any(instruction.overruns for instruction in program.instructions)
        _check_bounds(program, overruns(unroll(case, case.rule)) if declared else ())
        _check_coverage(program)
    except OverflowError:
        raise Fault("the kernel overflows on this tiling data") from None


def _check_bounds(program: Unrolled, vendor_overruns: Sequence[int]) -> None:
    form, steps = program.form, np.bincount(program.kind, minlength=program.kinds)
    for instruction, effect, view, writing in _accesses(program):
        space, verb = view.space, "writes" if writing else "reads"
        if not isinstance(space, Queue | Tensor):
            continue
        low, high, count = _range(program, instruction.when, effect, view)
        if isinstance(space, Queue):
            size, allowed = space.nbytes // form.element_bytes, 0
        else:
            size = (*form.input_elements, form.output_elements)[space.number]
            allowed = vendor_overruns[space.number] if instruction.overruns else 0
        if low < 0:
            raise Fault(f"{verb} {-low:,.0f} element(s) before the start of {space.name}")
        if high > size + allowed:
            excuse = f", where the vendor's tiling stops at {allowed:,}" if allowed else ""
            raise Fault(f"{verb} {high - size:,.0f} element(s) past the end of {space.name}{excuse}")
        if count @ steps > _MOST_TRAFFIC * form.output_elements + 2**24:
            raise Fault(f"{verb} {space.name} over {_MOST_TRAFFIC} times more than the output needs")


def _check_coverage(program: Unrolled) -> None:
    size = program.form.output_elements
    bits, marked = np.zeros(size // 64 + 1, np.uint64), 0
    for instruction, effect, view, writing in _accesses(program):
        if writing and view.space is program.output and not instruction.overwrites:
            assert isinstance(effect, Copy)
            table = geometry(program, instruction.when, effect._replace(src=view), len(effect.shape))
            skips = program.by_step(effect.span[0] if effect.span else 0)
            count, twice = walk.cover(bits, size, program.by_step(origin(view, effect)), skips, program.kind, table)
            if twice >= 0:
                raise Fault(f"writes output element {twice:,} twice")
            marked += count
    if marked < size:
        word = int(np.argmax(bits != ~np.uint64(0)))
        first = 64 * word + (int(bits[word]) ^ (int(bits[word]) + 1)).bit_length() - 1
        raise Fault(f"{size - marked:,} of {size:,} output elements are never written, the first at {first:,}")
