"""Fit the simulator's constants to measured times and pipe counters, within their documented ranges.

The HBM rates belong to a chip, and every other constant to the architecture. A constant is fitted only if the
measurements of three shapes or more bear on it.
"""

import math
import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from ....kernels.lang.isa import LOAD, STORE, Array
from ....tiling.platform import IN_MODEL, Platform, architecture
from ....tiling.shipped_chips import timed_relative
from .agreement import TIE
from .timings import Timing, counters_us

PER_CHIP = ("hbm_read_share", "hbm_write_share")
FOLDS, LEAST_SHAPES = 5, 3
_NOISE = 0.03  # of a log time: repeats on a device agree to about this, and larger errors count less than squared
_IN_MODEL_WEIGHT = 0.5  # what ran before a kernel moves its time, and no measurement says what that was
_OUTLIER = 0.3  # errors in a model are capped near this, since larger ones mean that the inputs were not in L2
_COUNTER_WEIGHTS = {"vector": 0.5, LOAD: 0.1, STORE: 0.1}  # a transfer's counter includes waiting that we only guess
_COUNTER_FLOOR_US = 0.2  # shorter counters are mostly the cost of starting a pipe
_PULL = 0.06  # the penalty, as a log error, for moving a constant across its whole range
_ORDER_WEIGHT, _ORDER_MARGIN = 3.0, 0.005  # on tilings of one group that the device tells apart
_GAIN_WEIGHT = 1.0  # on the ratios between them, which is what a speed-up is
_STEP = 0.02  # of a log constant, for derivatives: wide enough to see past the simulator's small discontinuities
_SIGMAS, _LEAST_SPREAD = 3, 0.2  # a narrowed range reaches this many standard errors each way, and at least this far
_ON_A_BOUND = 0.01  # of a constant's range
_NO_START = dict.fromkeys(("launch_ns", "set_up_cycles", "least_blocks", "fetch_ns", "fetch_block_ns"), 0.0)


class _Unknown(NamedTuple):
    name: str
    chip: str | None  # None for the whole architecture


def _has_own_cores(timing: Timing) -> bool:
    return timing.sketch.main.core is not architecture(timing.case.platform.arch).cores["vector"]


def constants_of(timing: Timing) -> list[str]:
    """Those that a measurement may move. One on cube cores moves only the groups that its operator names."""
    arch, done, groups = (
        architecture(timing.case.platform.arch),
        timing.sketch.work_done(),
        timing.case.operator.timing_groups,
    )
    used = (
        name for name, constant in arch.constants.items() if constant.fit and (name in done or arch.is_common(name))
    )
    return [name for name in used if arch.constants[name].group in groups or not _has_own_cores(timing)]


class _Runs:
    """One measurement, simulated. A run is kept, and serves for all constants that only shift its start."""

    def __init__(self, timing: Timing, chip: Platform) -> None:
        self.timing, self.names, self._kept = (
            timing,
            constants_of(timing),
            dict[tuple[float, ...], tuple[float, list[float]]](),
        )
        self._timed_by = [name for name in self.names if name not in _NO_START and "_code_" not in name]
        self._thinning = timing.simulated_us(chip) / timing.sketch.run(timing.clocked(chip)).time_us

    def errors(self, chip: Platform) -> list[float]:
        """The log error of its time, and then the weighted ones of its counters."""
        timing, key, chip = self.timing, tuple(chip.timing[name] for name in self._timed_by), self.timing.clocked(chip)
        if key not in self._kept:
            counted = bool(timing.counters_us) and not _has_own_cores(timing)
            run = timing.sketch.run(chip.with_timing(_NO_START), record_starts=counted)
            errors = _counter_errors(counters_us(timing.sketch, run), timing.counters_us) if counted else []
            self._kept[key] = run.time_us * self._thinning, errors
        time_us, errors = self._kept[key]
        return [math.log((time_us + timing.sketch.start_ns(chip) / 1000) / timing.measured_us), *errors]

    def bears_on(self, name: str, chip: Platform) -> bool:
        """Whether a device could tell the two ends of this constant's range apart."""
        low, high = (
            self.errors(chip.with_timing({name: end})) for end in architecture(chip.arch).constants[name].fit or ()
        )
        return bool(np.abs(np.subtract(low, high)).max() > _NOISE)


def _supported(runs: Sequence[_Runs], chips: Mapping[str, Platform]) -> list[_Unknown]:
    """The constants that enough shapes bear on."""
    shapes = defaultdict[_Unknown, set[object]](set)
    for each in runs:
        chip = chips[each.timing.case.platform.name]
        for name in each.names:
            found = shapes[_Unknown(name, timed_relative(chip.name) if name in PER_CHIP else None)]
            if len(found) < LEAST_SHAPES and each.timing.shape not in found and each.bears_on(name, chip):
                found.add(each.timing.shape)
    return sorted((unknown for unknown, found in shapes.items() if len(found) == LEAST_SHAPES), key=repr)


class Fit:
    """The constants of one architecture, fitted to its measurements. `chips` are where the fit starts, by name."""

    def __init__(self, runs: Sequence[_Runs], chips: Mapping[str, Platform], unknowns: Sequence[_Unknown]) -> None:
        timings = [each.timing for each in runs]
        self._runs, self.unknowns, self.arch = runs, unknowns, architecture(timings[0].case.platform.arch)
        self.chips = {timing.case.platform.name: chips[timing.case.platform.name] for timing in timings}
        self.low, self.high = np.log([self.arch.constants[name].fit or () for name, _ in unknowns]).T
        timed = {timed_relative(name): chip for name, chip in self.chips.items()}
        starts = [timed[chip or next(iter(timed))].timing[name] for name, chip in unknowns]
        self.start = np.clip(np.log([start or 1 for start in starts]), self.low + 1e-6, self.high - 1e-6)
        self._measured = np.log([timing.measured_us for timing in timings])
        self._in_model = np.array([timing.case.problem.context == IN_MODEL for timing in timings])
        self._group = np.unique([timing.group for timing in timings], return_inverse=True)[1]
        is_faster = (self._group[:, None] == self._group) & (self._measured[:, None] + np.log(TIE) < self._measured)
        self._faster, self._slower = np.nonzero(is_faster)
        self._solution = least_squares(
            self._residuals,
            self.start,
            self._jacobian,
            (self.low, self.high),
            loss="soft_l1",
            f_scale=_NOISE,
            x_scale=self.high - self.low,
            ftol=1e-3,
            max_nfev=30,
        )

    def platform(self, chip: Platform) -> Platform:
        """Any chip of the architecture. One without measurements keeps its own HBM rates."""
        return replace(self._with(chip, self._solution.x), ranges={**chip.ranges, **self._ranges()})

    def on_a_bound(self) -> list[str]:
        """The constants that the measurements would push further than their range allows."""
        along = (self._solution.x - self.low) / (self.high - self.low)
        return [
            f"{name}{f' of {chip}' if chip else ''} = {np.exp(value):.3g}, the {'least' if place < 0.5 else 'most'}"
            for (name, chip), value, place in zip(self.unknowns, self._solution.x, along)
            if not _ON_A_BOUND < place < 1 - _ON_A_BOUND
        ]

    def _ranges(self) -> dict[str, tuple[float, float]]:
        """For each poorly known constant, the part of its documented range that the measurements leave open.

        The standard errors allow for constants that can stand in for each other, and leave out the pull to the start.
        """
        count, ranges = len(self.unknowns), {}
        slopes = self._solution.jac[:-count]
        variance = max(_NOISE**2, 2 * self._solution.cost / max(1, len(slopes) - count))
        errors = np.sqrt(variance * np.diag(np.linalg.inv(slopes.T @ slopes + 1e-9 * np.eye(count))))
        for (name, _), value, error in zip(self.unknowns, np.exp(self._solution.x), errors):
            constant = self.arch.constants[name]
            reach = max(_SIGMAS * error, _LEAST_SPREAD) * value  # times are linear in a constant, not in its log
            if constant.unknown and not constant.varies:
                least, most = np.clip([value - reach, value + reach], *constant.unknown)
                ranges[name] = _rounded(least), _rounded(most)
        return ranges

    def _with(self, chip: Platform, logs: Array) -> Platform:
        values = zip(self.unknowns, np.exp(logs).tolist())
        owners = None, timed_relative(chip.name)
        return chip.with_timing({name: _rounded(value) for (name, owner), value in values if owner in owners})

    def _residuals(self, logs: Array) -> Array:
        chips = {name: self._with(chip, logs) for name, chip in self.chips.items()}
        found = [each.errors(chips[each.timing.case.platform.name]) for each in self._runs]
        errors, counters = np.array([each[0] for each in found]), [error for each in found for error in each[1:]]
        times, sizes = errors + self._measured, np.bincount(self._group)
        within_groups = (errors - (np.bincount(self._group, errors) / sizes)[self._group])[sizes[self._group] > 1]
        disorder = np.maximum(0, times[self._faster] - times[self._slower] + _ORDER_MARGIN)
        drift = (logs - self.start) / (self.high - self.low)
        errors = np.where(self._in_model, _IN_MODEL_WEIGHT * _capped(errors), errors)
        return np.concatenate([errors, counters, _GAIN_WEIGHT * within_groups, _ORDER_WEIGHT * disorder, _PULL * drift])

    def _jacobian(self, logs: Array) -> Array:
        here = self._residuals(logs)
        return np.array([(self._residuals(logs + nudge) - here) / _STEP for nudge in _STEP * np.eye(len(logs))]).T


def _counter_errors(ours: Mapping[str, float], measured: Mapping[str, float]) -> list[float]:
    """A transfer's counter depends on where the data lay, and the vector pipe's does not."""
    errors = {
        pipe: np.log((ours[pipe] + _COUNTER_FLOOR_US) / (us + _COUNTER_FLOOR_US)) for pipe, us in measured.items()
    }
    counted = {pipe: error if pipe == "vector" else _capped(error) for pipe, error in errors.items()}
    return [_COUNTER_WEIGHTS[pipe] * float(error) for pipe, error in counted.items()]


def _capped(errors: Array) -> Array:
    capped: Array = _OUTLIER * np.tanh(errors / _OUTLIER)
    return capped


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")


def fit_chips(timings: Sequence[Timing], chips: Sequence[Platform]) -> tuple[dict[str, Platform], list[str]]:
    """The chips by name, and the constants that ended on a bound. Vector kernels come first; others build on them."""
    fitted, on_a_bound = {chip.name: chip for chip in chips}, list[str]()
    for arch, own_cores in sorted({(timing.case.platform.arch, _has_own_cores(timing)) for timing in timings}):
        its_timings = (
            timing for timing in timings if timing.case.platform.arch == arch and _has_own_cores(timing) == own_cores
        )
        runs = [_Runs(timing, fitted[timing.case.platform.name]) for timing in its_timings]
        if unknowns := _supported(runs, fitted):
            fit = Fit(runs, fitted, unknowns)
            fitted |= {name: fit.platform(chip) for name, chip in fitted.items() if chip.arch == arch}
            on_a_bound += [f"{arch}: {line}" for line in fit.on_a_bound()]
    return fitted, on_a_bound


def held_out_us(timings: Sequence[Timing], chips: Sequence[Platform], folds: int = FOLDS) -> list[float]:
    """Each time from a fit that saw no measurement of its shape. Each operator's shapes are spread over the folds."""
    shapes = list(dict.fromkeys(timing.shape for timing in timings))
    random.Random(0).shuffle(shapes)
    fold_of = {shape: number % folds for number, shape in enumerate(sorted(shapes, key=lambda shape: str(shape[0])))}
    times: dict[int, float] = {}
    for fold in set(fold_of.values()):
        fitted, _ = fit_chips([timing for timing in timings if fold_of[timing.shape] != fold], chips)
        left_out = ((number, timing) for number, timing in enumerate(timings) if fold_of[timing.shape] == fold)
        times |= {number: timing.simulated_us(fitted[timing.case.platform.name]) for number, timing in left_out}
    return [times[number] for number in range(len(timings))]
