"""The vendor's dispatch among the Transpose templates, and its rule for each one but gather."""

import math
from bisect import bisect_left
from collections.abc import Callable

from ...platform import Platform
from ...space import Knobs
from ...splits import cdiv, largest, row_major, up
from . import gather
from .boxes import LINE_BYTES, NDDMA_AXES
from .form import TransposeForm

SMALL_BYTES = 4_000_000


def rule(form: TransposeForm, platform: Platform) -> tuple[str, Knobs]:
    elements, chip, room = form.output_elements, platform.vector_cores, platform.ub_bytes // form.element_bytes
    if form.rank == 1:
        return "move", {"tile": room // 2, "cores": chip if elements >= chip else 1}
    if form.last_axis_moves and (knobs := gather.rule(form, platform)):
        return "gather", knobs
    if form.output_bytes < SMALL_BYTES:
        # Rounding down first can ask for more blocks than there are cores.
        each = 1 if elements < chip else up(elements // chip, LINE_BYTES // form.element_bytes)
        return "small", {"cores": chip, "elements_per_core": each}
    if not form.last_axis_moves and form.sizes[-1] >= 32:
        return "n_last", _n_last(form, room // 2, chip) | {"cores": chip}
    if form.rank <= NDDMA_AXES:
        return _cut(form, room, chip)
    return "big_dim", _big_dim(form, room, chip) | {"cores": chip}


def _spread(length: int, others: int, top: int, chip: int, fits: Callable[[int], bool] = lambda _: True) -> int:
    """Shrink a factor until 90% of the cores have a tile."""
    return largest(top, lambda piece: fits(piece) and 10 * others * cdiv(length, piece) >= 9 * chip)


def _level(length: int, others: int, top: int, chip: int) -> int:
    """Shrink a factor as far as that adds no full round of tiles."""
    rounds = others * cdiv(length, top) // chip
    return 1 + bisect_left(range(1, top + 1), True, key=lambda piece: others * cdiv(length, piece) // chip == rounds)


def _n_last(form: TransposeForm, room: int, chip: int) -> Knobs:
    sizes, last, inner = form.sizes, form.rank - 1, row_major(form.sizes)

    def fits(piece: int) -> bool:
        rows = piece * math.prod(sizes[axis + 1 : last])
        return bool((form.pad(piece) if axis == last else rows * form.pad(sizes[last])) <= room)

    for axis in range(last, -1, -1):
        top, others = room // inner[axis], math.prod(sizes[:axis])
        if others * cdiv(sizes[axis], top) < chip:
            return {"axis": axis, "factor": _spread(sizes[axis], others, top, chip, fits)}
        if top < sizes[axis]:
            break
    while not fits(1):
        axis += 1
        top = sizes[axis]
    return {"axis": axis, "factor": _level(sizes[axis], math.prod(sizes[:axis]), largest(top, fits), chip)}


def _big_dim(form: TransposeForm, room: int, chip: int) -> Knobs:
    output, inner = form.output_shape, row_major(form.output_shape)
    for position in range(form.rank - 1, form.rank - NDDMA_AXES - 1, -1):
        length, others, top = output[position], math.prod(output[:position]), room // inner[position]
        if top < length or others <= chip:
            break
    top = min(top, length)
    shrink = _spread if others * cdiv(length, top) < chip else _level
    return {"position": position, "factor": shrink(length, others, top, chip)}


def _cut(form: TransposeForm, room: int, chip: int) -> tuple[str, Knobs]:
    sizes, perm, output, backwards = form.sizes, form.perm, form.output_shape, range(form.rank - 1, -1, -1)
    side, inner = math.isqrt(room), row_major(sizes)
    axis = next(a for a in backwards if side // inner[a] < sizes[a])
    in_factor = side // inner[axis]
    taken = [size if a > axis else in_factor if a == axis else 1 for a, size in enumerate(sizes)]
    pieces = [cdiv(sizes[a], taken[a]) for a in perm]
    rooms = [room // math.prod(taken) // step for step in row_major(pieces) if step <= room // math.prod(taken)]
    position = next(j for j, top in zip(backwards, reversed(rooms)) if top < pieces[j])
    top, others = rooms[position - form.rank], math.prod(pieces[:position])

    def fits(at: int, extent: int) -> bool:
        return bool(form.pad(extent * math.prod(output[at + 1 :])) * math.prod(taken[a] for a in perm[:at]) <= room)

    def scale(at: int) -> int:
        return taken[axis] if perm[at] == axis else 1

    out_factor = top  # with few tiles the vendor skips the capacity test, and padding can overrun UB
    if others * cdiv(pieces[position], top) > chip:
        out_factor = largest(_level(pieces[position], others, top, chip), lambda f: fits(position, f * scale(position)))
    knobs = {"position": position, "axis": axis, **{f"extent{a}": taken[a] for a in perm[:position]}, "cores": chip}
    if position <= perm.index(axis):
        out_factor *= scale(position)
        if cdiv(output[position], out_factor) < chip:
            out_factor = _spread(output[position], others, out_factor, chip, lambda f: fits(position, f))
        return "cut_once", knobs | {f"extent{perm[position]}": out_factor, "unread_factor": in_factor}
    others = cdiv(output[position], out_factor) * math.prod(sizes[a] for a in perm[:position] if a < axis)
    if others * cdiv(sizes[axis], in_factor) < chip:
        # The input axis is passed where an output position belongs: the vendor's mistake, kept.
        in_factor = _spread(sizes[axis], others, in_factor, chip, lambda f: fits(axis, f * scale(axis)))
    return "cut_twice", knobs | {f"extent{axis}": in_factor, f"extent{perm[position]}": out_factor}
