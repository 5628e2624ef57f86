"""SimThreadExponential on the 910B and 910_93: exponential random numbers in the order that a GPU draws them.

Follows hicann/ops-math@c4193324, random/sim_thread_exponential (arch22).
"""

import math
import random
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from reprlib import repr as brief
from typing import Any

from ..deployment import VENDOR_WORKSPACE_BYTES, Deployment
from ..dtypes import FLOATS
from ..errors import ProblemError
from ..host import HostFunction, HostSource
from ..operator import Form, Launch, Operator, Template, Tensor, Tiling
from ..platform import Platform
from ..problem import Problem, whole
from ..space import Knob, Knobs, Layout
from ..splits import Ints, cdiv, cut, down, minimum, where
from ..struct import Fields, Struct

THREADS = 256  # in a block of the simulated GPU
SM_COUNT, BLOCKS_PER_SM = 78, 8
LANES = 4  # words in a Philox draw
HANDLE = 6  # blocks that a core computes together
MAX_COUNT = 4_294_557_696  # above it a 32-bit intermediate of the rule wraps

STRUCT = Struct("""uint32 key0 key1 offset_t_low offset_t_high useCoreNum batchNumPerCore batchNumTailCore batchNumTotal
    int64 numel uint32 stepBlock roundedSizeBlock float32 range uint32 handleNumLoop handleNumTail
    uint64 state float32 start end lambda""")
_HOST_LINES = """\
const auto* given = context->GetAttrs();  // count, lambd, seed and offset
tiletune::Apply(context, tiletune::LookupSimThreadExponential(
    chip, shape(0), tiletune::DtypeName(dtype), *given->GetAttrPointer<float>(1),
    *given->GetAttrPointer<int64_t>(2), *given->GetAttrPointer<int64_t>(3)));"""
_SOURCE = HostSource(
    "random/sim_thread_exponential",
    "op_host/arch[23]2/sim_thread_exponential_tiling_arch[23]2.cpp op_host/sim_thread_exponential_tiling.cpp",
    "Tiling4SimThreadExponential",
    {"SimThreadExponentialTilingData": "philox"},
)


def grid_blocks(count: Ints, sm_count: int = SM_COUNT) -> Ints:
    return minimum(cdiv(count, THREADS), sm_count * BLOCKS_PER_SM)


@dataclass(frozen=True)
class ExponentialForm(Form):
    key: int

    @property
    def grid(self) -> Ints:
        return grid_blocks(self.output_elements)


def _tile(form: ExponentialForm, platform: Platform, knobs: Knobs) -> Launch:
    count, grid = form.output_elements, form.grid
    split, stride = cut(grid, knobs["blocks_per_core"]), LANES * grid
    fields = {
        "useCoreNum": split.pieces,
        "batchNumPerCore": split.size,
        "batchNumTailCore": split.last,
        "batchNumTotal": grid,
        "numel": count - knobs["trim_guard"],
        "stepBlock": stride,
        "roundedSizeBlock": where(knobs["trim_passes"], cdiv(count, THREADS), stride * cdiv(count, THREADS * stride)),
        "range": 1.0,
        "handleNumLoop": split.size // HANDLE,
        "handleNumTail": split.size % HANDLE,
        "end": 1.0,
    }
    return Launch(form.key, split.pieces, fields)


def _share_is_sound(form: ExponentialForm, each: Ints) -> Ints:
    """A share that does not divide the grid adds phantom blocks, which race with real ones past the first lane."""
    return (each <= form.grid) & ((form.output_elements <= THREADS * form.grid) | (form.grid % each == 0))


def _blocks_written(form: ExponentialForm, each: Ints, trim_guard: Ints) -> Ints:
    """A handle that starts inside the output, or at its very end, is stored whole."""
    last = (form.output_elements - trim_guard) // THREADS
    within_share = last % form.grid % each
    return last - within_share + minimum(down(within_share, HANDLE) + HANDLE, each)


def _suits(form: ExponentialForm, platform: Platform, knobs: Knobs) -> Ints:
    """The kernel may write past the end of the output, but no further than under the vendor's tiling."""
    each, guard = knobs["blocks_per_core"], knobs["trim_guard"]
    allowed = _blocks_written(form, cdiv(form.grid, platform.vector_cores), 0)
    return _share_is_sound(form, each) & (guard <= 1) & (_blocks_written(form, each, guard) <= allowed)


def _layouts(form: ExponentialForm, platform: Platform) -> Iterator[Layout]:
    every = range(cdiv(form.grid, platform.vector_cores), form.grid + 1)
    shares = [each for each in every if _share_is_sound(form, each)]
    yield Layout("philox", (Knob("blocks_per_core", shares), Knob("trim_passes", (0, 1)), Knob("trim_guard", (0, 1))))


def _rate(problem: Problem) -> float:
    given = problem.attrs.get("lambd", 1.0)
    try:
        rate: float = struct.unpack("f", struct.pack("<f", given))[0]
    except (struct.error, OverflowError):
        rate = math.nan
    if isinstance(given, bool) or rate == 0 or not math.isfinite(rate):
        raise ProblemError(f"lambd must be a finite float32 other than zero, not {brief(given)}")
    return rate


class _Deployment(Deployment):
    def overrun_elements(self, form: ExponentialForm) -> int:
        return HANDLE * THREADS

    def workspace_bytes(self, form: ExponentialForm, tiling: Tiling | None = None) -> int:
        return int(VENDOR_WORKSPACE_BYTES + 4 * cdiv(form.output_elements, HANDLE * THREADS))


class SimThreadExponential(Operator[ExponentialForm]):
    name = "SimThreadExponential"
    deployment = _Deployment()
    archs = ("c220",)
    dtypes = FLOATS  # in the order of the keys
    input_count = 1
    attrs = ("count", "lambd", "seed", "offset")
    host_function = HostFunction(Path(__file__).with_suffix(".h"), _HOST_LINES, source=_SOURCE)
    kernel = "tiletune.kernels.ops.sim_thread_exponential:SimThreadExponential"
    templates = (Template("philox", (1, 2, 3), STRUCT, _tile, _layouts, suits=_suits),)

    def canonical(self, problem: Problem) -> ExponentialForm:
        count = math.prod(problem.shapes[0])
        if "count" in problem.attrs and whole(problem.attrs["count"], "count") != count:
            raise ProblemError(f"count is {problem.attrs['count']}, but the shape has {count} elements")
        if not 1 <= count <= MAX_COUNT:
            raise ProblemError(f"the tensor must have 1 to {MAX_COUNT} elements, not {count}")
        self.call_fields(problem)  # validates them
        dtype = problem.dtype
        return ExponentialForm.of(dtype, (count,), [Tensor("y", count, dtype, "output")], FLOATS.index(dtype) + 1)

    def call_fields(self, problem: Problem) -> Fields:
        seed, offset = (whole(problem.attrs.get(name, 0), name) % 2**64 for name in ("seed", "offset"))
        return {
            "key0": seed % 2**32,
            "key1": seed >> 32,
            "offset_t_low": offset // LANES % 2**32,
            "offset_t_high": offset // LANES >> 32,
            "state": offset % LANES,
            "lambda": _rate(problem),
        }

    def rule(self, form: ExponentialForm, platform: Platform) -> tuple[str, Knobs]:
        return "philox", {"blocks_per_core": cdiv(form.grid, platform.vector_cores), "trim_passes": 0, "trim_guard": 0}

    def example(self, rng: random.Random, elements: int) -> dict[str, Any]:
        attrs = {"lambd": rng.choice([1.0, 0.5, 3.7]), "seed": rng.getrandbits(63), "offset": rng.getrandbits(40)}
        count = rng.choice([elements, elements, cdiv(elements, THREADS) * THREADS])
        return {"shapes": [[count]], "dtype": rng.choice(self.dtypes), "attrs": attrs}
