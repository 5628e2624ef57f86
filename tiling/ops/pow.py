"""Pow on the 950: `base ** exponent`, with broadcasting.

Follows hicann/ops-math@c4193324, math/pow, and the broadcast tiler of hicann/opbase@aa3cd74b.
"""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from reprlib import repr as brief
from types import MappingProxyType
from typing import Any

from ..broadcast import Broadcast, merge_axes, random_shape
from ..call import Call
from ..deployment import Deployment, packed
from ..dtypes import FLOATS
from ..errors import ProblemError
from ..host import Argument, HostFunction, HostSource
from ..operator import Form, Launch, Operator, Template, Tensor
from ..platform import REGISTER_BYTES, Platform
from ..problem import Problem
from ..space import Knobs, Layout, cores, factor
from ..splits import cdiv, cut, down, row_major, share, up
from ..struct import Struct

DTYPES = ("float16", "bfloat16", "float32", "uint8", "int8", "int16", "int32")  # in the order of the keys
MAX_AXES, NDDMA_AXES = 8, 5
GENERAL = "general"
INTEGER_SHORTCUTS = (0, 1, 2, 3)
FLOAT_SHORTCUTS = (*INTEGER_SHORTCUTS, 0.5, -0.5, -1, -2)
GENERAL_EXPONENT = 5  # no dtype has a shortcut for it
SCRATCH_BYTES = 12  # per element, for the general float routine

SCALAR = Struct("int64 blockNum blockFactor blockTail ubOuter ubFactor ubTail totalSize ubSize")
BROADCAST = Struct("""int64 blockFormer ubFormer ubOuter ubTail blockTail shapeLen ubSplitAxis dimProductBeforeUbInner
    elemNum input0Dims[8] input1Dims[8] outputDims[8] input0Strides[8] input1Strides[8] outputStrides[8]""")
_SOURCE = HostSource(
    "math/pow",
    "op_host/**/pow_tiling.cpp",
    "TilingForPow",
    {"PowTensorScalarTilingData": "scalar", "PowTensorTensorTilingData": "broadcast"},
)


def scalar_key(dtype: str) -> int:
    return 1000 * (DTYPES.index(dtype) + 1) + 1


def broadcast_key(dtype: str, loops: bool) -> int:
    return (DTYPES.index(dtype) + 1) * 10**14 + (1_001_100 if loops else 1_000_100)


@dataclass(frozen=True)
class PowForm(Form):
    dtype: str
    path: str  # the shortcut that the exponent's value selects in the kernel, or GENERAL
    axes: Broadcast | None  # None when the exponent has one element

    @property
    def compute_bytes(self) -> int:
        return 4 if self.dtype in FLOATS else self.element_bytes

    @property
    def lanes(self) -> int:
        return REGISTER_BYTES // max(2, self.compute_bytes)

    def buffer_bytes(self, platform: Platform) -> int:
        """The vendor's `ubSize`: five buffers, and three more of scratch for floats."""
        return int(down((platform.ub_bytes - 8704) // (8 if self.dtype in FLOATS else 5), 512))

    def most_elements(self, platform: Platform) -> int:
        """The largest tile."""
        if self.axes is None:
            return self.buffer_bytes(platform) // self.compute_bytes
        per_element = 6 * self.element_bytes + SCRATCH_BYTES * (self.dtype in FLOATS)
        return int(down(platform.ub_bytes // per_element, REGISTER_BYTES // self.element_bytes))


def _tile_scalar(form: PowForm, platform: Platform, knobs: Knobs) -> Launch:
    tiles = cut(form.output_elements, knobs["tile"])
    split = share(tiles.pieces, knobs["cores"])
    fields = {
        "blockNum": split.pieces,
        "blockFactor": split.size,
        "blockTail": split.last,
        "ubOuter": tiles.pieces,
        "ubFactor": tiles.size,
        "ubTail": tiles.last,
        "totalSize": form.output_elements,
        "ubSize": form.buffer_bytes(platform),
    }
    return Launch(scalar_key(form.dtype), split.pieces, fields)


def _scalar_layouts(form: PowForm, platform: Platform) -> Iterator[Layout]:
    if form.axes is None:
        tile = factor("tile", form.output_elements, form.most_elements(platform), form.lanes)
        yield Layout("scalar", (tile, cores(platform.vector_cores)))


def _tile_broadcast(form: PowForm, platform: Platform, knobs: Knobs) -> Launch:
    assert form.axes
    dims, axis = form.sizes, knobs["axis"]
    pieces = cut(dims[axis], knobs["factor"])
    tiles = math.prod(dims[:axis]) * pieces.pieces
    split = share(tiles, knobs["cores"])
    fields = {
        "blockFormer": split.size,
        "ubFormer": pieces.size,
        "ubOuter": pieces.pieces,
        "ubTail": pieces.last,
        "blockTail": split.last,
        "shapeLen": len(dims),
        "ubSplitAxis": axis,
        "dimProductBeforeUbInner": tiles,
        "elemNum": knobs.get("buffer_elements", form.most_elements(platform)),
        "input0Dims": form.axes.inputs[0],
        "input1Dims": form.axes.inputs[1],
        "outputDims": dims,
        "input0Strides": form.axes.strides(0),
        "input1Strides": form.axes.strides(1),
        "outputStrides": row_major(dims),
    }
    return Launch(broadcast_key(form.dtype, len(dims) - axis > NDDMA_AXES), split.pieces, fields)


def _broadcast_layouts(form: PowForm, platform: Platform) -> Iterator[Layout]:
    if form.axes is not None:
        for axis, (size, inner) in enumerate(zip(form.sizes, row_major(form.sizes))):
            align = form.lanes // math.gcd(form.lanes, inner)
            piece = factor("factor", size, form.most_elements(platform) // inner, align)
            yield Layout("broadcast", (piece, cores(platform.vector_cores)), {"axis": axis})


def _broadcast_rule(form: PowForm, platform: Platform) -> Knobs:
    dims, inner, chip = form.sizes, row_major(form.sizes), platform.vector_cores

    def split(budget: int) -> tuple[int, int, int]:
        axis = max((a for a in range(len(dims)) if dims[a] * inner[a] > budget), default=0)
        piece = budget // inner[axis]
        return axis, piece, math.prod(dims[:axis]) * cdiv(dims[axis], piece)

    budget = form.most_elements(platform)
    busy = share(split(budget)[2], chip)
    if busy.pieces != chip:
        budget -= 128
        while budget > 512 and split(budget)[2] < busy.size * chip:
            budget -= 128
        budget = up(budget + 128, 128)  # for int32 this can round past the capacity: the vendor's bug, kept
    axis, piece, _ = split(budget)
    return {"axis": axis, "factor": piece, "cores": chip, "buffer_elements": budget}


def _path(problem: Problem) -> str:
    exponent = problem.attrs.get("exponent")
    if exponent is None:
        return GENERAL
    if isinstance(exponent, bool) or not isinstance(exponent, int | float):
        raise ProblemError(f"exponent must be a number, not {brief(exponent)}")
    if problem.dtype not in FLOATS and exponent % 1:
        raise ProblemError(f"the exponent of {problem.dtype} must be a whole number, not {exponent}")
    shortcuts = FLOAT_SHORTCUTS if problem.dtype in FLOATS else INTEGER_SHORTCUTS
    return f"{exponent + 0.0:g}" if exponent in shortcuts else GENERAL


class _Deployment(Deployment):
    unseen_attrs = MappingProxyType({"exponent": FLOAT_SHORTCUTS})  # it is a tensor on the device


class Pow(Operator[PowForm]):
    name = "Pow"
    archs = ("c310",)
    dtypes = DTYPES
    input_count = 2
    attrs = ("exponent",)
    deployment = _Deployment()
    near_misses = dict.fromkeys(("Pows", "Power", "Square"), "")
    host_function = HostFunction(
        Path(__file__).with_suffix(".h"),
        "tiletune::Apply(context, tiletune::LookupPow(chip, shape(0), shape(1), tiletune::DtypeName(dtype)));",
        source=_SOURCE,
    )
    kernel = "tiletune.kernels.ops.pow:Pow"
    templates = (
        Template("scalar", tuple(map(scalar_key, DTYPES)), SCALAR, _tile_scalar, _scalar_layouts),
        Template(
            "broadcast",
            tuple(broadcast_key(dtype, loops) for dtype in DTYPES for loops in (False, True)),
            BROADCAST,
            _tile_broadcast,
            _broadcast_layouts,
        ),
    )

    def canonical(self, problem: Problem) -> PowForm:
        dtype, path, (bases, exponents) = problem.dtype, _path(problem), map(math.prod, problem.shapes)
        inputs = Tensor("the base", bases, dtype), Tensor("the exponent", exponents, dtype)
        if exponents == 1 and bases:
            tensors = *inputs, Tensor("y", bases, dtype, "output")
            return PowForm.of(f"{dtype} scalar {path}", (bases,), tensors, dtype, path, None)
        axes = merge_axes(problem.shapes)
        if len(axes.output) > MAX_AXES:
            raise ProblemError(f"the shapes merge to {len(axes.output)} axes; the kernel takes {MAX_AXES}")
        tensors = *inputs, Tensor("y", math.prod(axes.output), dtype, "output")
        return PowForm.of(f"{dtype} broadcast {axes.pattern()}", axes.output, tensors, dtype, GENERAL, axes)

    def read_call(self, call: Call) -> Call:
        """In a test list, the range of the second input may fix the exponent."""
        scalar = len(call.shapes) == len(call.ranges) == 2 and math.prod(call.shapes[1]) == 1
        bounds = call.ranges[1] if scalar else None
        if not (isinstance(bounds, list | tuple) and bounds and type(bounds[0]) in (int, float)):
            return call
        fixed = all(bound == bounds[0] for bound in bounds) and abs(bounds[0]) < math.inf
        return call._replace(attrs={"exponent": bounds[0], **call.attrs}) if fixed else call

    def kernel_inputs(self, problem: Problem, form: PowForm) -> list[Argument]:
        base, exponent = super().kernel_inputs(problem, form)
        if form.axes is None:  # a zero here would time the shortcut that only fills in ones
            value = problem.attrs.get("exponent")
            exponent = exponent._replace(data=packed(GENERAL_EXPONENT if value is None else value, form.dtype))
        return [base, exponent]

    def rule(self, form: PowForm, platform: Platform) -> tuple[str, Knobs]:
        if form.axes is not None:
            return "broadcast", _broadcast_rule(form, platform)
        most, even = form.most_elements(platform), cdiv(form.output_elements, platform.vector_cores)
        wanted = min(max(even, 4096 // form.element_bytes), most)
        tile = most if even >= most else down(wanted, 512 // form.compute_bytes)
        return "scalar", {"tile": tile, "cores": platform.vector_cores}

    def example(self, rng: random.Random, elements: int) -> dict[str, Any]:
        dtype = rng.choice(DTYPES)
        if rng.random() < 0.45:
            exponent = rng.choice([*(FLOAT_SHORTCUTS if dtype in FLOATS else INTEGER_SHORTCUTS), 5, 5, None, None])
            attrs = {} if exponent is None else {"exponent": exponent}
            return {"shapes": [[elements], []], "dtype": dtype, "attrs": attrs}
        shape = random_shape(rng, elements, rng.choice([1, 2, 2, 3, 4, 7, 8]))
        turn = rng.randrange(3)
        repeats = [(axis + turn) % 3 if len(shape) > 1 else 2 for axis in range(len(shape))]
        shapes = [[1 if which == operand else size for size, which in zip(shape, repeats)] for operand in (0, 1)]
        return {"shapes": shapes, "dtype": dtype}
