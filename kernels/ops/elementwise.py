"""The kernel behind every elementwise declaration: load, compute, store.

A declaration names instructions, not arithmetic. Replay therefore mixes the operands' bits in place of the real
function: it shows that each output element meets the right inputs, and says nothing about values.
"""

from collections import Counter
from functools import reduce

import numpy as np

from ...tiling.ops.elementwise.declaration import INSTRUCTIONS
from ...tiling.ops.elementwise.operator import MAX_AXES, MAX_BUFFERS, ElementwiseForm
from ...tiling.ops.elementwise.operator import Elementwise as Declared
from ...tiling.platform import BLOCK_BYTES, REGISTER_BYTES
from ...tiling.splits import Ints, cdiv, minimum, row_major
from ..device import Device, TilingData
from ..isa import Apply, Array, Fault, Work
from ..kernel import Kernel


def _mix(*operands: Array) -> Array:
    return reduce(lambda mixed, operand: mixed * 3 + operand, operands)


class Elementwise(Device[ElementwiseForm]):
    operator: Declared

    def run(self, k: Kernel, t: TilingData) -> None:
        if not (1 <= t.buffers <= MAX_BUFFERS and 1 <= t.rank <= MAX_AXES):
            raise Fault(f"buffers must be 1 to {MAX_BUFFERS}, and rank 1 to {MAX_AXES}")
        declaration, size, dims = self.operator.declaration, k.element_bytes, t.dims[: t.rank]
        k.require(t.tileElements * size % BLOCK_BYTES == 0, f"tile_bytes is not a multiple of {BLOCK_BYTES}")
        first = k.cores(k.block_dim) * t.blockElements
        k.reserve(declaration.temporaries * t.tileElements * declaration.compute_bytes(size))
        for start, count, _ in k.pieces(minimum(t.blockElements, t.totalElements - first), t.tileElements, first):
            names = [tensor.name for tensor in k.inputs] + ["output"]
            *inputs, out = (k.queue(name, t.tileElements * size, t.buffers).at() for name in names)
            spread = 0
            for tensor, buffer in zip(k.inputs, inputs):
                strides = getattr(t, f"input{tensor.number}Strides")[: t.rank]
                if strides == row_major(dims) or dims == [1]:
                    k.copy(buffer, tensor.at(start), [count])
                else:
                    k.copy(buffer, tensor.at(0, strides), dims, "expand", span=(start, count))
                    spread += 1
            k.vector(self._work(count, spread), Apply(_mix, out, inputs, [count]))
            k.copy(k.output.at(start), out, [count])

    def _work(self, count: Ints, spread: int) -> Work:
        declaration, size = self.operator.declaration, self.form.element_bytes
        width, streams = declaration.compute_bytes(size), declaration.inputs + 1
        issued = [
            (INSTRUCTIONS[name].work, max(width, 4 * INSTRUCTIONS[name].wide)) for name in declaration.instructions
        ]
        issued += [("cast", width)] * (streams if width > size else 0) + [("broadcast", size)] * spread
        # c310 fuses the instructions into one function, and pays for moving registers in and out of it instead.
        fused = self.platform.arch == "c310"
        work: dict[str, Ints] = {"vector_call": 1 if fused else len(issued)}
        for (name, lane_bytes), times in Counter(issued + [("register_move", width)] * streams * fused).items():
            work[name] = work.get(name, 0) + times * cdiv(count * lane_bytes, REGISTER_BYTES)
        return work

    def reference(self, inputs: list[Array]) -> Array:
        shaped = [bits.reshape(shape or (1,)) for bits, shape in zip(inputs, self.problem.shapes)]
        return _mix(*np.broadcast_arrays(*shaped))

    def least_work(self) -> Work:
        return self._work(self.form.output_elements, 0)
