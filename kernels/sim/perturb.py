"""Variants of a chip, one for each way in which our timing constants may be wrong."""

from collections.abc import Collection
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from ...tiling.platform import CODE, Platform, architecture

LATENCY_ERROR = 0.3
CONTENTION_EXPONENTS = (2, 4)
_LATENCIES = ("load_latency_ns", "l2_latency_ns", "store_latency_ns")


class Variant(NamedTuple):
    name: str
    platform: Platform
    dirty_l2: bool = False
    work: str | None = None  # if set, the variant matters only to kernels that do this work
    shift_us: float | None = None  # if set, it only adds this to every time, and need not be simulated


def variants(platform: Platform, work: Collection[str]) -> list[Variant]:
    """Each changes one thing. `work` is what `Schedule.work_done` names for the kernels in question."""
    fetched = [name for name in sorted(work) if name.startswith(CODE) and platform.constant(name)]
    own_code = [
        Variant(f"{name} = {end:g}", platform.with_timing({name: end}), work=name)
        for name in fetched
        for end in platform.unknown(name) or ()
        if end != platform.constant(name)
    ]
    own_code += _cold_starts(platform) if fetched else []
    return [variant for variant in _every(platform) if variant.work is None or variant.work in work] + own_code


@lru_cache(maxsize=16)
def _every(platform: Platform) -> list[Variant]:
    arch, found = architecture(platform.arch), [Variant("a dirty L2", platform, dirty_l2=True)]
    for scale in (1 - LATENCY_ERROR, 1 + LATENCY_ERROR):
        latencies = {name: platform.timing[name] * scale for name in _LATENCIES}
        found.append(Variant(f"latencies {scale - 1:+.0%}", platform.with_timing(latencies)))
    ranges = {name: platform.unknown(name) for name in arch.constants if not name.startswith(CODE)}
    for name, ends in {**ranges, "contention_exponent": CONTENTION_EXPONENTS}.items():
        work = name if name in arch.work or arch.constants[name].group else None
        for end in ends or ():
            shift_us = (end - platform.timing[name]) / 1000 if name == "launch_ns" else None
            found.append(Variant(f"{name} = {end:g}", platform.with_timing({name: end}), False, work, shift_us))
    slow_or_fast = [
        Variant(f"HBM at {end:g} GB/s", replace(platform, hbm_gbps=end)) for end in platform.hbm_unknown_gbps
    ]
    return found + slow_or_fast


@lru_cache(maxsize=16)
def _cold_starts(platform: Platform) -> list[Variant]:
    """Most kernels were timed on few block counts, which a fixed cost and one for each block both fit.

    The two chips agree with the nominal one when every core is used.
    """
    cores = platform.vector_cores
    whole = platform.timing["fetch_ns"] + platform.timing["fetch_block_ns"] * cores
    starts = {"a fixed cold start": (whole, 0.0), "a cold start for each block": (0.0, whole / cores)}
    return [
        Variant(name, platform.with_timing({"fetch_ns": fixed, "fetch_block_ns": each}), work="fetch_ns")
        for name, (fixed, each) in starts.items()
    ]
