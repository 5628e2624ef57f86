"""Key 10006: tiles are loaded as input rows, shuffled in UB by indexed reads, and stored as output rows.

A tile spans the last `in_axes` input axes and the last `out_axes` output axes. Only the outermost axis of each row
is cut, by `in_factor` and `out_factor`. `rows_order` numbers the orders in which input rows can lie in UB, and
`grid_order` 1 numbers the tiles from the last axis first; 0 is the vendor's choice for both.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import NamedTuple

from ...operator import Launch, Template
from ...platform import BLOCK_BYTES, REGISTER_BYTES, Platform
from ...space import Knob, Knobs, Layout, cores, factor
from ...splits import Ints, cdiv, down, largest, minimum, product, row_major, share, up, where
from ...struct import Struct
from .form import MAX_AXES, TransposeForm

KEY = 10006
LEVELS = 3  # loop levels of a DMA, and axes that the index builder handles
TILE_AXES = 6
ONE_BYTE_BUFFER = 42304  # the vendor's; larger one-byte tiles would rely on index wrapping that no chip has shown

STRUCT = Struct("""uint64 tilingKey uint32 dataTensorSize indexTensorSize usedCoreCnt
    int8 blkAxesCnt blkInUbCutPos blkOutUbCutPos ubAxesCnt inUbInCutPos inUbOutCutPos outUbInCutPos outUbOutCutPos
    int64 blkFactor blkTailFactor inUbCutAxisSize outUbCutAxisSize int32 inUbCutAxisFactor outUbCutAxisFactor
    int64 axis0InSrcStride axis1InSrcStride axis2InSrcStride axis0OutDstStride axis1OutDstStride axis2OutDstStride
    blkAxes[8] blkAxesInAOffset[8] blkAxesOutAOffset[8] int32 inUbAxes[6] outUbAxes[6] int8 ubPerm[6]""")


def index_bytes(element_bytes: int) -> int:
    return 2 if element_bytes <= 2 else 4


def gather_lanes(element_bytes: int) -> int:
    return REGISTER_BYTES // max(2, element_bytes)


class Rows(NamedTuple):
    """The axes of a tile, by role."""

    in_row: list[int]
    out_row: list[int]
    in_rows: list[int]  # those that count input rows
    out_rows: list[int]

    @classmethod
    def of(cls, form: TransposeForm, in_axes: int, out_axes: int, order: int = 0) -> "Rows":
        if max(in_axes, out_axes) > form.rank:
            raise IndexError("a row has more axes than the tensor")
        in_row, out_row = list(range(form.rank - in_axes, form.rank)), list(form.perm[form.rank - out_axes :])
        in_rows = sorted(set(out_row) - set(in_row), key=lambda axis: (axis == form.perm[-1], axis))
        in_rows = list(list(permutations(in_rows))[order])
        return cls(in_row, out_row, in_rows, [axis for axis in form.perm if axis in in_row and axis not in out_row])

    @property
    def in_pinned(self) -> bool:
        """A cut axis that lies inside the other row must stay whole."""
        return self.in_row[0] in self.out_row[1:]

    @property
    def out_pinned(self) -> bool:
        return self.out_row[0] in self.in_row[1:]

    def cuts(self) -> list[tuple[str, int, bool]]:
        """For each axis that is cut: its knob, its number, and whether it is pinned."""
        a, b = self.in_row[0], self.out_row[0]
        return [("in_factor", a, self.in_pinned), ("out_factor", b, self.out_pinned)][: 1 + (a != b)]

    def extents(self, form: TransposeForm, in_factor: Ints, out_factor: Ints) -> list[Ints]:
        tile = [size if axis in self.in_row + self.out_row else 1 for axis, size in enumerate(form.sizes)]
        tile[self.out_row[0]], tile[self.in_row[0]] = out_factor, in_factor
        return tile


def _compact(keep: Sequence[Ints], values: Sequence[Ints], slots: Sequence[Ints]) -> list[Ints]:
    """The kept values moved to the front and filled up with 1. In a batch, each candidate keeps its own."""
    packed: list[Ints] = [1] * MAX_AXES
    for kept, value, slot in zip(keep, values, slots):
        for place in [slot] if isinstance(slot, int) else range(slot.min(), slot.max() + 1):
            packed[place] = where(kept & (slot == place), value, packed[place])
    return packed


def _tile(form: TransposeForm, platform: Platform, knobs: Knobs) -> Launch:
    sizes, rows = form.sizes, Rows.of(form, knobs["in_axes"], knobs["out_axes"], knobs.get("rows_order", 0))
    a, b = rows.in_row[0], rows.out_row[0]
    tile = rows.extents(form, knobs["in_factor"], knobs["in_factor"] if a == b else knobs["out_factor"])
    loaded, stored = rows.in_rows + rows.in_row, rows.out_rows + rows.out_row
    in_strides, by_position = row_major(sizes), row_major(form.output_shape)
    out_strides = [by_position[form.perm.index(axis)] for axis in range(form.rank)]
    counts = [cdiv(size, extent) for size, extent in zip(sizes, tile)]
    in_grid = [axis not in loaded or tile[axis] < size for axis, size in enumerate(sizes)]
    slots = [sum(in_grid[axis + 1 :] if knobs.get("grid_order") else in_grid[:axis]) for axis in range(form.rank)]
    in_tail, out_tail = sizes[a] % tile[a] != 0, (sizes[b] % tile[b] != 0) & (a != b)
    split = share(product(counts), knobs["cores"])

    # One index table for each kind of tile, and room for the last whole-register load from them.
    table = up(product(tile[axis] for axis in rows.out_row) * index_bytes(form.element_bytes), BLOCK_BYTES)
    index = knobs.get("index_bytes", (1 + in_tail + 2 * out_tail) * table + REGISTER_BYTES)
    data = where(index < platform.ub_bytes, down((platform.ub_bytes - index) // 4, BLOCK_BYTES), 0)
    data = knobs.get("data_bytes", minimum(data, ONE_BYTE_BUFFER) if form.element_bytes == 1 else data)
    spare = [1] * (TILE_AXES - len(loaded))
    fields = {
        "tilingKey": KEY,
        "dataTensorSize": data,
        "indexTensorSize": index,
        "usedCoreCnt": split.pieces,
        "blkAxesCnt": sum(in_grid),
        "blkInUbCutPos": where(in_tail, slots[a], -1),
        "blkOutUbCutPos": where(out_tail, slots[b], -1),
        "ubAxesCnt": len(loaded),
        "inUbInCutPos": loaded.index(a),
        "inUbOutCutPos": loaded.index(b),
        "outUbInCutPos": stored.index(a),
        "outUbOutCutPos": stored.index(b),
        "blkFactor": split.size,
        "blkTailFactor": split.last,
        "inUbCutAxisSize": sizes[a],
        "outUbCutAxisSize": sizes[b],
        "inUbCutAxisFactor": tile[a],
        "outUbCutAxisFactor": tile[b],
        **{f"axis{level}InSrcStride": in_strides[axis] for level, axis in enumerate(reversed(rows.in_rows))},
        **{f"axis{level}OutDstStride": out_strides[axis] for level, axis in enumerate(reversed(rows.out_rows))},
        "blkAxes": _compact(in_grid, counts, slots),
        "blkAxesInAOffset": _compact(in_grid, [step * extent for step, extent in zip(in_strides, tile)], slots),
        "blkAxesOutAOffset": _compact(in_grid, [step * extent for step, extent in zip(out_strides, tile)], slots),
        "inUbAxes": [tile[axis] for axis in loaded] + spare,
        "outUbAxes": [tile[axis] for axis in stored] + spare,
        "ubPerm": [loaded.index(axis) for axis in stored] + [15] * len(spare),
    }
    return Launch(KEY, split.pieces, fields)


def _suits(form: TransposeForm, platform: Platform, knobs: Knobs) -> Ints:
    rows, holds = Rows.of(form, knobs["in_axes"], knobs["out_axes"]), True
    for name, axis, pinned in rows.cuts():
        holds = holds & (knobs[name] == form.sizes[axis] if pinned else knobs[name] <= form.sizes[axis])
    return holds


def _layouts(form: TransposeForm, platform: Platform) -> Iterator[Layout]:
    room = platform.ub_bytes // 4 // form.element_bytes
    for in_axes in range(1, min(TILE_AXES, form.rank) + 1):
        for out_axes in range(1, min(LEVELS, form.rank) + 1):
            rows = Rows.of(form, in_axes, out_axes)
            a, b = rows.in_row[0], rows.out_row[0]
            least = rows.extents(form, form.sizes[a] if rows.in_pinned else 1, form.sizes[b] if rows.out_pinned else 1)
            most = room // math.prod(least)
            if len(rows.out_rows) > LEVELS or not most:
                continue
            knobs = [
                Knob(name, (form.sizes[axis],)) if pinned else factor(name, form.sizes[axis], most, form.block)
                for name, axis, pinned in rows.cuts()
            ]
            usual = Layout("gather", (*knobs, cores(platform.vector_cores)), {"in_axes": in_axes, "out_axes": out_axes})
            yield usual
            for rows_order in range(math.factorial(len(rows.in_rows))):
                for grid_order in range(rows_order == 0, min(2, form.rank)):
                    orders = {"rows_order": rows_order, "grid_order": grid_order}
                    yield Layout("gather", usual.knobs, usual.fixed | orders, variant_of=usual)


def _clashes(step: int, element_bytes: int) -> bool:
    return bool(cdiv(step * element_bytes, 8) % 2 == 0)


def _vendor_buffers(size: int, ub_bytes: int) -> tuple[int, int]:
    data = down({1: ub_bytes // 6, 8: ub_bytes // 36 * 8}.get(size, ub_bytes // 5), BLOCK_BYTES)
    return data, data * index_bytes(size) // size


def rule(form: TransposeForm, platform: Platform) -> Knobs | None:
    """The vendor aims at a square tile, and declines (None) when it guesses that the result is slow."""
    sizes, size, block = form.sizes, form.element_bytes, form.block
    data, index = _vendor_buffers(size, platform.ub_bytes)
    room, register = data // size, REGISTER_BYTES // size
    side = down(math.isqrt(room), block)
    side = down(side, register) if side > register else side
    if sizes[-1] > side and _clashes(side, size):
        side -= 8 // size
    deepest = min(LEVELS, form.rank)
    in_axes, out_axes = (
        next((count for count in range(1, deepest) if math.prod(shape[-count:]) > side), deepest)
        for shape in (sizes, form.output_shape)
    )
    rows = Rows.of(form, in_axes, out_axes)
    tile = rows.extents(form, *_vendor_factors(form, rows, room, side))
    tiles = math.prod(map(cdiv, sizes, tile))
    too_small, too_few = math.prod(tile) * size < 32768, tiles < platform.vector_cores // 2
    if too_small or too_few or _clashes(math.prod(tile[form.perm[-1] + 1 :]), size):
        return None
    a, b = rows.in_row[0], rows.out_row[0]
    factors = {"in_factor": tile[a]} | ({} if a == b else {"out_factor": tile[b]})
    buffers = {"data_bytes": data, "index_bytes": index}
    return {"in_axes": in_axes, "out_axes": out_axes, **factors, "cores": platform.vector_cores, **buffers}


def _vendor_factors(form: TransposeForm, rows: Rows, room: int, side: int) -> tuple[int, int]:
    sizes, a, b = form.sizes, rows.in_row[0], rows.out_row[0]
    in_inner, out_inner = (math.prod(sizes[axis] for axis in row[1:]) for row in (rows.in_row, rows.out_row))
    cap = down(room // 4, form.block) // form.pad(out_inner)

    def best(most: int, in_factor: int | None, out_factor: int | None) -> int:
        """The largest value that fits for the factors left as None."""

        def fits(value: int) -> bool:
            tile = rows.extents(form, in_factor or value, out_factor or value)
            return all(
                math.prod(tile[axis] for axis in outer) * form.pad(math.prod(tile[axis] for axis in row)) <= room
                for outer, row in ((rows.in_rows, rows.in_row), (rows.out_rows, rows.out_row))
            )

        return largest(most, fits)

    if rows.in_pinned:
        return sizes[a], sizes[b] if rows.out_pinned else best(min(sizes[b], cap), sizes[a], None)
    if rows.out_pinned:
        return best(sizes[a], None, sizes[b]), sizes[b]
    if a == b:
        return (best(min(sizes[a], cap), None, None),) * 2
    if not set(rows.in_row) & set(rows.out_row):
        return min(sizes[a], side // in_inner), min(sizes[b], side // out_inner)
    common = math.prod(sizes[axis] for axis in rows.in_row[1:] if axis in rows.out_row[1:])
    side = math.isqrt(down(room // common, form.block))
    in_factor = min(sizes[a], side // (in_inner // common))
    return in_factor, best(min(sizes[b], side // (out_inner // common)), in_factor, None)


TEMPLATE = Template("gather", (KEY,), STRUCT, _tile, _layouts, suits=_suits)
