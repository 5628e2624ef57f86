"""What the caches hold when a kernel is launched, which depends on its context.

| Context | Instruction cache | L2 |
|---|---|---|
| isolated | warm | empty |
| in model | cold | dirty, and holding most of what the kernel touches if that fits |
| back to back | warm | dirty, and holding all that the kernel touches if that fits |

A warm instruction cache is still too small for some kernels, which fetch a part of their code at every launch.
"""

from typing import NamedTuple, Self

import numpy as np

from ...tiling.case import Case
from ...tiling.platform import IN_MODEL, Platform, code_constant
from ...tiling.problem import Context
from ...tiling.splits import Ints, minimum

_NOTHING_KEPT = 1.3  # times L2: a stream this long evicts its own start before it is read again


class Caches(NamedTuple):
    context: Context
    code_name: str  # under which the timing constants hold how much of the kernel's code is fetched
    touched_bytes: int
    code_size: int = 1  # in the unit of those constants

    @classmethod
    def of(cls, case: Case, key: int | None = None) -> Self:
        return cls(case.problem.context, case.code_name(key), case.form.moved_bytes)

    @property
    def code(self) -> str:
        return code_constant(self.context, self.code_name)

    @property
    def constants(self) -> set[str]:
        """Those that this context reads."""
        in_l2 = {"isolated": (), "back to back": ("l2_latency_ns",), IN_MODEL: ("l2_latency_ns", "l2_kept_share")}
        return {self.code, "fetch_ns", "fetch_block_ns", *in_l2[self.context]}

    def kept(self, platform: Platform) -> float:
        """The share of the kernel's tensors that lies in L2 already, so that HBM neither supplies nor takes it."""
        if self.context == "isolated":
            return 0.0
        fitting = float(np.interp(self.touched_bytes / platform.l2_bytes, (1, _NOTHING_KEPT), (1, 0)))
        return fitting * (platform.timing["l2_kept_share"] if self.context == IN_MODEL else 1)

    def clean_l2_bytes(self, platform: Platform) -> float:
        """What can be touched before writes begin to push dirty lines out to HBM."""
        return platform.timing["l2_share"] * platform.l2_bytes if self.context == "isolated" else 0.0

    def load_latency_ns(self, platform: Platform) -> float:
        kept, c = self.kept(platform), platform.timing
        return kept * c["l2_latency_ns"] + (1 - kept) * c["load_latency_ns"]

    def fetch_ns(self, platform: Platform, blocks: Ints) -> Ints:
        """All cores of the first wave fetch the kernel's code at once, and so hold each other up."""
        c = platform.timing
        fetching = minimum(blocks, platform.vector_cores)
        return platform.constant(self.code) * self.code_size * (c["fetch_ns"] + c["fetch_block_ns"] * fetching)
