"""Variants of a chip, one for each way in which our timing constants may be wrong."""

from collections.abc import Collection
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from ...tiling.platform import Platform, architecture

LATENCY_ERROR = 0.3
CONTENTION_EXPONENTS = (2, 4)
_LATENCIES = ("load_latency_ns", "l2_latency_ns", "store_latency_ns")
# Messages name a variant after "with". These are the words for a constant at the low and the high end of its range.
_ENDS = {
    "l2_kept_share": ("none of the tensors already in L2", "all of the tensors already in L2"),
    "l2_first_miss": ("an L2 that starts to miss early", "an L2 that starts to miss late"),
    "contention_exponent": ("more contention between cores for memory", "less contention between cores for memory"),
}
# Any other is a cost, of this.
_COSTS = {
    "launch_ns": "kernel launches",
    "load_kib": "loads",
    "load_row": "loads of each row",
    "store_row": "stores of each row",
    "short_row": "transfers of short rows",
    "short_load": "loads of short rows into L1",
    "ragged_row": "transfers of unaligned rows",
    "nddma_stride_kib": "strided loads",
    "nddma_scatter": "loads that reorder",
    "simt_call": "SIMT calls",
    "gather_conflict": "bank conflicts in gathers",
    "dependent_add": "chains of dependent additions",
    "scalar_read": "scalar reads from UB",
    "scalar_math": "scalar roots and divisions",
    "queue_use": "queue operations",
    "queue_call": "queue operations",
}


class Variant(NamedTuple):
    name: str
    platform: Platform
    dirty_l2: bool = False
    work: str | None = None  # if set, the variant matters only to kernels that do this work
    shift_us: float | None = None  # if set, it only adds this to every time, and need not be simulated


def variants(platform: Platform, work: Collection[str]) -> list[Variant]:
    """Each changes one thing. `work` is what `Schedule.work_done` names for the kernels in question."""
    chips = [variant for variant in _every(platform) if variant.work is None or variant.work in work]
    return chips + (_fetches(platform) if any(platform.timing[name] for name in work if "_code_" in name) else [])


def _both_ends(constant: str) -> tuple[str, str]:
    _, is_code, cache = constant.partition("_code_")
    what = f"{cache} code fetches" if is_code else _COSTS.get(constant, f"{constant} instructions")
    return _ENDS.get(constant, (f"{what} at their fastest plausible speed", f"{what} at their slowest plausible speed"))


@lru_cache(maxsize=16)
def _every(platform: Platform) -> list[Variant]:
    arch = architecture(platform.arch)
    found = [Variant("L2 full of data still to be written back", platform, dirty_l2=True)]
    for scale in (1 - LATENCY_ERROR, 1 + LATENCY_ERROR):
        latencies = {name: platform.timing[name] * scale for name in _LATENCIES}
        words = f"memory latencies {LATENCY_ERROR:.0%} {'longer' if scale > 1 else 'shorter'}"
        found.append(Variant(words, platform.with_timing(latencies)))
    ranges = {name: platform.unknown(name) for name in arch.constants}
    for name, ends in {**ranges, "contention_exponent": CONTENTION_EXPONENTS}.items():
        work = None if arch.is_common(name) else name
        for words, end in zip(_both_ends(name), ends or ()):
            shift_us = (end - platform.timing[name]) / 1000 if name == "launch_ns" else None
            found.append(Variant(words, platform.with_timing({name: end}), False, work, shift_us))
    found += (Variant(f"HBM at {end:g} GB/s", replace(platform, hbm_gbps=end)) for end in platform.hbm_unknown_gbps)
    return found


@lru_cache(maxsize=16)
def _fetches(platform: Platform) -> list[Variant]:
    """Most kernels were timed on few block counts, which a fixed cost and one for each block both fit.

    The two chips agree with the nominal one when every core is used.
    """
    cores = platform.vector_cores
    whole = platform.timing["fetch_ns"] + platform.timing["fetch_block_ns"] * cores
    starts = {
        "code fetched at a fixed cost, however few cores run": (whole, 0.0),
        "code fetched at a cost for each core": (0.0, whole / cores),
    }
    return [
        Variant(name, platform.with_timing({"fetch_ns": fixed, "fetch_block_ns": each}), work="fetch_ns")
        for name, (fixed, each) in starts.items()
    ]
