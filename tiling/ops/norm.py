"""What RmsNorm and AddRmsNorm share on the host: rows of x, dealt to cores in runs and never divided among them.

A knob that no layout has, such as `buffer`, carries a choice of the vendor's rule that the search has no use for.
"""

import math
import random
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from reprlib import repr as brief
from typing import Any, TypeVar

from ..deployment import VENDOR_WORKSPACE_BYTES, Deployment
from ..dtypes import ELEMENT_BYTES
from ..errors import ProblemError
from ..operator import Form, Operator, Tiling
from ..platform import BLOCK_BYTES, Platform
from ..problem import Problem, Shape
from ..space import Knob, Knobs, cores, factor
from ..splits import Ints, cdiv, cut, minimum, share, up, where
from ..struct import Fields

BY_ROW, SPLIT, MERGED = 0, 1, 2  # the modes that both operators have; a mode is the last digit of a key
LANES = 64  # float32 elements in a repeat of a vector instruction
GROUP_ROWS = 64  # kernels that work row by row store rstd for this many at a time
MOST_STRIDE = 2040  # merged rows lie an 8-bit count of blocks apart, and a block holds 8 float32
RULE_MERGES_UP_TO = 2000  # elements in a row
_MOST_RANK = 8
_MOST_ELEMENTS = 2**32 - 1  # the kernels' offsets have 32 bits


@dataclass(frozen=True)
class NormForm(Form):
    """`sizes` are the count of rows and their width."""

    dtype: str
    small: bool  # the vendor's rule flags the shape as a small batch, so it has another baseline and another kind

    @property
    def block(self) -> int:
        """The elements in 32 bytes."""
        return BLOCK_BYTES // self.element_bytes

    @property
    def padded(self) -> Ints:
        """A row's length in UB."""
        return up(self.sizes[1], self.block)

    @property
    def rule_buffer(self) -> int:
        """The elements in each buffer of the vendor's rule, which splits any longer row."""
        return 12288 if self.element_bytes == 2 else 10240


F = TypeVar("F", bound=NormForm)


def rows_and_width(x: Shape, gamma: Shape) -> tuple[int, int]:
    if not 1 <= len(x) <= _MOST_RANK or 0 in x:
        raise ProblemError(f"x must have 1 to {_MOST_RANK} axes and no empty one, not {list(x)}")
    if not gamma or x[-len(gamma) :] != gamma:
        raise ProblemError(f"gamma must be shaped like the last axes of x, {list(x)}, not {list(gamma)}")
    if math.prod(x) > _MOST_ELEMENTS:
        raise ProblemError(f"x has {math.prod(x):,} elements; the kernels address up to {_MOST_ELEMENTS:,}")
    return math.prod(x[: -len(gamma)]), math.prod(gamma)


def is_small(x: Shape, gamma: Shape, dtype: str, widest: int) -> bool:
    if ELEMENT_BYTES[dtype] != 2 or len(gamma) != 1 or len(x) not in (2, 3):
        return False
    return bool((x[0] <= 512) & (x[-1] <= widest) & (len(x) == 2 or x[1] <= 8))


def rule_ub_bytes(platform: Platform) -> int:
    return platform.usable_ub_bytes - 1024


def rule_knobs(form: NormForm, platform: Platform, tile_rows: int | None = None) -> Knobs:
    """The rule takes every core that it can. It sizes buffers for `tile_rows`, even if a core has fewer rows."""
    rows, width = form.sizes
    knobs = {"cores": min(rows, platform.vector_cores)}
    if tile_rows:
        knobs |= {"tile_rows": min(tile_rows, cdiv(rows, knobs["cores"])), "buffer_rows": tile_rows}
    if (divisor := int(_float32(width))) != width:
        knobs["divisor"] = divisor
    return knobs


def small_batch_knob(form: NormForm) -> Knobs:
    """The rule flags a small batch in the tiling data even where no kernel reads the flag."""
    return {"small_batch": 1} if form.small else {}


def shared_fields(form: NormForm, knobs: Knobs, tile_rows: Ints, buffer: Ints) -> tuple[Ints, Fields]:
    """The block dim, and the fields that both structs have."""
    rows, width = form.sizes
    split = share(rows, knobs["cores"])
    tiles, last_tiles = cut(split.size, tile_rows), cut(split.last, tile_rows)
    return split.pieces, {
        "num_row": rows,
        "num_col": width,
        "num_col_align": form.padded,
        "block_factor": split.size,
        "last_block_factor": split.last,
        "row_factor": tile_rows,
        "ub_factor": buffer,
        "avg_factor": 1 / knobs.get("divisor", width),
        "row_loop": tiles.pieces,
        "row_tail": tiles.last,
        "last_block_row_loop": last_tiles.pieces,
        "last_block_row_tail": last_tiles.last,
    }


def stride_fields(padded: Ints, lanes: int = LANES, suffix: str = "") -> Fields:
    """A row as whole repeats, the lanes left over, and the blocks from one row to the next."""
    return {
        f"mul_loop{suffix}": padded // lanes,
        f"mul_tail{suffix}": padded % lanes,
        f"dst_rep_stride{suffix}": padded // (lanes // 8) % 256,
    }


def rows_in_a_tile(form: NormForm, knobs: Knobs) -> Ints:
    """No more than a core has."""
    return knobs.get("buffer_rows", minimum(knobs["tile_rows"], cdiv(form.sizes[0], knobs["cores"])))


def cores_knob(form: NormForm, platform: Platform) -> Knob:
    return cores(min(form.sizes[0], platform.vector_cores))


def tile_rows_knob(form: NormForm, room_bytes: Ints, row_bytes: Ints, several: Ints) -> Knob:
    """As many rows as fit, which may be none. `several` says whether the kernel can take more than one."""
    fitting = room_bytes // row_bytes
    return factor("tile_rows", form.sizes[0], where(several, fitting, minimum(fitting, 1)))


def chunk_knob(form: NormForm, most: Ints) -> Knob:
    """The elements of a row that are in UB at a time."""
    return Knob("chunk", range(form.block, most + 1, form.block), form.sizes[1], LANES)


def other_order(form: NormForm) -> str:
    """What adding a row's squares in another order does to normally distributed data."""
    in_y = "up to 5 ulp" if form.dtype == "float32" else "up to 2 ulp on at most 5 elements in 100,000"
    return f"a row is summed in another order: rstd can differ by up to 3 ulp, and y by {in_y}"


def chunk_of(tiling: Tiling) -> int:
    """The elements that a kernel sums at a time."""
    return int(min(tiling.fields["ub_factor"], tiling.fields["num_col"]))


def random_rows(rng: random.Random, elements: int) -> tuple[list[int], list[int]]:
    """The shapes of x and gamma."""
    width = rng.choice([128, 16 * rng.randint(1, 512), rng.randint(1, 300), rng.randint(1, 16000)])
    width = min(width, max(elements, 17))
    rows = max(1, elements // width)
    heads = rng.choice([1, 1, min(rows, 8), min(rows, 12)])
    return [rows // heads, heads, width], [width]


def _float32(number: float) -> float:
    rounded: float = struct.unpack("<f", struct.pack("<f", number))[0]
    return rounded


class NormDeployment(Deployment):
    def workspace_bytes(self, form: Form, tiling: Tiling | None = None) -> int:
        return VENDOR_WORKSPACE_BYTES + 256


class Norm(Operator[F]):
    archs = ("c220",)
    dtypes = ("float16", "float32", "bfloat16")  # in the order of AddRmsNorm's keys
    deployment = NormDeployment()
    timing_groups = ("reductions", "queues")

    def call_fields(self, problem: Problem) -> Fields:
        given: Any = problem.attrs.get("epsilon", 1e-6)
        if isinstance(given, bool) or not isinstance(given, int | float) or not 0 <= given <= 3.4e38:
            raise ProblemError(f"epsilon must be a finite float32 of at least 0, not {brief(given)}")
        return {"epsilon": _float32(given)}

    def unconfirmed(self, form: F, tiling: Tiling, rule: Tiling) -> Iterator[str]:
        if tiling.key != rule.key:
            yield f"key {tiling.key} in place of {rule.key} needs a dynamic-shape binary that holds every key"
