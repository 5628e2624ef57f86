"""The host side of a declared kernel that reduces along rows. A row is the last axis."""

import math
import random
from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from ...dtypes import ELEMENT_BYTES
from ...errors import ProblemError
from ...host import HostFunction
from ...operator import Launch, Template, Tiling
from ...platform import BLOCK_BYTES, REGISTER_BYTES, Platform
from ...problem import Problem, Shape
from ...space import Knob, Knobs, Layout, factor
from ...splits import Ints, cdiv, down, maximum, minimum, share, up
from ...struct import Struct
from .base import Declared, DeclaredForm
from .declaration import MAX_BUFFERS
from .plan import Extent, FormulaPlan, is_wide, make_plan

WHOLE, CUT = "whole rows", "cut rows"
KEYS = {WHOLE: 0, CUT: 1}
MAX_COLUMNS = 2**23  # replay sums a row of zeros and ones exactly in float32
ROW_VALUE_BYTES = 4
STRUCT = Struct("int64 totalRows totalColumns blockRows tileRows tileColumns buffers")
_ORDERED = ("row_sum", "row_mean")


def row_step(form: DeclaredForm, plan: FormulaPlan) -> int:
    """In UB, a row is padded to a multiple of this many elements, so that it is whole blocks in every operand."""
    return BLOCK_BYTES // min(ELEMENT_BYTES[each.dtype] for each in form.tensors if is_wide(plan.extents[each.name]))


def scratch_bytes(plan: FormulaPlan, rows: Ints, pitch: Ints) -> Ints:
    """The temporary tiles, the values of each row, and a block for each row to spread one of them over."""
    values = sum(not is_wide(plan.extents[each.result]) for each in plan.operations)
    by_row = values * up(rows * ROW_VALUE_BYTES, BLOCK_BYTES) + up(rows, 8) * BLOCK_BYTES
    return plan.temporaries * rows * pitch * plan.compute_bytes + by_row


class RowReduction(Declared[DeclaredForm]):
    kernel = "tiletune.kernels.ops.declared.rows:RowReduction"
    host_function = HostFunction(Path(__file__).with_suffix(".h"))
    timing_groups = ("reductions", "queues")

    @cached_property
    def templates(self) -> tuple[Template[DeclaredForm], ...]:  # type: ignore[override]
        common: dict[str, Any] = {"revision": f"1-{self.declaration.digest}", "complete": self._complete}
        return tuple(
            Template(name, (key,), STRUCT, partial(self._tile, key), layouts, **common)
            for (name, key), layouts in zip(KEYS.items(), (self._whole_layouts, self._cut_layouts))
        )

    def canonical(self, problem: Problem) -> DeclaredForm:
        full, dtypes = problem.shapes[0], self.declaration.operand_dtypes(problem)
        if not full or 0 in full or full[-1] > MAX_COLUMNS:
            raise ProblemError(f"the first input must have rows of 1 to {MAX_COLUMNS:,} elements, and is {list(full)}")
        rows, columns = math.prod(full[:-1]), full[-1]
        extents = tuple(
            _extent(name, shape, full) for name, shape in zip(self.declaration.input_dtypes, problem.shapes)
        )
        plan = make_plan(self.declaration, problem.dtype, dtypes, extents, self.archs[0])
        counts = {"tile": rows * columns, "column": columns, "row": rows, "scalar": 1}
        if odd := [name for name in plan.outputs if plan.extents[name] not in ("tile", "row")]:
            raise ProblemError(f"with these shapes the output {odd[0]} is the same for every row")
        tensors = self._tensors(dtypes, [counts[plan.extents[name]] for name in (*plan.inputs, *plan.outputs)])
        kind = f"{self._dtype_kind(problem.dtype, dtypes)} {','.join(extents)}"
        return DeclaredForm.of(kind, (rows, columns), tensors, problem.dtype, extents)

    def _bytes(self, form: DeclaredForm, arch: str, buffers: int, is_cut: bool) -> tuple[int, int, int]:
        """UB for each element of a tile, for each column, and for each row."""
        plan, by_extent = self.plan(form, arch), dict.fromkeys(("tile", "column", "row", "scalar"), 0)
        for tensor in form.tensors:
            by_extent[plan.extents[tensor.name]] += ELEMENT_BYTES[tensor.dtype]
        element = by_extent["tile"] * buffers + plan.temporaries * plan.compute_bytes
        row = by_extent["row"] * buffers + scratch_bytes(plan, 8, 0) // 8
        return element, by_extent["column"] * (buffers if is_cut else 1), row

    def _room(self, form: DeclaredForm, platform: Platform) -> int:
        """UB, less what rounding the small buffers up can take."""
        padding = scratch_bytes(self.plan(form, platform.arch), 8, 0) + len(form.tensors) * MAX_BUFFERS * BLOCK_BYTES
        return int(platform.usable_ub_bytes - padding)

    def _most_rows(self, form: DeclaredForm, platform: Platform, buffers: int) -> Ints:
        element, column, row = self._bytes(form, platform.arch, buffers, is_cut=False)
        pitch = up(form.sizes[1], row_step(form, self.plan(form, platform.arch)))
        return maximum(0, self._room(form, platform) - pitch * column) // (pitch * element + row)

    def _most_columns(self, form: DeclaredForm, platform: Platform, buffers: int) -> int:
        element, column, row = self._bytes(form, platform.arch, buffers, is_cut=True)
        return int(down((self._room(form, platform) - row) // (element + column), REGISTER_BYTES // 4))

    def rule(self, form: DeclaredForm, platform: Platform) -> tuple[str, Knobs]:
        """Every core, and as many whole rows as fit twice, or else once. A longer row takes the largest pieces."""
        stated, (rows, columns) = self.declaration.baseline, form.sizes
        cores = stated.get("cores", minimum(platform.vector_cores, rows))
        if "columns" not in stated or stated["columns"] >= columns:
            for buffers in [stated["buffers"]] if "buffers" in stated else (2, 1):
                if (most := self._most_rows(form, platform, buffers)) >= 1:
                    usual = minimum(most, cdiv(rows, cores))
                    return WHOLE, {"cores": cores, "rows": stated.get("rows", usual), "buffers": buffers}
        buffers = stated.get("buffers", 2)
        piece = stated.get("columns", self._most_columns(form, platform, buffers))
        return CUT, {"cores": cores, "rows": stated.get("rows", 1), "columns": piece, "buffers": buffers}

    def _complete(self, form: DeclaredForm, platform: Platform, given: Knobs, rule: Knobs) -> Knobs:
        return {"rows": 1, "buffers": 2} | rule | given

    def _tile(self, key: int, form: DeclaredForm, platform: Platform, knobs: Knobs) -> Launch:
        (rows, columns), split = form.sizes, share(form.sizes[0], knobs["cores"])
        fields = {
            "totalRows": rows,
            "totalColumns": columns,
            "blockRows": split.size,
            "tileRows": minimum(knobs["rows"], split.size),
            "tileColumns": knobs["columns"] if key == KEYS[CUT] else columns,
            "buffers": knobs["buffers"],
        }
        return Launch(key, split.pieces, fields)

    def _choices(self, form: DeclaredForm, platform: Platform, template: str) -> Iterator[tuple[Knobs, Knob, int]]:
        """The rule's knobs, the knob for cores, and each count of buffers. Only `columns` can change the template."""
        (usual, rule), free = self.rule(form, platform), self.declaration.free_knobs
        if template == usual or "columns" in free:
            for buffers in range(1, MAX_BUFFERS + 1) if "buffers" in free else [rule["buffers"]]:
                yield rule, Knob("cores", self._core_counts(platform, rule)), buffers

    def _whole_layouts(self, form: DeclaredForm, platform: Platform) -> Iterator[Layout]:
        for rule, cores, buffers in self._choices(form, platform, WHOLE):
            rows = factor("rows", form.sizes[0], self._most_rows(form, platform, buffers), 8)
            fixed = Knob("rows", [rule["rows"]])
            yield Layout(WHOLE, (rows if "rows" in self.declaration.free_knobs else fixed, cores), {"buffers": buffers})

    def _cut_layouts(self, form: DeclaredForm, platform: Platform) -> Iterator[Layout]:
        free, step, width = self.declaration.free_knobs, REGISTER_BYTES // 4, form.sizes[1]
        for rule, cores, buffers in self._choices(form, platform, CUT):
            most = min(self._most_columns(form, platform, buffers), width - 1)
            columns = Knob("columns", range(step, most + 1, step) if "columns" in free else [rule["columns"]], width)
            yield Layout(CUT, (columns, cores), {"buffers": buffers, "rows": 1 if "rows" in free else rule["rows"]})

    def bit_change(self, form: DeclaredForm, tiling: Tiling, rule: Tiling) -> str | None:
        sums = any(step.instruction in _ORDERED for step in self.declaration.formula.steps)
        if sums and tiling.fields["tileColumns"] != rule.fields["tileColumns"]:
            return "a row is summed in other pieces, so a sum can differ by its rounding errors"
        return None

    def example(self, rng: random.Random, elements: int) -> dict[str, Any]:
        columns = min(MAX_COLUMNS, max(2, round(elements ** rng.uniform(0.3, 1))))
        full = [max(1, elements // columns), columns]
        others = [rng.choice([full, [columns], [columns]]) for _ in range(self.input_count - 1)]
        return {"shapes": [full, *others], **self._example_dtypes(rng)}


def _extent(name: str, shape: Shape, full: Shape) -> Extent:
    padded = (1,) * (len(full) - len(shape)) + shape
    shapes: dict[Extent, Shape] = {
        "column": (*[1] * (len(full) - 1), full[-1]),
        "row": (*full[:-1], 1),
        "scalar": (1,) * len(full),
    }
    if shape == full:
        return "tile"
    for extent, wanted in shapes.items():
        if padded == wanted:
            return extent
    raise ProblemError(
        f"{name} is {list(shape)}; it must be {list(full)}, one row [{full[-1]}], "
        f"a value for each row {list(shapes['row'])}, or a scalar"
    )
