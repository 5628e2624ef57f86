"""An L2 that sees the order of visits, for kernels that read their operands many times.

A *round* is every core's n-th step of its outermost loop, in which it reads one *stripe* of each operand. The
*distance* of a read is the bytes that the whole chip has touched since the stripe was last read. The longer it is, the
likelier a miss. Cores that read one stripe in the same round wait together, and HBM supplies it once.
"""

from typing import Any

import numpy as np

from ....tiling.platform import Platform
from ...lang.isa import Reuse
from ..caches import Caches

L2_CONSTANTS = {"l2_first_miss", "l2_all_miss", "miss_kib"}
UNTOUCHED = -1.0  # the distance of what this launch has not touched before; its context decides whether L2 holds it


def missed(reuse: Reuse, platform: Platform, caches: Caches) -> Any:
    """The share of a transfer that L2 does not hold."""
    first, all_lost = (platform.timing[name] * platform.l2_bytes for name in ("l2_first_miss", "l2_all_miss"))

    def chance(distance: Any) -> Any:
        return np.interp(distance, (first, max(all_lost, first)), (0, 1))

    untouched = max(chance(caches.touched_bytes), 1 - caches.kept(platform))
    parts = zip(reuse.shares, reuse.distances_bytes)
    return sum(share * np.where(distance < 0, untouched, chance(distance)) for share, distance in parts)
