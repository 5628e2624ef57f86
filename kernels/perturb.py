"""Variants of a chip, one for each way in which our timing constants may be wrong."""

from collections.abc import Collection
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from ..tiling.platform import Platform, architecture

LATENCY_ERROR = 0.3
CONTENTION_EXPONENTS = (2, 4)


class Variant(NamedTuple):
    name: str
    platform: Platform
    dirty_l2: bool = False
    work: str | None = None  # if set, the variant matters only to kernels that do this work
    shift_us: float | None = None  # if set, it only adds this to every time, and need not be simulated


def variants(platform: Platform, work: Collection[str]) -> list[Variant]:
    """Each changes one thing. `work` names the work that the kernels in question do."""
    return [variant for variant in _every(platform) if variant.work is None or variant.work in work]


@lru_cache(maxsize=16)
def _every(platform: Platform) -> list[Variant]:
    arch, found = architecture(platform.arch), [Variant("a dirty L2", platform, dirty_l2=True)]
    for scale in (1 - LATENCY_ERROR, 1 + LATENCY_ERROR):
        latencies = {name: platform.timing[name] * scale for name in ("load_latency_ns", "store_latency_ns")}
        found.append(Variant(f"latencies {scale - 1:+.0%}", platform.with_timing(latencies)))
    ends = [("contention_exponent", CONTENTION_EXPONENTS)]
    for name, both in ends + [
        (name, constant.unknown) for name, constant in arch.constants.items() if constant.unknown
    ]:
        work = name if name in arch.work else None
        for end in both:
            shift_us = (end - platform.timing[name]) / 1000 if name == "launch_ns" else None
            found.append(Variant(f"{name} = {end:g}", platform.with_timing({name: end}), False, work, shift_us))
    return found + [
        Variant(f"HBM at {end:g} GB/s", replace(platform, hbm_gbps=end)) for end in platform.hbm_unknown_gbps
    ]
