"""The host side of a declared elementwise kernel."""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ...broadcast import Broadcast, merge_axes, random_shape
from ...dtypes import ELEMENT_BYTES
from ...errors import ProblemError
from ...host import HostFunction
from ...operator import Launch, Template
from ...platform import BLOCK_BYTES, REGISTER_BYTES, Platform
from ...problem import Problem
from ...space import Knob, Knobs, Layout
from ...splits import cdiv, cut, down, minimum, up, where
from ...struct import Struct
from .base import Declared, DeclaredForm
from .declaration import MAX_BUFFERS, MAX_OPERANDS
from .plan import Extent, lacks_bfloat16_arithmetic

MAX_AXES = 8
BYTES_PER_CORE = 4096
SHARE_ALIGN_BYTES = 512  # cores start on a cache line
STRUCT = Struct(
    "int64 totalElements blockElements tileElements buffers rank dims[8] "
    + " ".join(f"input{operand}Strides[8]" for operand in range(MAX_OPERANDS))
)


@dataclass(frozen=True)
class ElementwiseForm(DeclaredForm):
    axes: Broadcast

    @property
    def tile_step_bytes(self) -> int:
        """`tile_bytes` counts the problem's dtype, and must give every operand whole blocks."""
        narrowest = min(ELEMENT_BYTES[tensor.dtype] for tensor in self.tensors)
        return BLOCK_BYTES * max(1, ELEMENT_BYTES[self.dtype] // narrowest)


class Elementwise(Declared[ElementwiseForm]):
    kernel = "tiletune.kernels.ops.declared.elementwise:Elementwise"
    host_function = HostFunction(Path(__file__).with_suffix(".h"))

    @cached_property
    def templates(self) -> tuple[Template[ElementwiseForm], ...]:  # type: ignore[override]
        revision = f"1-{self.declaration.digest}"
        return (Template("elementwise", (0,), STRUCT, self._tile, self._layouts, revision, complete=self._complete),)

    def canonical(self, problem: Problem) -> ElementwiseForm:
        axes, dtypes = merge_axes(problem.shapes), self.declaration.operand_dtypes(problem)
        if len(axes.output) > MAX_AXES:
            raise ProblemError(f"the shapes merge to {len(axes.output)} axes; at most {MAX_AXES} are modelled")
        counts = map(math.prod, (*axes.inputs, *[axes.output] * len(self.declaration.output_dtypes)))
        # Dtypes of one size share their records, unless they need different casts.
        shared = set(dtypes) == {problem.dtype} and not lacks_bfloat16_arithmetic(self.declaration, problem.dtype)
        of_dtypes = f"{ELEMENT_BYTES[problem.dtype]} B" if shared else self._dtype_kind(problem.dtype, dtypes)
        kind, tensors = f"{of_dtypes} {axes.pattern()}", self._tensors(dtypes, [*counts])
        extents = tuple(_extent(pattern, axes.pattern()) for pattern in axes.pattern().split(","))
        return ElementwiseForm.of(kind, axes.output, tensors, problem.dtype, extents, axes)

    def queue_count(self, form: ElementwiseForm) -> int:
        """The vendor's generated kernels have no queues, but those that broadcast start as slowly as one with three."""
        if self.author == "user":
            return super().queue_count(form)
        return 3 if "spread" in form.extents else 0

    def _largest_tile_bytes(self, form: ElementwiseForm, platform: Platform, buffers: int) -> int:
        plan, operand_bytes = self.plan(form, platform.arch), sum(ELEMENT_BYTES[each.dtype] for each in form.tensors)
        elements = platform.usable_ub_bytes // (operand_bytes * buffers + plan.temporaries * plan.compute_bytes)
        return int(down(elements * ELEMENT_BYTES[form.dtype], form.tile_step_bytes))

    def rule(self, form: ElementwiseForm, platform: Platform) -> tuple[str, Knobs]:
        """A core per 4 KiB of the widest operand and the largest double-buffered tile, unless the user states more."""
        stated, widest = dict(self.declaration.baseline), max(ELEMENT_BYTES[each.dtype] for each in form.tensors)
        usual = {
            "cores": minimum(platform.vector_cores, cdiv(form.output_elements * widest, BYTES_PER_CORE)),
            "tile_bytes": down(self._largest_tile_bytes(form, platform, stated.get("buffers", 2)), REGISTER_BYTES),
        }
        return "elementwise", self._complete(form, platform, stated, usual)

    def _complete(self, form: ElementwiseForm, platform: Platform, given: Knobs, rule: Knobs) -> Knobs:
        knobs = rule | given
        if "buffers" not in given:
            fitting = 2 if knobs["tile_bytes"] <= self._largest_tile_bytes(form, platform, 2) else 1
            knobs["buffers"] = self.declaration.baseline.get("buffers", fitting)
        return knobs

    def _tile(self, form: ElementwiseForm, platform: Platform, knobs: Knobs) -> Launch:
        even, size = cdiv(form.output_elements, knobs["cores"]), ELEMENT_BYTES[form.dtype]
        aligned, tile = up(even, SHARE_ALIGN_BYTES // size), knobs["tile_bytes"] // size
        # A share that fits one tile is not rounded up into a second.
        split = cut(form.output_elements, where(even <= tile, minimum(aligned, tile), aligned))
        fields = {
            "totalElements": form.output_elements,
            "blockElements": split.size,
            "tileElements": tile,
            "buffers": knobs["buffers"],
            "rank": len(form.sizes),
            "dims": form.sizes,
            **{f"input{operand}Strides": form.axes.strides(operand) for operand in range(self.input_count)},
        }
        return Launch(0, split.pieces, fields)

    def _layouts(self, form: ElementwiseForm, platform: Platform) -> Iterator[Layout]:
        rule, free, step = self.rule(form, platform)[1], self.declaration.free_knobs, form.tile_step_bytes
        whole = form.output_elements * ELEMENT_BYTES[form.dtype]
        for buffers in range(1, MAX_BUFFERS + 1) if "buffers" in free else [rule["buffers"]]:
            most = min(self._largest_tile_bytes(form, platform, buffers), up(whole, step))
            sizes = range(step, most + 1, step) if "tile_bytes" in free else [rule["tile_bytes"]]
            knobs = Knob("tile_bytes", sizes, whole, REGISTER_BYTES), Knob("cores", self._core_counts(platform, rule))
            yield Layout("elementwise", knobs, {"buffers": buffers})

    def example(self, rng: random.Random, elements: int) -> dict[str, Any]:
        shape = random_shape(rng, elements, rng.randint(1, 3))
        others = [[rng.choice([size, size, 1]) for size in shape] for _ in range(self.input_count - 1)]
        return {"shapes": [shape, *others], **self._example_dtypes(rng)}


def _extent(pattern: str, every: str) -> Extent:
    """An input's part of `Broadcast.pattern`, and the whole of that."""
    return "tile" if "1" not in pattern or "x" not in every else "spread" if "x" in pattern else "scalar"
