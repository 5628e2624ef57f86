"""Transpose's kernel takes perm as a second input."""

import struct

from ....tiling.case import Case
from ....tiling.ops.transpose.form import checked_perm
from ..host import Host, Tensor


class TransposeHost(Host):
    def inputs(self, case: Case) -> list[Tensor]:
        perm = checked_perm(case.problem)
        return [*super().inputs(case), Tensor("int64", (len(perm),), struct.pack(f"<{len(perm)}q", *perm))]
