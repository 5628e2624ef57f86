"""AddRmsNorm and InplaceAddRmsNorm on the 910B and 910_93: the sum of x1 and x2, and its RmsNorm.

Follows hicann/ops-nn@e5c3fa93, norm/add_rms_norm. A key adds up a mode, a dtype and a set of outputs.
"""

import math
import random
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from reprlib import repr as brief
from types import MappingProxyType
from typing import Any

from ..call import Call
from ..errors import ProblemError
from ..host import HostFunction, HostSource
from ..operator import Launch, Template, Tensor, Tiling
from ..platform import Platform
from ..problem import Problem
from ..space import Knob, Knobs, Layout, factor
from ..splits import Ints, cdiv, minimum, up
from ..struct import Struct
from . import norm
from .norm import BY_ROW, GROUP_ROWS, MERGED, SPLIT

ONE_ROW, MULTI_ROW = 3, 4  # modes
ONE_ROW_BYTES = 195584  # the single buffer of mode 3
_DTYPE_KEYS = {"float16": 10, "float32": 20, "bfloat16": 30}
_OUTPUT_KEYS = {"all": 0, "y_x": 100, "y": 1000}
_OUTPUTS = {"all": ("y", "rstd", "x"), "y_x": ("y", "x"), "y": ("y",)}

STRUCT = Struct("""uint32 num_row num_col block_factor row_factor ub_factor float32 epsilon avg_factor
    uint32 num_col_align last_block_factor row_loop last_block_row_loop row_tail last_block_row_tail
    mul_loop_fp32 mul_tail_fp32 dst_rep_stride_fp32 mul_loop_fp16 mul_tail_fp16 dst_rep_stride_fp16 is_performance""")
_HOST_LINES = """\
const uint64_t vendor_key = context->GetTilingKey();  // its hundreds tell which outputs the caller left out
tiletune::Apply(context, tiletune::LookupAddRmsNorm(
    chip, context->GetNodeType(), shape(0), shape(1), shape(2), tiletune::DtypeName(dtype),
    *context->GetAttrs()->GetAttrPointer<float>(0), vendor_key >= 1000 ? "y" : vendor_key >= 100 ? "y_x" : "all"));"""
_SOURCE = HostSource(
    "norm/add_rms_norm", "op_host/add_rms_norm_tiling.cpp", "Tiling4AddRmsNorm", {"AddRMSNormTilingData": "by_row"}
)


@dataclass(frozen=True)
class AddRmsNormForm(norm.NormForm):
    outputs: str

    def key(self, mode: int) -> int:
        return mode + _DTYPE_KEYS[self.dtype] + _OUTPUT_KEYS[self.outputs]

    def by_width(self, sixteen_bit: int, float32: int) -> int:
        return sixteen_bit if self.element_bytes == 2 else float32

    @property
    def merged_row_bytes(self) -> Ints:
        """The UB that each row of a tile takes in mode 2."""
        return self.by_width(18, 24) * self.padded + 260

    def multi_row_bytes(self, ub_bytes: int) -> tuple[Ints, Ints]:
        """The UB that mode 4 has for rows, and what each takes."""
        return ub_bytes - 256 - 2 * self.padded, 16 * self.padded + 64


def _launch(mode: int, form: AddRmsNormForm, knobs: Knobs, tile_rows: Ints, buffer: Ints) -> Launch:
    blocks, fields = norm.shared_fields(form, knobs, tile_rows, buffer)
    if mode == MERGED:
        fields |= norm.stride_fields(form.padded, 64, "_fp32") | norm.stride_fields(form.padded, 128, "_fp16")
        fields["is_performance"] = knobs.get("small_batch", 0)
    return Launch(form.key(mode), blocks, fields)


def _tile_rows(mode: int, form: AddRmsNormForm, platform: Platform, knobs: Knobs) -> Launch:
    return _launch(mode, form, knobs, GROUP_ROWS, knobs.get("buffer", form.padded))


def _tile_split(form: AddRmsNormForm, platform: Platform, knobs: Knobs) -> Launch:
    return _launch(SPLIT, form, knobs, knobs["group_rows"], knobs["chunk"])


def _tile_together(mode: int, form: AddRmsNormForm, platform: Platform, knobs: Knobs) -> Launch:
    rows = norm.rows_in_a_tile(form, knobs)
    return _launch(mode, form, knobs, rows, rows * form.padded)


def _row_layouts(form: AddRmsNormForm, platform: Platform) -> Iterator[Layout]:
    if form.by_width(14, 16) * form.padded + 512 <= platform.usable_ub_bytes:
        yield Layout("by_row", (norm.cores_knob(form, platform),))


def _split_layouts(form: AddRmsNormForm, platform: Platform) -> Iterator[Layout]:
    most = minimum(form.sizes[1] - 1, (platform.usable_ub_bytes - 2560) // form.by_width(16, 20))
    group = factor("group_rows", form.sizes[0], GROUP_ROWS)
    yield Layout("split", (norm.chunk_knob(form, most), group, norm.cores_knob(form, platform)))


def _merged_layouts(form: AddRmsNormForm, platform: Platform) -> Iterator[Layout]:
    several = form.padded <= norm.MOST_STRIDE
    rows = norm.tile_rows_knob(form, platform.usable_ub_bytes, form.merged_row_bytes, several)
    yield Layout("merged", (rows, norm.cores_knob(form, platform)))


def _one_row_suits(form: AddRmsNormForm, platform: Platform, knobs: Knobs) -> Ints:
    return knobs["cores"] >= form.sizes[0]


def _one_row_layouts(form: AddRmsNormForm, platform: Platform) -> Iterator[Layout]:
    rows = form.sizes[0]
    if (rows <= platform.vector_cores) & (12 * form.padded + 256 <= ONE_ROW_BYTES):
        yield Layout("one_row", (Knob("cores", range(rows, rows + 1)),))


def _multi_row_layouts(dtypes: tuple[str, ...], form: AddRmsNormForm, platform: Platform) -> Iterator[Layout]:
    if form.dtype in dtypes:
        several = form.padded == form.sizes[1]
        rows = norm.tile_rows_knob(form, *form.multi_row_bytes(platform.usable_ub_bytes), several)
        yield Layout("multi_row", (rows, norm.cores_knob(form, platform)))


def _templates(outputs: tuple[str, ...], multi_row_dtypes: tuple[str, ...]) -> tuple[Template[AddRmsNormForm], ...]:
    def keys(mode: int, dtypes: tuple[str, ...] = tuple(_DTYPE_KEYS)) -> tuple[int, ...]:
        pairs = ((dtype, each) for each in outputs for dtype in dtypes if each == "all" or dtype != "float32")
        return tuple(mode + _DTYPE_KEYS[dtype] + _OUTPUT_KEYS[each] for dtype, each in pairs)

    multi_row = partial(_tile_together, MULTI_ROW), partial(_multi_row_layouts, multi_row_dtypes)
    return (
        Template("by_row", keys(BY_ROW), STRUCT, partial(_tile_rows, BY_ROW), _row_layouts),
        Template("split", keys(SPLIT), STRUCT, _tile_split, _split_layouts),
        Template("merged", keys(MERGED), STRUCT, partial(_tile_together, MERGED), _merged_layouts),
        Template(
            "one_row",
            keys(ONE_ROW),
            STRUCT,
            partial(_tile_rows, ONE_ROW),
            _one_row_layouts,
            queue_count=0,
            suits=_one_row_suits,
        ),
        Template("multi_row", keys(MULTI_ROW, multi_row_dtypes), STRUCT, *multi_row),
    )


def _rounds_the_sum(form: AddRmsNormForm, mode: int) -> tuple[bool, bool]:
    """Whether rstd, and whether y, is computed from x as it is stored. If not, from the sum in float32."""
    return (mode not in (BY_ROW, SPLIT), mode != BY_ROW) if form.dtype == "bfloat16" else (True, True)


class _Deployment(norm.NormDeployment):
    def output_names(self, form: AddRmsNormForm) -> list[str]:
        return list(_OUTPUTS["all"])

    def launch_workspace_bytes(self, form: AddRmsNormForm, tiling: Tiling) -> int:
        """Without the output x, the kernel of ops-nn 9.0.0 keeps the sum in its workspace, in float32."""
        sum_bytes = 4 * form.output_elements if form.outputs == "y" else 0
        return self.workspace_bytes(form, tiling) + sum_bytes


class AddRmsNorm(norm.Norm[AddRmsNormForm]):
    name = "AddRmsNorm"
    deployment = _Deployment()
    input_count = 3
    attrs: tuple[str, ...] = ("epsilon", "outputs")
    near_misses: Mapping[str, str] = {
        "AddRmsNormBias": "it is vllm-ascend's own kernel, which tiletune does not model",
        **dict.fromkeys(("AddRmsNormCast", "AddRmsNormQuant", "AddRmsNormDynamicQuant"), ""),
    }
    host_function = HostFunction(
        Path(__file__).with_suffix(".h"), _HOST_LINES, ("AddRmsNorm", "InplaceAddRmsNorm"), source=_SOURCE
    )
    kernel = "tiletune.kernels.ops.add_rms_norm:AddRmsNorm"
    templates = _templates(tuple(_OUTPUTS), ("float16", "bfloat16"))

    def canonical(self, problem: Problem) -> AddRmsNormForm:
        (x, other, gamma), dtype = problem.shapes, problem.dtype
        outputs = problem.attrs.get("outputs", "all")
        if outputs not in tuple(_OUTPUTS):
            raise ProblemError(f"outputs must be all, y_x or y, not {brief(outputs)}")
        if other != x:
            raise ProblemError(f"x2 must be shaped like x1, {list(x)}, not {list(other)}")
        rows, width = norm.rows_and_width(x, gamma if outputs == "all" else x[-1:])
        if outputs != "all" and dtype == "float32":
            raise ProblemError("rstd can be left out only in float16 and bfloat16")
        if outputs != "all" and (gamma != (1, width) or len(x) < 2):
            raise ProblemError(f"without rstd, x1 needs two axes or more and gamma must be [1, {width}]")
        self.call_fields(problem)  # validates epsilon
        elements = math.prod(x)
        tensors = [Tensor("x1", elements, dtype), Tensor("x2", elements, dtype), Tensor("gamma", width, dtype)]
        for name in _OUTPUTS[outputs]:
            tensors.append(Tensor(name, *((rows, "float32") if name == "rstd" else (elements, dtype)), "output"))
        small = norm.is_small(x, gamma, dtype, norm.RULE_MERGES_UP_TO)  # only mode 2 has the flag
        kind = dtype + ("" if outputs == "all" else f", outputs {outputs}") + (", small batch" if small else "")
        return AddRmsNormForm.of(kind, (rows, width), tensors, dtype, small, outputs)

    def rule(self, form: AddRmsNormForm, platform: Platform) -> tuple[str, Knobs]:
        (rows, width), room, knobs = form.sizes, norm.rule_ub_bytes(platform), norm.rule_knobs(form, platform)
        if width > form.rule_buffer:
            chunks = cdiv(width, form.by_width(12096, 9696))
            return "split", knobs | {"chunk": up(cdiv(width, chunks), form.block), "group_rows": GROUP_ROWS}
        if rows <= platform.vector_cores:
            return "one_row", knobs | {"buffer": form.rule_buffer}
        if form.padded <= norm.RULE_MERGES_UP_TO:
            knobs = norm.rule_knobs(form, platform, room // form.merged_row_bytes)
            return "merged", knobs | norm.small_batch_knob(form)
        for_rows, row_bytes = form.multi_row_bytes(room)
        if form.dtype == "float16" and width == form.padded and for_rows >= row_bytes:
            return "multi_row", norm.rule_knobs(form, platform, for_rows // row_bytes)
        return "by_row", knobs | {"buffer": form.rule_buffer}

    def example(self, rng: random.Random, elements: int) -> dict[str, Any]:
        dtype, attrs = rng.choice(self.dtypes), dict[str, Any](epsilon=rng.choice([0, 1e-6, 0.5]))
        x, gamma = norm.random_rows(rng, elements)
        if dtype != "float32" and "outputs" in self.attrs:
            attrs["outputs"] = rng.choice(tuple(_OUTPUTS))
            gamma = gamma if attrs["outputs"] == "all" else [1, *gamma]
        return {"shapes": [x, x, gamma], "dtype": dtype, "attrs": attrs}

    def read_call(self, call: Call) -> Call:
        """A caller leaves out rstd, or rstd and x, by passing empty tensors."""
        given = sum(1 for shape in call.outputs if shape and 0 not in shape)
        outputs = next((name for name, kept in _OUTPUTS.items() if len(kept) == given), "all")
        return call if outputs == "all" else call._replace(attrs={"outputs": outputs} | call.attrs)

    def unconfirmed(self, form: AddRmsNormForm, tiling: Tiling, rule: Tiling) -> Iterator[str]:
        yield from super().unconfirmed(form, tiling, rule)
        if form.dtype == "bfloat16" and tiling.key % 10 == MULTI_ROW:
            yield f"the vendor's rule never picks key {tiling.key}, and kernels from before December 2025 lack it"

    def bit_change(self, form: AddRmsNormForm, tiling: Tiling, rule: Tiling) -> str | None:
        modes = tiling.key % 10, rule.key % 10
        for_rstd, for_y = (ours != theirs for ours, theirs in zip(*(_rounds_the_sum(form, mode) for mode in modes)))
        if for_rstd or for_y:
            rstd = "about 2e-4 of its value (more on rows under 4,096 elements)" if for_rstd else "up to 2 ulp"
            return (
                f"x1 + x2 is rounded to bfloat16 at another point: rstd can differ by {rstd}, "
                f"and y by up to 2 ulp on {'about 18%' if for_y else 'up to 4%'} of its elements"
            )
        ours, theirs = ((mode == SPLIT, norm.chunk_of(each)) for mode, each in zip(modes, (tiling, rule)))
        return None if ours == theirs else norm.other_order(form)


class InplaceAddRmsNorm(AddRmsNorm):
    """Writes y and x over its inputs. It shares AddRmsNorm's host function, but its kernel has no key 34."""

    name = "InplaceAddRmsNorm"
    attrs = ("epsilon",)
    near_misses = MappingProxyType({})
    templates = _templates(("all",), ("float16",))
