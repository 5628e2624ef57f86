"""Transpose's seven kernels."""

import numpy as np

from ....tiling.ops.transpose import boxes as keys
from ....tiling.ops.transpose.form import TransposeForm, checked_perm
from ....tiling.ops.transpose.gather import KEY as GATHER
from ...lang.device import Device, TilingData
from ...lang.isa import Array
from ...lang.kernel import Kernel
from ...lang.values import random_bits
from . import boxes, cut, gather

_KERNELS = {
    keys.MOVE: boxes.move,
    keys.SMALL: boxes.small,
    keys.CUT_ONCE: cut.once,
    keys.CUT_TWICE: cut.twice,
    keys.N_LAST: boxes.n_last,
    keys.BIG_DIM: boxes.big_dim,
    GATHER: gather.gather,
}


class Transpose(Device[TransposeForm]):
    def run(self, k: Kernel, t: TilingData) -> None:
        _KERNELS[k.key](k, t)

    def inputs(self, rng: np.random.Generator) -> list[Array]:
        return [random_bits(rng, self.form.input_elements[0], self.form.element_bytes)]

    def reference(self, inputs: list[Array]) -> Array:
        return inputs[0].reshape(self.problem.shapes[0]).transpose(checked_perm(self.problem))
