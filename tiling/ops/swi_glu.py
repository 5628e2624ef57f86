"""SwiGlu on the 910B and 910_93: x is cut in two along an axis, and y is the first half's SiLU times the second.

Follows hicann/ops-nn@e5c3fa93, activation/swi_glu.
"""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ..broadcast import random_shape
from ..call import Call
from ..dtypes import FLOATS
from ..errors import ProblemError
from ..host import HostFunction, HostSource
from ..operator import Form, Launch, Operator, Template, Tensor
from ..platform import BLOCK_BYTES, Platform
from ..problem import Problem, whole
from ..space import Knob, Knobs, Layout, cores, factor
from ..splits import Ints, cdiv, down, minimum, up, where
from ..struct import Struct

KEYS = {"float32": 0, "float16": 1, "bfloat16": 27}
MOST_GAP = 65535  # between the rows of one transfer: in blocks if rows are whole blocks, else in bytes
_LINE_BYTES = 512  # the rule cuts rows at multiples of this

STRUCT = Struct("""uint32 is32BAligned isDoubleBuffer uint64 rowLen colLen
    uint32 baseRowLen baseColLen activateLeft biasIsEmpty quantScaleIsEmpty activateScaleIsEmpty
    uint64 swiColLen perRowLen modRowLen uint32 usedCoreNum""")
_HOST_LINES = """\
tiletune::Apply(context, tiletune::LookupSwiGlu(
    chip, shape(0), tiletune::DtypeName(dtype), *context->GetAttrs()->GetAttrPointer<int64_t>(0)));"""
_SOURCE = HostSource("activation/swi_glu", "op_host/swi_glu_tiling.cpp", "Tiling4SwiGlu", {"SwiGluTilingData": "tiles"})


@dataclass(frozen=True)
class SwiGluForm(Form):
    """`sizes` are the rows and columns of y. A row of x is twice as long, and `kind` is the dtype."""

    @property
    def block(self) -> int:
        """The elements in 32 bytes."""
        return BLOCK_BYTES // self.element_bytes

    @property
    def aligned(self) -> Ints:
        return self.sizes[1] % self.block == 0

    def most_elements(self, platform: Platform, buffers: int) -> int:
        """In a tile. Each of the three operands has `buffers`, and float32 scratch comes on top."""
        scratch_bytes = 8 if self.element_bytes == 2 else 4
        return int(down(platform.usable_ub_bytes // (3 * buffers * self.element_bytes + scratch_bytes), self.block))

    def too_far(self, columns: Ints) -> Ints:
        """Whether the rows of a tile of this width lie too far apart for one transfer."""
        return (2 * self.sizes[1] - columns) * self.element_bytes > MOST_GAP * where(self.aligned, BLOCK_BYTES, 1)


def _tile(form: SwiGluForm, platform: Platform, knobs: Knobs) -> Launch:
    (rows, width), columns = form.sizes, knobs["tile_columns"]
    tile_rows = minimum(knobs["tile_rows"], rows)
    fields = {
        "is32BAligned": where(form.aligned, 1, 0),
        "isDoubleBuffer": knobs["buffers"] - 1,
        "rowLen": rows,
        "colLen": width,
        "baseRowLen": tile_rows,
        "baseColLen": columns,
    }
    return Launch(KEYS[form.kind], minimum(knobs["cores"], cdiv(rows, tile_rows) * cdiv(width, columns)), fields)


def _layouts(form: SwiGluForm, platform: Platform) -> Iterator[Layout]:
    (rows, width), step = form.sizes, form.block if form.aligned else 1
    for buffers in (2, 1):
        most = form.most_elements(platform, buffers)
        columns = Knob("tile_columns", range(step, minimum(width, most) + 1, step), width, 128 // form.element_bytes)
        knobs = columns, factor("tile_rows", rows, most // form.block), cores(platform.vector_cores)
        yield Layout("tiles", knobs, {"buffers": buffers})


class _Candidate(NamedTuple):
    rows: int
    columns: int
    tiles: int


def _rule_candidates(form: SwiGluForm, most: int) -> Iterator[tuple[int, int]]:
    """The tile shapes that the vendor's rule compares, from wide to narrow. Each is as tall as UB allows."""
    (rows, width), line = form.sizes, _LINE_BYTES // form.element_bytes
    columns = width if width <= most else down(most, line)
    if form.too_far(columns):
        yield 1, columns
        return
    while True:
        tall = min(most // up(columns, form.block), rows)
        if tall > 1 and form.too_far(columns):
            return
        if tall == 1 or not form.too_far(width % columns):
            yield tall, columns
        if columns <= line or tall == rows:
            return
        columns = down(columns - 1, line)


def _rule_choice(form: SwiGluForm, platform: Platform, buffers: int) -> _Candidate:
    rows, width = form.sizes

    def merit(tile: _Candidate) -> tuple[int, ...]:
        full_tiles = (rows // tile.rows) * (width // tile.columns)
        return min(tile.tiles, platform.vector_cores), -tile.tiles, tile.rows * tile.columns, full_tiles

    shapes = _rule_candidates(form, form.most_elements(platform, buffers))
    return max((_Candidate(tall, wide, cdiv(rows, tall) * cdiv(width, wide)) for tall, wide in shapes), key=merit)


class SwiGlu(Operator[SwiGluForm]):
    name = "SwiGlu"
    archs = ("c220",)
    dtypes = FLOATS
    input_count = 1
    attrs = ("dim",)
    timing_groups = ("queues",)
    near_misses = dict.fromkeys(("SwiGluGrad", "SwiGluQuant", "DequantSwigluQuant"), "")
    host_function = HostFunction(Path(__file__).with_suffix(".h"), _HOST_LINES, ("SwiGlu",), source=_SOURCE)
    kernel = "tiletune.kernels.ops.swi_glu:SwiGlu"
    templates = (Template("tiles", tuple(KEYS.values()), STRUCT, _tile, _layouts),)

    def canonical(self, problem: Problem) -> SwiGluForm:
        (x,), dtype, dim = problem.shapes, problem.dtype, whole(problem.attrs.get("dim", -1), "dim")
        if not -len(x) <= dim < len(x):
            raise ProblemError(f"dim is {dim}, but x, {list(x)}, has no such axis")
        if 0 in x:
            raise ProblemError(f"x must have no empty axis, not {list(x)}")
        if x[dim] % 2:
            raise ProblemError(f"axis {dim} of x is cut in two, so its length must be even, not {x[dim]}")
        rows, width = math.prod(x[:dim]), math.prod(x[dim:]) // 2
        tensors = Tensor("x", 2 * rows * width, dtype), Tensor("y", rows * width, dtype, "output")
        return SwiGluForm.of(dtype, (rows, width), tensors)

    def rule(self, form: SwiGluForm, platform: Platform) -> tuple[str, Knobs]:
        chip, buffers, best = platform.vector_cores, 2, _rule_choice(form, platform, 2)
        if chip < best.tiles <= 2 * chip and (single := _rule_choice(form, platform, 1)).tiles == chip:
            buffers, best = 1, single
        knobs = {"tile_columns": best.columns, "tile_rows": best.rows, "cores": min(best.tiles, chip)}
        return "tiles", {"buffers": buffers, **knobs}

    def example(self, rng: random.Random, elements: int) -> dict[str, Any]:
        shape, dim = [*random_shape(rng, elements, 3)], rng.choice([-1, -1, 1, 0])
        shape[-1] = up(shape[-1], rng.choice([1, 16]))
        shape[dim] *= 2
        return {"shapes": [shape], "dtype": rng.choice(self.dtypes), "attrs": {"dim": dim}}

    def read_call(self, call: Call) -> Call:
        """A profile does not record dim, but the output shows which axis was halved."""
        if "dim" in call.attrs or not call.shapes:
            return call
        if not call.outputs:
            return call._replace(notes=(*call.notes, "dim -1 is a guess: the output shape is not recorded"))
        x, y = call.shapes[0], call.outputs[0]
        for dim in range(-len(x), 0):
            if y == (*x[:dim], x[dim] // 2, *x[len(x) + dim + 1 :]):
                return call if dim == -1 else call._replace(attrs=call.attrs | {"dim": dim})
        raise ProblemError(f"halving no axis of {list(x)} gives the output, {list(y)}")
