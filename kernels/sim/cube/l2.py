"""An L2 that sees the order of visits, for kernels that read their operands many times.

A *round* is every core's n-th step of its outermost loop, in which it reads one *stripe* of each operand. The
*distance* of a read is the bytes that the whole chip has touched since the stripe was last read. The longer it is, the
likelier a miss. Cores that read one stripe in the same round wait together, and HBM supplies it once.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from ....tiling.platform import Platform
from ....tiling.splits import Ints
from ...jit import jit
from ...lang.isa import Array, Reuse, record
from ..caches import Caches

L2_CONSTANTS = {"l2_first_miss", "l2_all_miss", "miss_kib"}
UNTOUCHED = -1.0  # the distance of what this launch has not touched before; its context decides whether L2 holds it
_VISITS = record(latest=int, before=int, readers=int)  # the last two rounds in which a stripe was read


def missed(reuse: Reuse, platform: Platform, caches: Caches) -> Any:
    """The share of a transfer that L2 does not hold."""
    first, all_lost = (platform.timing[name] * platform.l2_bytes for name in ("l2_first_miss", "l2_all_miss"))

    def chance(distance: Any) -> Any:
        return np.interp(distance, (first, max(all_lost, first)), (0, 1))

    untouched = max(chance(caches.touched_bytes), 1 - caches.kept(platform))
    parts = zip(reuse.shares, reuse.distances_bytes)
    return sum(share * np.where(distance < 0, untouched, chance(distance)) for share, distance in parts)


def bunched(reuses: Sequence[Reuse], some_rounds: Callable[[Any], Ints]) -> list[Reuse]:
    """Group the L2 misses into few rounds. They are the long distances of each mixture: all but its last.

    Misses come together, where the cores enter new stripes. Spread evenly, they would hide behind the multiplies.
    `some_rounds` gives a mask that holds on a share of the rounds.
    """
    distant = [1 - reuse.shares[-1] for reuse in reuses]
    share = np.clip(reduce(np.maximum, distant), 1e-9, 1)
    scale = some_rounds(share) / share
    return [
        reuse._replace(shares=[*(scale * each for each in reuse.shares[:-1]), 1 - scale * own], bunched_in=share)
        for reuse, own in zip(reuses, distant)
    ]


class Stripes(NamedTuple):
    """The stripe of one operand that each step reads."""

    number: Ints
    nbytes: Ints
    first_distance_bytes: float = UNTOUCHED


def follow_visits(rounds: Ints, operands: Sequence[Stripes], written_bytes: Ints) -> list[Reuse]:
    """For each operand. `rounds` has each core's count, and the other arrays an axis of rounds before that of cores."""
    shape = np.broadcast_shapes((1, 1), *(np.shape(each.number) for each in operands))
    numbers, sizes = np.empty((2, *shape, len(operands)), np.int64)
    stripes = 0
    for place, operand in enumerate(operands):
        numbers[..., place], sizes[..., place] = operand.number + stripes, operand.nbytes
        stripes = int(numbers[..., place].max()) + 1
    running = np.broadcast_to(np.arange(shape[0])[:, None] < rounds, shape).copy()
    written = (np.broadcast_to(written_bytes, shape) * running).sum(axis=1, dtype=np.float64)
    sharers, distances, visits = np.ones(numbers.shape), np.zeros(numbers.shape), np.full(max(stripes, 1), -1, _VISITS)
    _visit(np.maximum(numbers, 0), sizes, running, written, visits, sharers, distances)
    return [
        Reuse(sharers[..., place], [1], [np.where(distance < 0, operand.first_distance_bytes, distance)])
        for place, (operand, distance) in enumerate(zip(operands, np.moveaxis(distances, -1, 0)))
    ]


@jit
def _visit(
    numbers: Array, sizes: Array, running: Array, left_in: Array, visits: Array, sharers: Array, distances: Array
) -> None:
    """Fill `sharers` and `distances`. `left_in` has the bytes last touched in each round: at first, those written."""
    rounds, cores, operands = numbers.shape
    for now in range(rounds):
        for core in range(cores):
            for operand in range(operands if running[now, core] else 0):
                stripe, size = visits[numbers[now, core, operand]], sizes[now, core, operand]
                if stripe.latest != now:
                    stripe.before, stripe.latest, stripe.readers = stripe.latest, now, 0
                    left_in[now] += size
                    if stripe.before >= 0:
                        left_in[stripe.before] -= size
                stripe.readers += 1
        for core in range(cores):
            for operand in range(operands if running[now, core] else 0):
                stripe = visits[numbers[now, core, operand]]
                sharers[now, core, operand] = stripe.readers
                distances[now, core, operand] = (
                    left_in[stripe.before + 1 : now + 1].sum() if stripe.before >= 0 else UNTOUCHED
                )
