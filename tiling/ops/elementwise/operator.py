"""The host side of a declared elementwise kernel.

Its tiling data is tiletune's own and models a typical kernel: what a user takes from it are the three knobs.
"""

import math
import random
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from ...broadcast import Broadcast, merge_axes, random_shape
from ...digest import digest
from ...dtypes import ELEMENT_BYTES
from ...errors import ProblemError
from ...host import HostFunction
from ...operator import Form, Launch, Operator, Template
from ...platform import ARCHS, BLOCK_BYTES, REGISTER_BYTES, Platform
from ...problem import Problem
from ...space import Knob, Knobs, Layout
from ...splits import cdiv, cut, down, up
from ...struct import Struct

KNOBS = ("cores", "tile_bytes", "buffers")
MAX_INPUTS, MAX_AXES, MAX_BLOCKS, MAX_BUFFERS = 4, 8, 65535, 2
BYTES_PER_CORE = 4096
SHARE_ALIGN_BYTES = 512  # cores start on a cache line
STRUCT = Struct(
    "int64 totalElements blockElements tileElements buffers rank dims[8] "
    + " ".join(f"input{operand}Strides[8]" for operand in range(MAX_INPUTS))
)


@dataclass(frozen=True)
class Declaration:
    name: str
    inputs: int
    dtypes: tuple[str, ...]
    instructions: tuple[str, ...]
    compute_dtype: str | None = None  # narrower inputs are cast to it and back
    temporaries: int = 0  # tiles of the compute dtype
    knobs: tuple[str, ...] = KNOBS
    baseline: Mapping[str, int] = field(default_factory=dict)

    def compute_bytes(self, element_bytes: int) -> int:
        return max(element_bytes, ELEMENT_BYTES[self.compute_dtype] if self.compute_dtype else 0)


@dataclass(frozen=True)
class ElementwiseForm(Form):
    axes: Broadcast


class Elementwise(Operator[ElementwiseForm]):
    archs = ARCHS
    attrs = None  # scalar parameters do not change the instructions
    vendor = False
    most_blocks = MAX_BLOCKS
    host_function = HostFunction(Path(__file__).with_name("lookup.h"))
    kernel = "tiletune.kernels.ops.elementwise:Elementwise"

    def __init__(self, declaration: Declaration) -> None:
        self.declaration = declaration
        self.name, self.dtypes, self.input_count = declaration.name, declaration.dtypes, declaration.inputs

    @cached_property
    def templates(self) -> tuple[Template[ElementwiseForm], ...]:  # type: ignore[override]
        revision = f"1-{digest(asdict(self.declaration))}"
        return (Template("elementwise", (0,), STRUCT, self._tile, self._layouts, revision),)

    def canonical(self, problem: Problem) -> ElementwiseForm:
        axes, size = merge_axes(problem.shapes), ELEMENT_BYTES[problem.dtype]
        if len(axes.output) > MAX_AXES:
            raise ProblemError(f"the shapes merge to {len(axes.output)} axes; at most {MAX_AXES} are modelled")
        counts = tuple(map(math.prod, axes.inputs))
        return ElementwiseForm(f"{size} B {axes.pattern()}", axes.output, size, counts, math.prod(axes.output), axes)

    def _largest_tile_bytes(self, form: Form, platform: Platform, buffers: int) -> int:
        widening = self.declaration.compute_bytes(form.element_bytes) // form.element_bytes
        tiles = (self.input_count + 1) * buffers + self.declaration.temporaries * widening
        return int(down(platform.usable_ub_bytes // tiles, BLOCK_BYTES))

    def rule(self, form: ElementwiseForm, platform: Platform) -> tuple[str, Knobs]:
        """A core per 4 KiB and the largest double-buffered tile, unless the user states a baseline."""
        stated = dict(self.declaration.baseline)
        usual = {
            "cores": min(platform.vector_cores, cdiv(form.output_bytes, BYTES_PER_CORE)),
            "tile_bytes": down(self._largest_tile_bytes(form, platform, stated.get("buffers", 2)), REGISTER_BYTES),
        }
        return "elementwise", self.complete_knobs(form, platform, stated, usual)

    def complete_knobs(self, form: ElementwiseForm, platform: Platform, given: Knobs, rule: Knobs) -> Knobs:
        knobs = rule | given
        if "buffers" not in given:
            fitting = 2 if knobs["tile_bytes"] <= self._largest_tile_bytes(form, platform, 2) else 1
            knobs["buffers"] = self.declaration.baseline.get("buffers", fitting)
        return knobs

    def _tile(self, form: ElementwiseForm, platform: Platform, knobs: Knobs) -> Launch:
        even = cdiv(form.output_elements, knobs["cores"])
        split = cut(form.output_elements, up(even, SHARE_ALIGN_BYTES // form.element_bytes))
        fields = {
            "totalElements": form.output_elements,
            "blockElements": split.size,
            "tileElements": knobs["tile_bytes"] // form.element_bytes,
            "buffers": knobs["buffers"],
            "rank": len(form.sizes),
            "dims": form.sizes,
            **{f"input{operand}Strides": form.axes.strides(operand) for operand in range(self.input_count)},
        }
        return Launch(0, split.pieces, fields)

    def _layouts(self, form: ElementwiseForm, platform: Platform) -> Iterator[Layout]:
        rule, chip, free = self.rule(form, platform)[1], platform.vector_cores, self.declaration.knobs
        blocks = [*range(1, chip + 1), 2 * chip, 4 * chip] if "cores" in free else [rule["cores"]]
        for buffers in range(1, MAX_BUFFERS + 1) if "buffers" in free else [rule["buffers"]]:
            most = min(self._largest_tile_bytes(form, platform, buffers), up(form.output_bytes, BLOCK_BYTES))
            sizes = range(BLOCK_BYTES, most + 1, BLOCK_BYTES) if "tile_bytes" in free else [rule["tile_bytes"]]
            knobs = Knob("tile_bytes", sizes, form.output_bytes, REGISTER_BYTES), Knob("cores", blocks)
            yield Layout("elementwise", knobs, {"buffers": buffers})

    def example(self, rng: random.Random, elements: int) -> dict[str, Any]:
        shape = random_shape(rng, elements, rng.randint(1, 3))
        others = [[rng.choice([size, size, 1]) for size in shape] for _ in range(self.input_count - 1)]
        return {"shapes": [shape, *others], "dtype": rng.choice(self.dtypes)}

    def workspace_bytes(self, form: ElementwiseForm) -> int:
        return 0
