"""Follow a cube kernel round by round: which blocks the cores take, what L2 still holds, and about how long that takes.

The simulator uses the first two. The cost model adds the third, since its usual sketch of one core cannot see which
cores miss L2 together. `sim.cube.l2` explains rounds, stripes and distances.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ....tiling.splits import Ints
from ...jit import helper, jit
from ...lang.isa import Array, Reuse, record
from ...sim.cube.l2 import UNTOUCHED

_DIAGONAL, _BY_ROWS = range(2)
# The last two rounds in which a stripe was read, and the readers and the distance in the last.
_VISITS = record(latest=int, before=int, readers=int, distance=float)
# One transfer of a kind of block, in nanoseconds. `miss` and `hbm` hold if L2 has none of it. `depth` is along K.
_TRANSFER = record(busy=float, miss=float, hbm=float, l2=float, depth=int, buffers=float, bytes_in_block=float)
# `cube` is the time of the multiplies for an element of K, and `scalar` that of issuing the whole block. `gap` passes,
# beside the load itself, between the last multiply from a buffer in L1 and the first from its next slab.
BLOCK = np.dtype([("loads", _TRANSFER, 2), ("store", _TRANSFER), ("cube", float), ("scalar", float), ("gap", float)])
TIMES = record(multiplying=float, total=float)
_CORE = record(kind=int, time=float, multiplying=float, total=float)
_LOAD = record(busy=float, hbm=float, took=float)
_MET_BY_STORE = 0.5  # of the loads in flight and of the round's stores: cores pause their loads, and not all at once


class Stripes(NamedTuple):
    """The stripe of one operand that each step reads."""

    number: Ints
    nbytes: Ints
    first_distance_bytes: float = UNTOUCHED


@jit
def deal(m: Any, n: Any, within: int, blocks: Array) -> None:
    """Fill `blocks` with the row and the column of each round's block on each core, for as many rounds as it has.

    `m` and `n` are (blocks, L2 tiles, blocks in a tile); the last tile takes what remains, more or less. Tile rows go
    top to bottom, and in turn left to right and right to left. A tile hands out its blocks round-robin from the core
    where the previous one stopped. That decides how many a core gets; which ones depends on `within`.
    """
    (rounds, cores, _), dealt = blocks.shape, 0
    for i in range(m[1]):
        height = m[2] if i < m[1] - 1 else m[0] - i * m[2]
        for place in range(n[1]):
            j = n[1] - 1 - place if i % 2 else place
            width = n[2] if j < n[1] - 1 else n[0] - j * n[2]
            lap, run, (early, opener) = height * width // math.gcd(height, width), 0, divmod(dealt, cores)
            for core in range(cores):
                late = core < opener
                first = core - opener + late * cores
                own = (height * width - first + cores - 1) // cores if first < height * width else 0
                for count in range(min(own, rounds - early - late)):
                    if within == _DIAGONAL:
                        turn = first + count * cores
                        row, column = turn % height, (turn + turn // lap) % width
                    elif within == _BY_ROWS:
                        row, column = divmod(run + count, width)
                    else:
                        column, row = divmod(run + count, height)
                    block = blocks[early + late + count, core]
                    block[0], block[1] = i * m[2] + row, j * n[2] + column
                run += own
            if (dealt := dealt + height * width) >= rounds * cores:
                return


def follow_visits(rounds: Ints, operands: Sequence[Stripes], written_bytes: Ints) -> list[Reuse]:
    """For each operand. `rounds` has each core's count, and the other arrays an axis of rounds before that of cores."""
    shape = np.broadcast_shapes((1, 1), *(np.shape(each.number) for each in operands))
    numbers, sizes = np.empty((2, *shape, len(operands)), np.int64)
    running = np.broadcast_to(np.arange(shape[0])[:, None] < rounds, shape)
    for place, operand in enumerate(operands):
        numbers[..., place], sizes[..., place] = np.where(running, operand.number, -1), operand.nbytes
    left_in = (np.broadcast_to(written_bytes, shape) * running).sum(axis=1, dtype=np.float64)
    sharers, distances = np.ones(numbers.shape), np.zeros(numbers.shape)
    _follow(numbers, sizes, left_in, _unvisited(numbers.max(initial=0) + 1, len(operands)), sharers, distances)
    return [
        Reuse(sharers[..., place], [1], [np.where(distance < 0, operand.first_distance_bytes, distance)])
        for place, (operand, distance) in enumerate(zip(operands, np.moveaxis(distances, -1, 0)))
    ]


def _unvisited(stripes: int, operands: int) -> Array:
    return np.full((stripes, operands), -1, _VISITS)


@jit
def _follow(numbers: Array, sizes: Array, left_in: Array, visits: Array, sharers: Array, distances: Array) -> None:
    for now in range(len(numbers)):
        _visit(now, numbers[now], sizes[now], left_in, visits)
        for core, operand in np.ndindex(numbers.shape[1:]):
            if numbers[now, core, operand] < 0:
                continue
            stripe = visits[numbers[now, core, operand], operand]
            sharers[now, core, operand], distances[now, core, operand] = stripe.readers, stripe.distance


@helper
def _visit(now: int, numbers: Any, sizes: Array, left_in: Array, visits: Any) -> None:
    """Enter one round in `visits`. `left_in` has the bytes last touched in each round: at first, those written."""
    for core, operand in np.ndindex(numbers.shape):
        if numbers[core, operand] < 0:  # the core is idle
            continue
        stripe = visits[numbers[core, operand], operand]
        if stripe.latest != now:
            stripe.before, stripe.latest, stripe.readers, stripe.distance = stripe.latest, now, 0, UNTOUCHED
            left_in[now] += sizes[core, operand]
            if stripe.before >= 0:
                left_in[stripe.before] -= sizes[core, operand]
        stripe.readers += 1
    for core, operand in np.ndindex(numbers.shape):
        stripe = visits[max(numbers[core, operand], 0), operand]
        if stripe.latest == now and stripe.before >= 0 and stripe.distance < 0:
            stripe.distance = left_in[stripe.before + 1 : now + 1].sum()


class Chip(NamedTuple):
    """Times are nanoseconds."""

    first_miss_bytes: float
    all_miss_bytes: float
    first_misses: tuple[float, float, float]  # the share of x1, x2 and y that L2 lacks at the first visit
    clean_bytes: float
    load_latency: float
    store_latency: float
    dispatch: float
    blend: Array  # the engine's table


def time_rounds(grids: Array, blocks: Array, k: int, chip: Chip) -> Array:
    """`TIMES` on the slowest core, for each tiling.

    A row of `grids` has the `m`, `n` and `within` of `deal`, the cores, and the rounds to follow; later ones are taken
    to keep their pace. A row of `blocks` has four kinds: 2 is added in the last row of y, and 1 in the last column.
    """
    times, (cores, rounds) = np.zeros(len(grids), TIMES), grids[:, 7:].max(axis=0, initial=1)
    visits = _unvisited(grids[:, [0, 3]].max(initial=1), 2)
    scratch = np.zeros((rounds, cores, 2), np.int64), np.zeros((cores, 2)), np.zeros(rounds), visits
    _time_rounds(grids, blocks, k, tuple(chip), (*scratch, np.zeros(cores, _CORE), np.zeros((cores, 2), _LOAD)), times)
    return times


@jit
def _time_rounds(grids: Array, blocks: Array, k: int, constants: Any, scratch: Any, times: Array) -> None:
    chip, (dealt, sizes, left_in, visits, cores, loads) = Chip(*constants), scratch
    for tiling, (grid, kinds) in enumerate(zip(grids, blocks)):
        used, rounds, count, room = grid[7], grid[8], grid[0] * grid[3], chip.clean_bytes
        deal((grid[0], grid[1], grid[2]), (grid[3], grid[4], grid[5]), grid[6], dealt[:rounds, :used])
        for stripe in visits[: max(grid[0], grid[3])].flat:
            stripe.latest = -1
        for number, core in enumerate(cores):
            core.multiplying = core.total = number * chip.dispatch * (number < used)
        for now in range(rounds):
            numbers, left_in[now] = dealt[now, : min(used, count - now * used)], 0.0
            busy, stored_hbm, stored_l2, opening = cores[: len(numbers)], 0.0, 0.0, 0.0
            for number, core in enumerate(busy):
                core.kind = 2 * (numbers[number, 0] == grid[0] - 1) + (numbers[number, 1] == grid[3] - 1)
                block = kinds[core.kind]
                sizes[number, 0], sizes[number, 1] = block.loads[0].bytes_in_block, block.loads[1].bytes_in_block
                left_in[now] += block.store.bytes_in_block
                stored_hbm, stored_l2 = stored_hbm + block.store.hbm * chip.first_misses[2], stored_l2 + block.store.l2
            room -= left_in[now] * chip.first_misses[2]
            _visit(now, numbers, sizes, left_in, visits)
            for number, operand in np.ndindex(numbers.shape):
                stripe, load = visits[numbers[number, operand], operand], loads[number, operand]
                slab = kinds[busy[number].kind].loads[operand]
                along = (stripe.distance - chip.first_miss_bytes) / max(chip.all_miss_bytes - chip.first_miss_bytes, 1)
                missed = chip.first_misses[operand] if stripe.distance < 0 else min(max(along, 0.0), 1.0)
                load.busy, load.hbm = slab.busy + missed * slab.miss, missed / stripe.readers * slab.hbm
                room, opening = room - missed / stripe.readers * slab.bytes_in_block, opening + load.hbm
            hbm, l2 = _contend(kinds, busy, loads, opening, chip)
            met = _MET_BY_STORE * max((hbm + stored_hbm) * (stored_hbm > 0 > room), l2 + stored_l2)
            for number, core in enumerate(busy):
                block, own = kinds[core.kind], loads[number]
                core.multiplying += block.cube * k
                storing = _took(block.store.busy + chip.store_latency, met, chip)
                core.total += max(core.time * k, block.scalar) + storing
                if now == 0:
                    core.total += _took(own[0].busy + own[1].busy + chip.load_latency, opening, chip)
                else:
                    core.total += max(0.0, _after_tail(block, own, k) - storing)
        slowest, scale = cores[cores["total"].argmax()], ((count + used - 1) // used) / rounds
        times[tiling].multiplying, times[tiling].total = slowest.multiplying * scale, slowest.total * scale


@helper
def _contend(kinds: Array, cores: Array, loads: Array, opening: float, chip: Chip) -> tuple[float, float]:
    """Set each core's time for an element of K. Returns the time that HBM and L2 need for all loads in flight.

    By Little's law those follow from how long the loads take, which depends on them in turn, so go round a few times.
    """
    hbm = l2 = 0.0
    for turn in range(3 if opening else 2):
        next_hbm = next_l2 = hbm_share = 0.0
        for number, core in enumerate(cores):
            block, own = kinds[core.kind], loads[number]
            for load in own:
                load.took = _took(load.busy + chip.load_latency, max(hbm * (load.hbm > 0), l2), chip)
            core.time = _pace(block, own)
            for operand in range(2):
                slab, load = block.loads[operand], own[operand]
                rate = 1 / (slab.depth * core.time)
                hbm_share += load.hbm * rate
                next_hbm, next_l2 = next_hbm + load.hbm * rate * load.took, next_l2 + slab.l2 * rate * load.took
        hbm, l2 = next_hbm, next_l2
        if turn == 0:  # leap to where a queue at this load would settle, were it not for the two buffers
            hbm = min(2 * opening, hbm / max(1 - hbm_share**3, 0.05) ** (1 / 3))
    return hbm, l2


@helper
def _took(alone: float, shared: float, chip: Chip) -> float:
    """The engine's law for a transfer."""
    longer, blend = max(alone, shared), chip.blend
    point = min(alone, shared) / longer * (len(blend) - 2)
    below = int(point)
    return float(longer * (blend[below] + (blend[below + 1] - blend[below]) * (point - below)))


@helper
def _after_tail(block: Any, loads: Array, k: int) -> float:
    """The wait for the next block's first slabs, where a short last slab along K is too soon done to hide them."""
    longer = int(block.loads[1].depth > block.loads[0].depth)
    long_depth, short_depth = block.loads[longer].depth, block.loads[1 - longer].depth
    tail, long, short = k % long_depth, loads[longer], loads[1 - longer]
    last = (tail - 1) % short_depth + 1
    ahead = min(tail - last, short_depth) * block.cube  # of the short slab's load, that the long one's can start
    both = max(long.took - ahead, max(long.busy - ahead, 0.0) + short.took)
    return float(both + block.gap - last * block.cube) if tail else 0.0


@helper
def _pace(block: Any, loads: Array) -> float:
    """A block's time for an element of K: that of the busiest pipe, or of the longest round trip of a buffer in L1."""
    longer = int(block.loads[1].depth > block.loads[0].depth)
    long_slab, short_slab, long, short = block.loads[longer], block.loads[1 - longer], loads[longer], loads[1 - longer]
    parts, part = long_slab.depth / short_slab.depth, block.cube * short_slab.depth
    both = max(long.took, long.busy + short.took) + block.gap + part  # a short slab queues behind each long one
    if parts <= 1:
        trip = both / min(long_slab.buffers, short_slab.buffers)
    else:
        trip = max(
            parts * part + (short.busy + both - 3 * part) / (2 if parts <= 2 else 1),
            parts * (short.took + block.gap + part) / short_slab.buffers,
            (long.took + block.gap + parts * part) / long_slab.buffers,
        )
    return float(max(parts * part, long.busy + parts * short.busy, trip) / long_slab.depth)
