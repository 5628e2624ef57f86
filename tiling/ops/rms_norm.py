"""RmsNorm on the 910B and 910_93: each row of x over the root of its mean square, times gamma.

Follows hicann/ops-nn@e5c3fa93, norm/rms_norm. The key is the mode, as each pair of dtypes has its own binary.
"""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from reprlib import repr as brief
from typing import Any

from ..call import Call
from ..dtypes import ELEMENT_BYTES, dtype_name
from ..errors import ProblemError
from ..host import Argument, HostFunction, HostSource
from ..operator import Launch, Template, Tensor, Tiling
from ..platform import Platform
from ..problem import Problem
from ..space import Knobs, Layout
from ..splits import Ints, cdiv, down, minimum, up
from ..struct import Struct
from . import norm
from .norm import BY_ROW, GROUP_ROWS, MERGED, SPLIT

LEAN = 3  # row by row with one buffer fewer, for 16-bit x and a float32 gamma

STRUCT = Struct("""uint64 num_row num_col num_col_align block_factor
    uint32 row_factor ub_factor reduce_mask left_num last_reduce_mask last_left_num rstd_size ub_loop
    col_buffer_length multi_n_num is_nddma float32 epsilon avg_factor uint8 is_gemma
    uint64 last_block_factor row_loop last_block_row_loop row_tail last_block_row_tail
    uint32 mul_loop mul_tail uint8 dst_rep_stride is_performance normal_flag""")
_HOST_LINES = """\
const auto gamma_dtype = context->GetInputDesc(1)->GetDataType();
tiletune::Apply(context, tiletune::LookupRmsNorm(
    chip, shape(0), shape(1), tiletune::DtypeName(dtype), tiletune::DtypeName(gamma_dtype),
    *context->GetAttrs()->GetAttrPointer<float>(0)));"""
_SOURCE = HostSource("norm/rms_norm", "op_host/rms_norm_tiling.cpp", "Tiling4RmsNorm", {"RMSNormTilingData": "by_row"})


@dataclass(frozen=True)
class RmsNormForm(norm.NormForm):
    mixed: bool  # x has 16 bits and gamma 32

    @property
    def ub_bytes_per_element(self) -> int:
        """Of the buffers of modes 0 and 1 together."""
        return 14 if self.element_bytes == 2 and not self.mixed else 16


def _launch(mode: int, form: RmsNormForm, knobs: Knobs, tile_rows: Ints, buffer: Ints) -> Launch:
    blocks, fields = norm.shared_fields(form, knobs, tile_rows, buffer)
    flags = {"is_nddma": 1, "is_performance": knobs.get("strided", knobs.get("small_batch", 0))}
    return Launch(mode, blocks, fields | norm.stride_fields(form.padded) | flags)


def _tile_rows(mode: int, form: RmsNormForm, platform: Platform, knobs: Knobs) -> Launch:
    return _launch(mode, form, knobs, GROUP_ROWS, knobs.get("buffer", form.padded))


def _tile_split(form: RmsNormForm, platform: Platform, knobs: Knobs) -> Launch:
    return _launch(SPLIT, form, knobs, GROUP_ROWS, knobs["chunk"])


def _tile_merged(form: RmsNormForm, platform: Platform, knobs: Knobs) -> Launch:
    rows = norm.rows_in_a_tile(form, knobs)
    return _launch(MERGED, form, knobs, rows, rows * form.padded)


def _row_layouts(form: RmsNormForm, platform: Platform) -> Iterator[Layout]:
    if form.ub_bytes_per_element * form.padded + 512 <= platform.usable_ub_bytes:
        yield Layout("by_row", (norm.cores_knob(form, platform),))


def _lean_layouts(form: RmsNormForm, platform: Platform) -> Iterator[Layout]:
    if form.mixed and 14 * form.padded + 512 <= platform.usable_ub_bytes:
        yield Layout("lean", (norm.cores_knob(form, platform),))


def _split_layouts(form: RmsNormForm, platform: Platform) -> Iterator[Layout]:
    most = minimum(form.padded, (platform.usable_ub_bytes - 2560) // form.ub_bytes_per_element)
    yield Layout("split", (norm.chunk_knob(form, most), norm.cores_knob(form, platform)))


def _merged_layouts(form: RmsNormForm, platform: Platform) -> Iterator[Layout]:
    several = form.padded <= norm.MOST_STRIDE
    rows = norm.tile_rows_knob(form, platform.usable_ub_bytes, 16 * form.padded + 260, several)
    for strided in (0, 1) if form.element_bytes == 2 else (0,):
        yield Layout("merged", (rows, norm.cores_knob(form, platform)), {"strided": strided})


def _rule_chunk(form: RmsNormForm) -> int:
    """Even chunks, made shorter for as long as the last would have under 16 elements."""
    width = form.sizes[1]
    chunk: int = up(cdiv(width, cdiv(width, form.rule_buffer)), 16)
    while 0 < width % chunk < 16:
        chunk -= 16
    return chunk


class RmsNorm(norm.Norm[RmsNormForm]):
    name = "RmsNorm"
    input_count = 2
    attrs = ("epsilon", "gamma_dtype")
    near_misses = dict.fromkeys(("GemmaRmsNorm", "RmsNormQuant", "RmsNormGrad"), "")
    host_function = HostFunction(Path(__file__).with_suffix(".h"), _HOST_LINES, ("RmsNorm",), source=_SOURCE)
    kernel = "tiletune.kernels.ops.rms_norm:RmsNorm"
    templates = (
        Template("by_row", (BY_ROW,), STRUCT, partial(_tile_rows, BY_ROW), _row_layouts),
        Template("split", (SPLIT,), STRUCT, _tile_split, _split_layouts),
        Template("merged", (MERGED,), STRUCT, _tile_merged, _merged_layouts),
        Template("lean", (LEAN,), STRUCT, partial(_tile_rows, LEAN), _lean_layouts),
    )

    def canonical(self, problem: Problem) -> RmsNormForm:
        (x, gamma), dtype = problem.shapes, problem.dtype
        rows, width = norm.rows_and_width(x, gamma)
        self.call_fields(problem)  # validates epsilon
        gamma_dtype = dtype_name(str(problem.attrs.get("gamma_dtype", dtype)))
        if gamma_dtype not in (dtype, "float32"):
            raise ProblemError(f"gamma_dtype must be the dtype of x or float32, not {brief(gamma_dtype)}")
        mixed = gamma_dtype != dtype
        small = not mixed and norm.is_small(x, gamma, dtype, 5120)
        kind = dtype + (", float32 gamma" if mixed else "") + (", small batch" if small else "")
        tensors = (
            Tensor("x", rows * width, dtype),
            Tensor("gamma", width, gamma_dtype),
            Tensor("y", rows * width, dtype, "output"),
            Tensor("rstd", rows, "float32", "output"),
        )
        return RmsNormForm.of(kind, (rows, width), tensors, dtype, small, mixed)

    def rule(self, form: RmsNormForm, platform: Platform) -> tuple[str, Knobs]:
        room, padded = norm.rule_ub_bytes(platform), form.padded
        if padded <= norm.RULE_MERGES_UP_TO:
            tile_rows = room // (16 * padded + (288 if form.mixed else 260))
            return "merged", norm.rule_knobs(form, platform, tile_rows) | {"strided": int(form.small)}
        knobs = norm.rule_knobs(form, platform)
        if form.mixed:
            if 14 * padded + 512 < room:
                return "by_row" if 16 * padded + 512 < room else "lean", knobs
            return "split", knobs | {"chunk": down((room - 2560) // 16, 16)}
        if padded <= form.rule_buffer:
            return "by_row", knobs | {"buffer": form.rule_buffer} | norm.small_batch_knob(form)
        return "split", knobs | {"chunk": _rule_chunk(form)}

    def example(self, rng: random.Random, elements: int) -> dict[str, Any]:
        dtype, attrs = rng.choice(self.dtypes), dict[str, Any](epsilon=rng.choice([0, 1e-6, 0.5]))
        if ELEMENT_BYTES[dtype] == 2 and rng.random() < 0.3:
            attrs["gamma_dtype"] = "float32"
        return {"shapes": norm.random_rows(rng, elements), "dtype": dtype, "attrs": attrs}

    def read_call(self, call: Call) -> Call:
        """x and gamma may differ in dtype."""
        if len(call.dtypes) != 2 or call.dtypes[0] == call.dtypes[1]:
            return call
        return call._replace(attrs=call.attrs | {"gamma_dtype": call.dtypes[1]}, dtypes=call.dtypes[:1])

    def kernel_inputs(self, problem: Problem, form: RmsNormForm) -> list[Argument]:
        return [Argument(tensor.dtype, shape) for tensor, shape in zip(form.tensors, problem.shapes)]

    def bit_change(self, form: RmsNormForm, tiling: Tiling, rule: Tiling) -> str | None:
        ours, theirs = (
            (BY_ROW if each.key == LEAN else each.key, norm.chunk_of(each), each.fields["avg_factor"])
            for each in (tiling, rule)
        )
        return None if ours == theirs else norm.other_order(form)
