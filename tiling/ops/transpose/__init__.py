"""Transpose on the 950. Follows hicann/ops-math@c4193324, conversion/transpose, without the vconv keys."""

import random
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...broadcast import random_shape
from ...dtypes import ELEMENT_BYTES
from ...host import Argument, HostFunction, HostSource
from ...operator import Operator, Tiling
from ...problem import Problem
from . import boxes, gather
from .form import TransposeForm, canonical, checked_perm, read_call
from .rule import rule

_HOST_LINES = """\
const auto* given = context->GetInputTensor(1);
tiletune::Shape perm(shape(0).size());
for (size_t i = 0; i < perm.size(); ++i) {
    perm[i] = given->GetDataType() == ge::DT_INT32 ? given->GetData<int32_t>()[i] : given->GetData<int64_t>()[i];
}
tiletune::Apply(context, tiletune::LookupTranspose(chip, shape(0), perm, ge::GetSizeByDataType(dtype)));"""
_SOURCE = HostSource(
    "conversion/transpose",
    "op_host/**/transpose_tiling_arch35.cpp",
    "TransposeTilingForAscendC",
    {"TransposeTilingData": "move", "GatherTransposeTilingData": "gather"},
)


class Transpose(Operator[TransposeForm]):
    name = "Transpose"
    archs = ("c310",)
    dtypes = tuple(dtype for dtype in ELEMENT_BYTES if dtype not in ("float64", "complex64"))
    input_count = 1
    attrs = ("perm",)
    kernel = "tiletune.kernels.ops.transpose:Transpose"
    templates = (*boxes.TEMPLATES, gather.TEMPLATE)
    list_attrs = ("perm",)
    near_misses = dict.fromkeys(("TransData", "TransposeD", "ConfusionTransposeD", "TransposeBatchMatMul"), "")
    host_function = HostFunction(Path(__file__).with_name("lookup.h"), _HOST_LINES, source=_SOURCE)
    canonical, read_call, rule = staticmethod(canonical), staticmethod(read_call), staticmethod(rule)

    def kernel_inputs(self, problem: Problem, form: TransposeForm) -> list[Argument]:
        perm = checked_perm(problem)
        second = Argument("int64", (len(perm),), struct.pack(f"<{len(perm)}q", *perm))
        return [*super().kernel_inputs(problem, form), second]

    def example(self, rng: random.Random, elements: int) -> dict[str, Any]:
        rank = rng.choice([1, 2, 2, 3, 3, 3, 4, 4, 5, 6, 8])
        moved = rank - 1 if rank > 2 and rng.random() < 0.3 else rank
        perm = [1, 0] if moved == 2 else rng.sample(range(moved), moved)
        return {
            "shapes": [random_shape(rng, elements, rank)],
            "dtype": rng.choice(["int8", "float16", "float32", "int64"]),
            "attrs": {"perm": [*perm, *range(moved, rank)]},
        }

    def unconfirmed(self, form: TransposeForm, tiling: Tiling, rule: Tiling) -> Iterator[str]:
        if tiling.key != gather.KEY or tiling == rule:
            return
        if tiling.knobs.get("rows_order") or tiling.knobs.get("grid_order"):
            yield "the vendor never orders a gather's rows or tiles in this way"
        if rule.key != gather.KEY:
            why = "that it declines" if form.last_axis_moves else "whose last axis stays last"
            yield f"the vendor never runs gather on an input {why}"
        if tiling.fields["ubAxesCnt"] - tiling.fields["inUbInCutPos"] > gather.LEVELS:
            yield "the vendor never gathers from input rows of more than three axes"
