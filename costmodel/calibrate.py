"""Fit the cost model to the machine, by running kernels on it as one would on a chip.

First, one-instruction kernels give the cycles of each kind of work. Then whole kernels, on random problems of every
built-in operator, fit the coefficients of launch, latency and contention. Other problems are kept back to judge it.
"""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..kernels.isa import Array
from ..kernels.microbench import cycles_per_unit, least_transfer_cycles
from ..kernels.timing import time_us
from ..tiling.case import Case, resolve_on
from ..tiling.ops import built_in
from ..tiling.platform import Platform, architecture
from ..tiling.sampling import Sampler
from .features import ISSUE, Features, features
from .model import CostModel, probe_knobs
from .terms import Chip

_FIT_PROBLEMS, _HELD_OUT_PROBLEMS = 110, 40
_MOST_STEPS = 40_000


class Sample(NamedTuple):
    """Some tilings of one layout, and their simulated times."""

    problem: int
    features: Features
    times_us: Array


@dataclass(frozen=True)
class Accuracy:
    """Predicted against simulated, on problems left out of the fit."""

    problems: int
    tilings: int
    median_error: float
    p90_error: float
    rank_correlation: float  # Spearman's, among the tilings of one problem; the median over problems


def _cases(platform: Platform, rng: random.Random, count: int) -> Iterator[Case]:
    runnable = [operator for operator in built_in() if platform.arch in operator.archs]
    groups = [[operator] for operator in runnable if operator.vendor] + [[op for op in runnable if not op.vendor]]
    for number in range(count):
        operator = rng.choice(groups[number % len(groups)])
        overflows_l2 = rng.random() < 0.12
        elements = platform.l2_bytes * rng.uniform(0.2, 1) if overflows_l2 else 2 ** rng.uniform(10, 24)
        yield resolve_on(operator, platform, operator.example(rng, int(min(elements, 2**28))))


def samples(platform: Platform, model: CostModel, seed: int, count: int) -> list[Sample]:
    """Tilings that `model` finds plausible: accuracy among hopeless ones is worth nothing to a search."""
    rng, generator, found = random.Random(seed), np.random.default_rng(seed), []
    for number, case in enumerate(_cases(platform, rng, count)):
        for layout in rng.sample(case.layouts, min(3, len(case.layouts))):
            sampler = Sampler(layout)
            points = np.unique(sampler.draw(generator, 100), axis=1)
            scores = model.score(case, layout.template, sampler.knobs(points))
            times = np.where(scores.steps <= _MOST_STEPS, scores.time_us, np.inf)
            plausible = np.flatnonzero(times < 2 * times.min())
            if len(plausible):
                chosen = points[:, generator.permutation(plausible)[: 12 // min(3, len(case.layouts))]]
                read = features(probe_knobs(case, layout.template, sampler.knobs(chosen)), model.cycles)
                simulated = [time_us(case, case.tiling(layout.template, sampler.knobs(point))) for point in chosen.T]
                found.append(Sample(number, read, np.array(simulated)))
    return found


def _predict(model: CostModel, platform: Platform, data: list[Sample]) -> Array:
    return np.concatenate([model.terms_us(sample.features, platform).sum(axis=1) for sample in data])


def accuracy(model: CostModel, platform: Platform, seed: int = 1) -> Accuracy:
    """The fit draws its problems from seed 0, so any other seed gives shapes that it has not seen."""
    data = samples(platform, model, seed, _HELD_OUT_PROBLEMS)
    predicted, simulated = _predict(model, platform, data), np.concatenate([sample.times_us for sample in data])
    problem = np.concatenate([np.full(len(sample.times_us), sample.problem) for sample in data])
    correlations = []
    for number in np.unique(problem):
        ranks = [times[problem == number].argsort(kind="stable").argsort() for times in (predicted, simulated)]
        if len(ranks[0]) >= 4:
            correlations.append(np.corrcoef(*ranks)[0, 1])
    median, p90 = np.quantile(abs(predicted / simulated - 1), [0.5, 0.9]).tolist()
    return Accuracy(len(np.unique(problem)), len(problem), median, p90, float(np.median(correlations)))


def fit(platform: Platform) -> CostModel:
    from scipy.optimize import least_squares

    cycles = {name: _rounded(cycles_per_unit(platform, name)) for name in architecture(platform.arch).work}
    model = CostModel(cycles | {ISSUE: _rounded(least_transfer_cycles(platform))}, Chip())
    data = samples(platform, model, 0, _FIT_PROBLEMS)
    simulated, start = np.concatenate([sample.times_us for sample in data]), np.log(Chip())

    def candidate(logs: Array) -> CostModel:
        return replace(model, chip=Chip(*np.exp(logs).tolist()))

    def residuals(logs: Array) -> Array:
        # The weak pull towards the start holds coefficients that the samples say nothing about.
        return np.concatenate([np.log(_predict(candidate(logs), platform, data) / simulated), 0.02 * (logs - start)])

    limits = start - 6, np.where(np.array(Chip._fields) == "exponent", math.log(12), start + 6)
    best = least_squares(residuals, start, loss="soft_l1", f_scale=0.02, bounds=limits, ftol=1e-4, max_nfev=40).x
    return replace(model, chip=Chip(*map(_rounded, candidate(best).chip)))


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")
