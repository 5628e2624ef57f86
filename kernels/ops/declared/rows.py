"""The kernel behind every declaration that reduces along rows.

Whole rows are loaded once. A cut row is read through once for each reduction that waits for another, and once more
for the outputs that wait for the last; each time, the tiles that it needs are computed anew.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ....tiling.ops.declared import rows as host
from ....tiling.ops.declared.base import DeclaredForm
from ....tiling.ops.declared.declaration import MAX_BUFFERS
from ....tiling.ops.declared.plan import Operation, is_wide
from ....tiling.platform import BLOCK_BYTES, REGISTER_BYTES
from ....tiling.splits import Ints, cdiv, minimum, up, where
from ...lang.device import TilingData
from ...lang.isa import Accumulate, Apply, Array, Effect, Fault, Operand, View, Work
from ...lang.kernel import Kernel
from ..work import repeats
from .flow import DeclaredKernel, Flow, emit

_EXACT = 2**24  # float32 holds every whole number up to this


def _terms(columns: int, bits: Array) -> Array:
    """Small whole numbers, whose sum is exact in any order."""
    return (bits % min(61, _EXACT // columns)).astype(np.float32)


class RowReduction(DeclaredKernel[DeclaredForm]):
    operator: host.RowReduction

    def run(self, k: Kernel, t: TilingData) -> None:
        if not 1 <= t.buffers <= MAX_BUFFERS:
            raise Fault(f"buffers must be 1 to {MAX_BUFFERS}")
        first, plan = k.cores(k.block_dim) * t.blockRows, self.flow.plan
        tile = _Tile(k, t, self.flow, self.form)
        tile.transfer(k.inputs, *(["scalar"] if tile.is_cut else ["scalar", "column"]))
        for tile.first_row, tile.rows, _ in k.pieces(minimum(t.blockRows, t.totalRows - first), t.tileRows, first):
            tile.turn(k.tensors, *(["row"] if tile.is_cut else ["row", "tile"]))
            tile.transfer(k.inputs, "row")
            if tile.is_cut:
                self._cut_rows(k, t, tile)
            else:
                tile.transfer(k.inputs, "tile")
                tile.compute(plan.operations)
                tile.transfer(k.outputs, "tile")
                tile.free_buffers(k.tensors)
            tile.transfer(k.outputs, "row")

    def _cut_rows(self, k: Kernel, t: TilingData, tile: "_Tile") -> None:
        plan = self.flow.plan
        for number in range(max(plan.passes.values()) + 1):
            due = [each for each in plan.operations if plan.passes[each.result] - each.reduces == number]
            tile.compute([each for each in due if not each.reduces and not is_wide(plan.extents[each.result])])
            outputs = [
                each for each in k.outputs if plan.extents[each.name] == "tile" and plan.passes[each.name] == number
            ]
            operations = plan.needed_for(
                [each.name for each in outputs] + [each.result for each in due if each.reduces]
            )
            used = {name for each in operations for name in (each.result, *each.operands)}
            for tile.first_column, tile.columns, step in k.pieces(t.totalColumns, t.tileColumns) if operations else ():
                tile.starts_row = step.first
                tile.turn([each for each in k.tensors if each.name in used], "tile", "column")
                tile.transfer([each for each in k.inputs if each.name in used], "tile", "column")
                tile.compute(operations)
                tile.transfer(outputs, "tile")
                tile.free_buffers([each for each in k.tensors if each.name in used])

    def reference(self, inputs: list[Array]) -> list[Array]:
        columns = self.problem.shapes[0][-1]
        shaped = [bits.reshape(-1, shape[-1] if shape else 1) for bits, shape in zip(inputs, self.problem.shapes)]
        return self.flow.reference(
            shaped, lambda bits: _terms(columns, bits).sum(axis=1, keepdims=True, dtype=np.int64)
        )


class _Tile:
    """A core's buffers, and the part of the rows that they hold at this point of the kernel."""

    def __init__(self, k: Kernel, t: TilingData, flow: Flow, form: DeclaredForm) -> None:
        self.k, self.t, self.flow, self.plan, self.is_cut = k, t, flow, flow.plan, k.key == host.KEYS[host.CUT]
        self.first_row, self.rows, self.first_column, self.columns, self.starts_row = 0, 1, 0, t.tileColumns, True
        self.pitch, self.terms = up(t.tileColumns, host.row_step(form, flow.plan)), partial(_terms, form.sizes[1])
        elements = {"tile": t.tileRows * self.pitch, "column": self.pitch, "row": t.tileRows, "scalar": 1}
        depths = {"tile": t.buffers, "column": t.buffers if self.is_cut else 1, "row": t.buffers, "scalar": 1}
        k.reserve(host.scratch_bytes(self.plan, t.tileRows, self.pitch))
        self.queues = {}
        for name, size in flow.bytes.items():
            extent, dtype = self.plan.extents[name], flow.dtype(name)
            if name in flow.between:
                self.queues[name] = k.scratch(name, elements[extent] * size, dtype)
            else:
                self.queues[name] = k.queue(name, elements[extent] * size, depths[extent], dtype=dtype)
        self.term_tile = k.scratch("terms", elements["tile"] * 4, "float32")
        reductions = (each.result for each in self.plan.operations if each.reduces)
        self.totals = {name: k.scratch(f"{name} total", t.tileRows * 4, "float32") for name in reductions}

    def turn(self, tensors: Sequence[Operand], *extents: str) -> None:
        self.k.turn(*(self.queues[each.name] for each in tensors if self.plan.extents[each.name] in extents))

    def transfer(self, tensors: Sequence[Operand], *extents: str) -> None:
        """Load the inputs, or store the outputs, that have one of these extents."""
        width = self.t.totalColumns
        for tensor in (each for each in tensors if self.plan.extents[each.name] in extents):
            queue, extent = self.queues[tensor.name], self.plan.extents[tensor.name]
            if extent == "tile":
                dense = (self.pitch == width) & (not self.is_cut)
                shape = [where(dense, 1, self.rows), self.columns * where(dense, self.rows, 1)]
                near = queue.at(0, [self.pitch, 1])
                far = tensor.at(self.first_row * width + self.first_column, [width, 1])
            else:
                runs = {
                    "column": (self.first_column, self.columns),
                    "row": (self.first_row, self.rows),
                    "scalar": (0, 1),
                }
                near, far, shape = queue.at(), tensor.at(runs[extent][0]), [runs[extent][1]]
            self.k.copy(*((near, far) if tensor.role == "input" else (far, near)), shape)

    def compute(self, operations: Sequence[Operation]) -> None:
        """The library's reductions make the scalar unit wait for the vector pipe, so it cannot run ahead of them."""
        last = max((place + 1 for place, each in enumerate(operations) if each.reduces), default=0)
        emit(self.k, self.plan, operations[:last], self._work, self._effects)
        if last:
            self.k.scalar({}, after=("vector",))
        emit(self.k, self.plan, operations[last:], self._work, self._effects)

    def free_buffers(self, tensors: Sequence[Operand]) -> None:
        self.k.scalar({"queue_use": sum(self.plan.extents[each.name] == "tile" for each in tensors)})

    def _view(self, holder: str) -> View:
        strides = {"tile": [self.pitch, 1], "column": [0, 1], "row": [1, 0], "scalar": [0, 0]}
        return self.queues[holder].at(0, strides[self.plan.extents[holder]])

    def _shape(self, value: str) -> list[Ints]:
        extent = self.plan.extents[value]
        return [self.rows if extent in ("tile", "row") else 1, self.columns if is_wide(extent) else 1]

    def _effects(self, operation: Operation) -> list[Effect]:
        if not operation.reduces:
            return self.flow.effects(operation, self._view, self._shape(operation.result))
        (target, (source,)), box = self.flow.moves[operation.result], [self.rows, self.columns]
        terms, total = self.term_tile.at(0, [self.pitch, 1]), self.totals[operation.result].at(0, [1, 0])
        return [
            Apply(lambda bits: self.terms(bits).view(np.uint32), terms, [self._view(source)], box),
            Accumulate(total, [terms], box, clear=self.starts_row),
            Apply(lambda bits: bits.view(np.float32).astype(np.uint32), self._view(target), [total], [self.rows, 1]),
        ]

    def _work(self, operation: Operation) -> Work:
        """An instruction can repeat along a row or across rows, so one that is not dense takes the fewer calls."""
        rows, columns = self._shape(operation.operands[0] if operation.reduces else operation.result)
        along = cdiv(columns * operation.lane_bytes, REGISTER_BYTES)
        extents = {self.plan.extents[name] for name in operation.operands}
        if operation.reduces:  # fold each row to one repeat, sum its lanes, and join that to the earlier pieces
            calls = minimum(rows, along - 1) + 1 + self.is_cut
            return {"vector_call": calls, "dependent_add": rows * (along - 1), "reduce": rows, "add": self.is_cut}
        if self.plan.extents[operation.result] == "tile" and extents & {"row", "column"}:
            spread = {"brcb": cdiv(rows * host.ROW_VALUE_BYTES, BLOCK_BYTES)} if "row" in extents else {}
            return {"vector_call": minimum(rows, along) + bool(spread), operation.work: rows * along, **spread}
        elements = (rows - 1) * self.pitch + columns if is_wide(self.plan.extents[operation.result]) else rows
        return repeats(operation.work, cdiv(elements * operation.lane_bytes, REGISTER_BYTES))
