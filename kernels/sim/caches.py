"""What the caches hold when a kernel is launched, which depends on its context.

| Context | Instruction cache | L2 |
|---|---|---|
| isolated | warm | empty |
| in model | cold | dirty, and holding most of what the kernel touches if that fits |
| back to back | warm | dirty, and holding all that the kernel touches if that fits |

Fetching code costs time for each block, and more for a larger kernel. Device times follow a kernel's count of queues,
and not its count of API calls. Even with a warm cache, a kernel with queues pays a part of that cost at every launch.
"""

from typing import NamedTuple, Self

import numpy as np

from ...tiling.case import Case
from ...tiling.platform import IN_MODEL, Platform
from ...tiling.problem import Context
from ...tiling.splits import Ints, maximum, minimum

_NOTHING_KEPT = 1.3  # times L2: a stream this long evicts its own start before it is read again
_WITH_QUEUES = ("medium", "large")


def code_size(queue_count: int) -> str:
    """Of a kernel on vector cores, as the names of the timing constants have it."""
    return "small" if queue_count == 0 else "medium" if queue_count < 3 else "large"


class Caches(NamedTuple):
    context: Context
    code: str  # a `code_size`, or "cube"
    touched_bytes: int

    @classmethod
    def of(cls, case: Case, key: int | None = None) -> Self:
        code = "cube" if "cube" in case.operator.timing_groups else code_size(case.queue_count(key))
        return cls(case.problem.context, code, case.form.moved_bytes)

    @property
    def fetched(self) -> str:
        """The constant that holds how much code the launch fetches."""
        return f"{self.code}_code_{'cold' if self.context == IN_MODEL else 'warm'}"

    @property
    def constants(self) -> set[str]:
        """Those that this kernel's launch reads in this context."""
        in_l2 = {"isolated": (), "back to back": ("l2_latency_ns",), IN_MODEL: ("l2_latency_ns", "l2_kept_share")}
        set_up = ("set_up_cycles",) if self.code in _WITH_QUEUES else ()
        return {self.fetched, "fetch_ns", "fetch_block_ns", *set_up, *in_l2[self.context]}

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

    def launch_ns(self, platform: Platform, blocks: Ints) -> Ints:
        """The fixed costs. A launch of very few blocks takes as long as one of `least_blocks`."""
        c = platform.timing
        set_up = c["set_up_cycles"] * 1000 / platform.mhz if self.code in _WITH_QUEUES else 0
        return c["launch_ns"] + set_up + maximum(c["least_blocks"] - blocks, 0) * c["dispatch_ns"]

    def fetch_ns(self, platform: Platform, blocks: Ints) -> Ints:
        """All cores of the first wave fetch the kernel's code at once, and so hold each other up."""
        c = platform.timing
        fetching = minimum(maximum(blocks, c["least_blocks"]), platform.vector_cores)
        return c[self.fetched] * (c["fetch_ns"] + c["fetch_block_ns"] * fetching)
