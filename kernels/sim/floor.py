"""A floor under the time of every tiling of a problem, on a device as well as on the simulator."""

from functools import lru_cache

from ...tiling.case import Case
from ...tiling.platform import Platform, architecture
from ..lang.isa import Work
from .caches import Caches


def floor_us(case: Case, read: float, least_work: Work) -> float:
    """`read` is the bytes that every tiling loads, and `least_work` the vector work that none avoids.

    The floor is the launch, and then whichever is longest of HBM, L2 and the cores' own work. A fitted constant is a
    middle value that half the devices beat, so each is taken at its fastest allowed value, and no code is fetched.
    """
    form, caches, platform = case.form, Caches.of(case), _at_its_best(case.platform)
    c = platform.timing
    spilled = max(0.0, form.output_bytes - c["l2_share"] * platform.l2_bytes)
    from_hbm = (1 - caches.kept(platform)) * (read / c["hbm_read_share"] + spilled / c["hbm_write_share"])
    shared = c["dispatch_ns"] + max(from_hbm / platform.hbm_gbps, (read + form.output_bytes) / c["l2_gbps"])
    work = sum(units * c[name] for name, units in least_work.items()) * 1000 / platform.mhz
    # Cores start one after another, so on average half of the dispatching is lost to each.
    spread = min(c["dispatch_ns"] * (used + 1) / 2 + work / used for used in range(1, platform.vector_cores + 1))
    return float(c["launch_ns"] + c["block_start_ns"] + max(shared, spread + c["store_latency_ns"])) / 1000


@lru_cache(maxsize=16)
def _at_its_best(platform: Platform) -> Platform:
    """More of a share is better, and less of any other constant."""
    ranges = {name: constant.fit for name, constant in architecture(platform.arch).constants.items() if constant.fit}
    best = {
        name: (max if name.endswith("_share") else min)(platform.timing[name], *ends) for name, ends in ranges.items()
    }
    return platform.with_timing(best)
