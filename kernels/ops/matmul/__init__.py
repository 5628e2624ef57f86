"""MatMulV3: vector cores convert awkward operands, cube cores multiply, and vector cores round partial sums."""

import numpy as np

from ....tiling.operator import Tensor
from ....tiling.ops.matmul.form import FRACTAL, Product, cube_cores
from ....tiling.ops.matmul.launch import split_of
from ....tiling.splits import cdiv, down
from ....tiling.struct import Fields
from ...lang.device import Device, TilingData
from ...lang.isa import Array, Work
from ...lang.kernel import Kernel
from ...lang.values import from_bits, to_bits
from .block import multiply_blocks
from .chunk import multiply_chunks
from .limits import require_sound_fields
from .vector import convert_operands, round_sums


class MatMulDevice(Device[Product]):
    def run(self, k: Kernel, t: TilingData) -> None:
        require_sound_fields(k, t, self.form, cube_cores(self.platform))
        if t.nd2nzA or t.nd2nzB:
            convert_operands(k, t)
        if split_of(k.key):
            multiply_chunks(k, t, self.form.weight_nz)
            round_sums(k, t)
        else:
            multiply_blocks(k, t, self.form.weight_nz)

    def inputs(self, rng: np.random.Generator) -> list[Array]:
        """Small whole numbers, whose sums are exact in any order. None is 0, so that every term counts."""
        values = np.array([-2, -1, 1, 2], np.float32)
        return [to_bits(values, each.dtype)[rng.integers(4, size=each.elements)] for each in self._inputs]

    @property
    def _inputs(self) -> list[Tensor]:
        return [tensor for tensor in self.form.tensors if tensor.role == "input"]

    def reference(self, inputs: list[Array]) -> Array:
        form = self.form
        x1, x2, *bias = (from_bits(bits, tensor.dtype) for bits, tensor in zip(inputs, self._inputs))
        if form.weight_nz:
            columns = x2.reshape(cdiv(form.x2.inner, FRACTAL), -1, FRACTAL)
            x2 = np.hstack(list(columns))[: form.x2.outer, : form.x2.inner]
        x1, x2 = x1.reshape(form.x1), x2.reshape(form.x2)
        y = (x1.T if form.transpose_x1 else x1) @ (x2.T if form.transpose_x2 else x2)
        return to_bits(y + sum(bias), self.problem.dtype)

    def least_work(self) -> Work:
        """The bound spreads work over the vector cores, of which there are two for each cube core."""
        return {"cube_fractal": 2 * self.form.terms / FRACTAL**3}

    def host_changes(self, fields: Fields) -> dict[str, Fields]:
        whole = {name: down(fields[name], FRACTAL) for name in ("baseAN", "baseBN") if fields[name] % FRACTAL}
        change = f"a host that rounds {' and '.join(whole)} down to a multiple of {FRACTAL}"
        return {change: {**fields, **whole}} if whole else {}
