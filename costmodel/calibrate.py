"""Fit the cost model's coefficients to simulated kernels, on random problems of every built-in operator.

Other problems are kept back to judge the fit. Each operator draws its own, so a new one leaves the others' alone.
"""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..kernels.lang.isa import Array
from ..kernels.lang.program import unroll
from ..kernels.sim.programs import schedule_program
from ..tiling.case import Case, resolve_on
from ..tiling.ops import built_in
from ..tiling.platform import Platform
from ..tiling.problem import CONTEXTS
from ..tiling.sampling import Lattice
from .features import Features, features
from .model import CostModel, probe_knobs
from .terms import Coefficients, terms_us

_FIT_PROBLEMS, _HELD_OUT_PROBLEMS = 24, 8  # of each operator
_LAYOUTS, _DRAWN, _MOST_STEPS = 6, 400, 400_000
_CONTENDING = 1.15  # the model is fitted to tilings within this factor of a problem's best prediction
_PLAUSIBLE = 2.0  # and judged on those within this one


class TimedBatch(NamedTuple):
    """Some tilings of one layout, and their simulated times."""

    problem: int
    platform: Platform
    features: list[Features]
    times_us: Array


@dataclass(frozen=True)
class Accuracy:
    """Predicted against simulated, on problems left out of the fit."""

    problems: int
    tilings: int
    median_error: float
    p90_error: float
    rank_correlation: float  # Spearman's, among the tilings of one problem; the median over problems


def _cases(platform: Platform, seed: int, count: int) -> Iterator[Case]:
    """`count` for each of the vendor's operators, and as many for the declared kernels together."""
    runnable = [operator for operator in built_in() if platform.arch in operator.archs]
    declared = [operator for operator in runnable if operator.author != "vendor"]
    for group in [*([operator] for operator in runnable if operator not in declared), declared]:
        rng = random.Random(f"{seed} {group[0].name}")
        for _ in range(count):
            operator, overflows_l2 = rng.choice(group), rng.random() < 0.12
            elements = platform.l2_bytes * rng.uniform(0.2, 1) if overflows_l2 else 2 ** rng.uniform(10, 24)
            problem = operator.example(rng, int(min(elements, 2**28)))
            yield resolve_on(operator, platform, problem | {"context": rng.choice(("isolated", *CONTEXTS))})


def samples(platform: Platform, model: CostModel, seed: int, count: int, slack: float = _PLAUSIBLE) -> list[TimedBatch]:
    """Tilings that `model` puts within `slack` times the best: accuracy among hopeless ones is worth nothing."""
    found = []
    for number, case in enumerate(_cases(platform, seed, count)):
        rng, generator, drawn = random.Random(seed), np.random.default_rng([seed, *case.form.sizes]), []
        for lattice in map(Lattice, rng.sample(case.layouts, min(_LAYOUTS, len(case.layouts)))):
            points = np.unique(lattice.draw(generator, _DRAWN), axis=1)
            scores = model.score(case, lattice.layout.template, lattice.knobs(points))
            drawn.append((lattice, points, np.where(scores.steps <= _MOST_STEPS, scores.time_us, np.inf)))
        below_us = slack * min((times.min() for *_, times in drawn), default=0)
        close = [(lattice, points[:, times < below_us]) for lattice, points, times in drawn if times.min() < below_us]
        for lattice, points in close[:3]:
            chosen, template = generator.permutation(points, axis=1)[:, : 12 // len(close[:3])], lattice.layout.template
            read = features(probe_knobs(case, template, lattice.knobs(chosen)))
            programs = (unroll(case, case.tiling(template, lattice.knobs(point))) for point in chosen.T)
            simulated = [schedule_program(program).run(platform).time_us for program in programs]
            found.append(TimedBatch(number, platform, read, np.array(simulated)))
    return found


def _predict(model: CostModel, data: list[TimedBatch]) -> Array:
    return np.concatenate([terms_us(each.features, each.platform, model.coefficients).sum(axis=1) for each in data])


def accuracy(model: CostModel, platform: Platform, seed: int = 1) -> Accuracy:
    """The fit draws its problems from seed 0, so any other seed gives shapes that it has not seen."""
    from scipy.stats import spearmanr

    data = samples(platform, model, seed, _HELD_OUT_PROBLEMS)
    predicted, simulated = _predict(model, data), np.concatenate([sample.times_us for sample in data])
    problem = np.concatenate([np.full(len(sample.times_us), sample.problem) for sample in data])
    pairs = ((predicted[problem == number], simulated[problem == number]) for number in np.unique(problem))
    correlations = [spearmanr(*pair).statistic for pair in pairs if min(len(set(times)) for times in pair) >= 4]
    median, p90 = np.quantile(abs(predicted / simulated - 1), [0.5, 0.9]).tolist()
    return Accuracy(len(np.unique(problem)), len(problem), median, p90, float(np.median(correlations)))


def fit(*platforms: Platform) -> CostModel:
    """One set of coefficients for all of these chips."""
    from scipy.optimize import least_squares

    start = np.log(Coefficients())
    unfitted = CostModel(Coefficients())
    data = [sample for chip in platforms for sample in samples(chip, unfitted, 0, _FIT_PROBLEMS, _CONTENDING)]
    simulated = np.concatenate([sample.times_us for sample in data])

    def residuals(logs: Array) -> Array:
        predicted = _predict(CostModel(Coefficients(*np.exp(logs).tolist())), data)
        # The weak pull towards the start holds coefficients that the samples say nothing about.
        return np.concatenate([np.log(predicted / simulated), 0.02 * (logs - start)])

    limits = start - 2, start + 2
    best = least_squares(residuals, start, loss="soft_l1", f_scale=0.02, bounds=limits, ftol=1e-3, max_nfev=20).x
    return CostModel(Coefficients(*(float(f"{value:.4g}") for value in np.exp(best))))
