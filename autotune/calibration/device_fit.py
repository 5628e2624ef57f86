"""Fit the machine's constants to measured times, within their documented ranges.

The HBM rates belong to a chip; every other constant belongs to its architecture. None belongs to a shape or a row.
"""

import random
from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from ...kernels.isa import Array
from ...tiling.platform import Platform, architecture
from .agreement import TIE
from .timings import Timing

PER_CHIP = ("hbm_read_share", "hbm_write_share")
FOLDS = 5
_NOISE = 0.03  # of a log time: repeats on a device agree to about this, and larger errors count less than squared
_PULL = 0.06  # the error that moving a constant across its whole range must be worth
_ORDER_WEIGHT, _ORDER_MARGIN = 3.0, 0.005  # on tilings of one group that the device tells apart
_STEP = 0.02  # of a log constant, for derivatives: wide enough to see past the machine's small discontinuities


class _Unknown(NamedTuple):
    name: str
    chip: str | None  # None for the whole architecture
    rows: list[int]  # those whose time it moves


def starting_point(platform: Platform, fresh: bool) -> Platform:
    return replace(platform, timing=architecture(platform.arch).documented_timing()) if fresh else platform


class Fit:
    """The constants of one architecture, fitted to its rows."""

    def __init__(self, rows: Sequence[Timing], fresh: bool) -> None:
        self.rows, self.fresh = rows, fresh
        self.chips = {row.case.platform.name: starting_point(row.case.platform, fresh) for row in rows}
        arch = architecture(rows[0].case.platform.arch)
        work = [row.schedule.work_done() for row in rows]
        self.unknowns: list[_Unknown] = []
        for name in (name for name, constant in arch.constants.items() if constant.fit):
            for chip in self.chips if name in PER_CHIP else [None]:
                moved = [
                    number
                    for number, row in enumerate(rows)
                    if chip in (None, row.case.platform.name) and (name not in arch.work or name in work[number])
                ]
                self.unknowns += [_Unknown(name, chip, moved)] if moved else []
        self.low, self.high = np.log([arch.constants[unknown.name].fit or () for unknown in self.unknowns]).T
        starts = [self.chips[chip or next(iter(self.chips))].timing[name] for name, chip, _ in self.unknowns]
        self.start = np.clip(np.log(np.maximum(starts, 1e-9)), self.low + 1e-6, self.high - 1e-6)
        self.measured = np.log([row.measured_us for row in rows])
        pairs = permutations(enumerate(rows), 2)
        ordered = [(i, j) for (i, a), (j, b) in pairs if a.group == b.group and a.measured_us * TIE < b.measured_us]
        self.faster, self.slower = np.array(ordered, np.int64).reshape(-1, 2).T
        self._last: tuple[bytes, Array] = b"", np.zeros(0)
        self.logs: Array = least_squares(
            self._residuals,
            self.start,
            self._jacobian,
            (self.low, self.high),
            loss="soft_l1",
            f_scale=_NOISE,
            x_scale=self.high - self.low,
            ftol=2e-3,
            max_nfev=20,
        ).x

    def platform(self, chip: Platform, logs: Array | None = None) -> Platform:
        """Any chip of the architecture. One without rows keeps its own HBM rates."""
        values = zip(self.unknowns, np.exp(self.logs if logs is None else logs).tolist())
        fitted = {name: float(f"{value:.4g}") for (name, own, _), value in values if own in (None, chip.name)}
        return starting_point(chip, self.fresh).with_timing(fitted)

    def _log_times(self, logs: Array, numbers: Sequence[int]) -> Array:
        chips = {name: self.platform(chip, logs) for name, chip in self.chips.items()}
        rows = (self.rows[number] for number in numbers)
        return np.log([row.schedule.run(chips[row.case.platform.name], row.dirty_l2).time_us for row in rows])

    def _all_log_times(self, logs: Array) -> Array:
        if self._last[0] != logs.tobytes():
            self._last = logs.tobytes(), self._log_times(logs, range(len(self.rows)))
        return self._last[1]

    def _residuals(self, logs: Array, times: Array | None = None) -> Array:
        times = self._all_log_times(logs) if times is None else times
        disorder = np.maximum(0, times[self.faster] - times[self.slower] + _ORDER_MARGIN)
        drift = (logs - self.start) / (self.high - self.low)
        return np.concatenate([times - self.measured, _ORDER_WEIGHT * disorder, _PULL * drift])

    def _jacobian(self, logs: Array) -> Array:
        columns, here = [], self._residuals(logs)
        for place, unknown in enumerate(self.unknowns):
            nudged, times = logs + _STEP * (np.arange(len(logs)) == place), self._all_log_times(logs).copy()
            times[unknown.rows] = self._log_times(nudged, unknown.rows)
            columns.append((self._residuals(nudged, times) - here) / _STEP)
        return np.array(columns).T


def fit_chips(rows: Sequence[Timing], chips: Sequence[Platform], fresh: bool) -> list[Platform]:
    by_arch = {chip.arch: [row for row in rows if row.case.platform.arch == chip.arch] for chip in chips}
    fits = {arch: Fit(its, fresh) for arch, its in by_arch.items() if its}
    return [fits[chip.arch].platform(chip) if chip.arch in fits else starting_point(chip, fresh) for chip in chips]


def simulated_us(rows: Sequence[Timing], fitted: Sequence[Platform]) -> list[float]:
    by_name = {chip.name: chip for chip in fitted}
    return [row.schedule.run(by_name[row.case.platform.name], row.dirty_l2).time_us for row in rows]


def held_out_us(rows: Sequence[Timing], chips: Sequence[Platform], fresh: bool) -> list[float]:
    """Each row's time from a fit that saw no row of its group."""
    groups = list(dict.fromkeys(row.group for row in rows))
    random.Random(0).shuffle(groups)
    fold_of = {group: number % FOLDS for number, group in enumerate(groups)}
    times: dict[int, float] = {}
    for fold in set(fold_of.values()):
        left_out = [number for number, row in enumerate(rows) if fold_of[row.group] == fold]
        fitted = fit_chips([row for row in rows if fold_of[row.group] != fold], chips, fresh)
        times.update(zip(left_out, simulated_us([rows[number] for number in left_out], fitted)))
    return [times[number] for number in range(len(rows))]
