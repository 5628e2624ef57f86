"""The cost model of the block kernel: price each kind of block for a batch of tilings, and follow their rounds."""

import numpy as np

from ....tiling.splits import Ints, cdiv, maximum, minimum, where
from ...lang.isa import Array, Reuse, Work
from ...sim.caches import Caches
from ...sim.cube import l2
from ...sim.engine import blend_table
from ...sim.prices import hbm_ns, miss_ns
from . import rounds
from .core import CubeCore, Place
from .order import BlockOrder

# How many blocks are followed. Where there are many, small ones either keep one pace or cannot win.
_MOST_BLOCKS, _MOST_SMALL_BLOCKS, _SMALL_ELEMENTS = 8192, 512, 16384


def predict(core: CubeCore, order: BlockOrder, caches: Caches, legal: Array) -> tuple[float, Array, Array]:
    """Nanoseconds on the slowest core: to set up, in multiplies, and in all else."""
    t, platform, c = core.t, core.k.platform, core.k.platform.timing

    def missed(distance_bytes: float) -> float:
        return float(l2.missed(Reuse(1, [1], [distance_bytes]), platform, caches))

    chip = rounds.Chip(
        c["l2_first_miss"] * platform.l2_bytes,
        c["l2_all_miss"] * platform.l2_bytes,
        (missed(core.x1.first_distance_bytes), missed(core.x2.first_distance_bytes), missed(l2.UNTOUCHED)),
        caches.clean_l2_bytes(platform),
        caches.load_latency_ns(platform),
        float(c["store_latency_ns"]),
        0.0 if t.nd2nzA or t.nd2nzB else float(c["dispatch_ns"]),
        blend_table(c["contention_exponent"]),
    )
    most = where(order.m.extent(False) * order.n.extent(False) < _SMALL_ELEMENTS, _MOST_SMALL_BLOCKS, _MOST_BLOCKS)
    columns = *order.m.grid, *order.n.grid, order.within, order.cores, cdiv(minimum(order.blocks, most), order.cores)
    grids = np.column_stack([np.broadcast_to(column, legal.shape) for column in columns])
    times = np.full(len(legal), np.inf, rounds.TIMES)
    times[legal] = rounds.time_rounds(grids[legal], _priced(core, order, len(legal)).T[legal], t.Ka, chip)
    return _ns(core, {"cube_start": 1, "cube_block": 1}), times["multiplying"], times["total"] - times["multiplying"]


def _ns(core: CubeCore, work: Work) -> Ints:
    return sum(core.k.platform.timing[name] * units for name, units in work.items()) * (1000 / core.k.platform.mhz)


def _priced(core: CubeCore, order: BlockOrder, tilings: int) -> Array:
    """The four kinds of block, for each tiling."""
    t, platform, size = core.t, core.k.platform, core.k.element_bytes
    kind, blocks, l2_gbps = np.arange(4)[:, None], np.zeros((4, tilings), rounds.BLOCK), platform.timing["l2_gbps"]
    m, n = order.m.extent(kind // 2 == 1), order.n.extent(kind % 2 == 1)
    places = [Place(0, (axis.blocks > 1) * axis.size) for axis in (order.m, order.n)]
    for number, (factor, side, place) in enumerate(zip((core.x1, core.x2), (m, n), places)):
        slab, depth = blocks["loads"][..., number], minimum(factor.slab_depth, t.Ka)
        work, nbytes = factor.loading(side, depth, place), side * depth * size
        short_rows = minimum(side if factor.k_inner else depth, work.get("short_load", 0))
        slab["busy"], slab["miss"], slab["l2"] = _ns(core, work), miss_ns(platform, nbytes), nbytes / l2_gbps
        slab["hbm"], slab["bytes_in_block"] = hbm_ns(platform, False, nbytes, short_rows, 0, 1), side * factor.sum_bytes
        slab["depth"], slab["buffers"] = depth, factor.l1.depth
    store, nbytes = blocks["store"], m * n * size
    store["busy"], store["hbm"] = _ns(core, core.writing(m, n, places[1])), hbm_ns(platform, True, nbytes, m, 0, 1)
    store["bytes_in_block"], store["l2"] = nbytes, nbytes / l2_gbps

    depth = minimum(t.baseK, t.Ka)
    feed, cube = (_ns(core, work) for work in core.step_work(m, n, depth))
    fed, done = (_ns(core, {latency: 1}) for latency in ("feed_latency_cycles", "cube_latency_cycles"))
    step = np.maximum(np.maximum(feed, cube), (feed + fed + cube + done) / core.x1.l0.depth)
    slabs = cdiv(t.Ka, core.x1.slab_depth) + cdiv(t.Ka, core.x2.slab_depth)
    least_gap = feed + fed - step * maximum(t.stepKa, t.stepKb)  # slabs of one step are at least fed before they go
    blocks["cube"], blocks["gap"] = step / depth, np.maximum(2 * (feed + fed - step) + done, least_gap)
    blocks["scalar"] = _ns(core, {"cube_block": 1, "cube_slab": slabs, "cube_step": cdiv(t.Ka, t.baseK)})
    return blocks
