"""The kernel behind every elementwise declaration: load, compute, store."""

from functools import partial

import numpy as np

from ....tiling.dtypes import ELEMENT_BYTES
from ....tiling.ops.declared import elementwise as host
from ....tiling.ops.declared.declaration import MAX_BUFFERS
from ....tiling.ops.declared.plan import Operation
from ....tiling.platform import REGISTER_BYTES
from ....tiling.splits import Ints, cdiv, minimum, row_major
from ...lang.device import TilingData
from ...lang.isa import Array, Fault, Work
from ...lang.kernel import Kernel
from ..work import repeats, total
from .flow import AFTER_LOADS, DeclaredKernel, emit, stretch_work, stretches


class Elementwise(DeclaredKernel[host.ElementwiseForm]):
    operator: host.Elementwise

    def run(self, k: Kernel, t: TilingData) -> None:
        if not (1 <= t.buffers <= MAX_BUFFERS and 1 <= t.rank <= host.MAX_AXES):
            raise Fault(f"buffers must be 1 to {MAX_BUFFERS}, and rank 1 to {host.MAX_AXES}")
        flow, plan, dims, step = self.flow, self.flow.plan, t.dims[: t.rank], self.form.tile_step_bytes
        k.require(
            t.tileElements * ELEMENT_BYTES[self.form.dtype] % step == 0, f"tile_bytes is not a multiple of {step}"
        )
        first = k.cores(k.block_dim) * t.blockElements
        k.reserve(plan.temporaries * t.tileElements * plan.compute_bytes)
        held = {
            name: k.scratch(name, t.tileElements * flow.bytes[name], flow.dtype(name)).at() for name in flow.between
        }
        for start, count, _ in k.pieces(minimum(t.blockElements, t.totalElements - first), t.tileElements, first):
            for each in k.tensors:
                nbytes = t.tileElements * each.element_bytes
                held[each.name] = k.queue(
                    each.name.removeprefix("the "), nbytes, t.buffers, dtype=flow.dtype(each.name)
                ).at()
            for tensor in k.inputs:
                strides = getattr(t, f"input{tensor.number}Strides")[: t.rank]
                after = AFTER_LOADS if tensor is k.inputs[0] else ()
                if strides == row_major(dims) or dims == [1]:
                    k.copy(held[tensor.name], tensor.at(start), [count], after=after)
                else:
                    k.copy(held[tensor.name], tensor.at(0, strides), dims, "expand", span=(start, count), after=after)
            effects = partial(flow.effects, view=held.__getitem__, shape=[count])
            emit(k, plan, plan.operations, partial(self._work, count), effects)
            for tensor in k.outputs:
                k.copy(tensor.at(start), held[tensor.name], [count])

    def _work(self, count: Ints, operation: Operation) -> Work:
        one_value = self.flow.plan.extents[operation.result] == "scalar"
        return repeats(operation.work, 1 if one_value else cdiv(count * operation.lane_bytes, REGISTER_BYTES))

    def reference(self, inputs: list[Array]) -> list[Array]:
        shaped = [bits.reshape(shape or (1,)) for bits, shape in zip(inputs, self.problem.shapes)]
        return self.flow.reference(np.broadcast_arrays(*shaped))

    def least_work(self) -> Work:
        plan, arch, work = self.flow.plan, self.platform.arch, partial(self._work, self.form.output_elements)
        return total(*(stretch_work(plan, each, arch, work) for each in stretches(plan, plan.operations, arch)))
