"""How well some times agree with the measured ones."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from .timings import Timing

TIE = 1.05  # measured times closer than this do not order two tilings


@dataclass(frozen=True)
class Errors:
    rows: int
    median: float
    p90: float


@dataclass(frozen=True)
class Agreement:
    errors: dict[str, Errors]  # for each operator in each context, with the typical kernels taken together
    pairs: int  # of tilings in one group that the device tells apart
    pairs_ordered: int
    worst_pick: float  # over the groups: how much slower on the device our favourite is than the best


def family(timing: Timing) -> str:
    operator, context = timing.case.operator, timing.case.problem.context
    name = "elementwise" if operator.author == "typical" else operator.name
    return name if context == "isolated" else f"{name}, {context}"


def agreement(timings: Sequence[Timing], times_us: Sequence[float]) -> Agreement:
    errors, groups = defaultdict(list), defaultdict(list)
    for timing, time_us in zip(timings, times_us):
        errors[family(timing)].append(abs(time_us / timing.measured_us - 1))
        groups[timing.group].append((time_us, timing.measured_us))
    ordered = [a[0] < b[0] for group in groups.values() for a, b in permutations(group, 2) if a[1] * TIE < b[1]]
    summary = {
        name: Errors(len(each), float(np.median(each)), float(np.quantile(each, 0.9, method="inverted_cdf")))
        for name, each in sorted(errors.items())
    }
    return Agreement(summary, len(ordered), sum(ordered), max(map(loss_of_pick, groups.values())))


def mean_error(timings: Sequence[Timing], times_us: Sequence[float]) -> float:
    """As a ratio's distance from 1, so that too fast and too slow count alike."""
    return float(
        np.expm1(np.mean([abs(np.log(time_us / timing.measured_us)) for timing, time_us in zip(timings, times_us)]))
    )


def loss_of_pick(tilings: Sequence[tuple[float, float]]) -> float:
    """From our time and the device's for each: how much slower on the device our favourite is than the best.

    Of tilings that we cannot tell apart, assume that we pick the slowest.
    """
    _, picked_us = min(tilings, key=lambda times: (times[0], -times[1]))
    return picked_us / min(measured_us for _, measured_us in tilings) - 1


def roofline_us(timing: Timing) -> float:
    """The plainest rival: all bytes at the nominal HBM rate."""
    return timing.case.form.moved_bytes / timing.case.platform.hbm_gbps / 1000
