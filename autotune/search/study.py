"""The Optuna study of one problem. Its objective is the cost model, and its best trials become finalists."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial

from ...tiling.errors import ProblemError
from ..options import Options
from ..records import Hint, rule_hint
from .finalists import Finalists
from .hedge import HEDGED_SIMULATIONS
from .pool import Candidate, Pool
from .screen import screen

MOST_SIMULATIONS = 64 - HEDGED_SIMULATIONS  # the vendor's tiling included
DEFAULT_TRIALS = {"screen": MOST_SIMULATIONS - 1, "tpe": 300, "random": 300, "exhaustive": 20_000}
_MOST_POINTS, _BATCH = 50_000_000, 8192
_HOPELESS = 1.5  # times the best simulated time: the exhaustive sampler stops at predictions above this


class ProposalSampler(optuna.samplers.BaseSampler):
    """Hands Optuna the parameters that a batch strategy has chosen for the next trial."""

    def __init__(self) -> None:
        self.proposal: dict[str, int] = {}

    def infer_relative_search_space(self, study: optuna.Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        return {}

    def sample_relative(self, study: optuna.Study, trial: FrozenTrial, search_space: dict[str, Any]) -> dict[str, Any]:
        return {}

    def sample_independent(
        self, study: optuna.Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> int:
        return self.proposal[param_name]


def suggest(trial: optuna.Trial, pool: Pool) -> tuple[int, tuple[int, ...]]:
    """A layout, and a value for each of its knobs. Parameters count a knob's values from 1, so that they take logs."""
    layout: int = trial.suggest_categorical("layout", range(len(pool.samplers)))
    return layout, tuple(
        knob.values[trial.suggest_int(f"{layout}.{knob.name}", 1, len(knob.values), log=bool(knob.extent)) - 1]
        for knob in pool.samplers[layout].layout.knobs
    )


def parameters(pool: Pool, layout: int, point: Sequence[int]) -> dict[str, int]:
    """The inverse of `suggest`."""
    knobs = pool.samplers[layout].layout.knobs
    return {"layout": layout} | {f"{layout}.{knob.name}": knob.values.index(at) + 1 for knob, at in zip(knobs, point)}


@contextmanager
def new_study(sampler: optuna.samplers.BaseSampler) -> Iterator[optuna.Study]:
    """An in-memory study that logs nothing, whatever the program around it has set."""
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield optuna.create_study(sampler=sampler)
    finally:
        optuna.logging.set_verbosity(verbosity)


def search(pool: Pool, finalists: Finalists, hints: Sequence[Hint], options: Options) -> None:
    """Fill `finalists`. The vendor's rule and the hints are where every sampler starts."""
    if not pool.samplers:
        return
    starts = [rule_hint(pool.case), *hints]
    trials = options.trials or DEFAULT_TRIALS[options.sampler]
    if options.sampler in ("tpe", "random"):
        return _sample_then_simulate(pool, finalists, starts, trials, options)
    proposals = (
        screen(pool, finalists, starts, options.seed) if options.sampler == "screen" else _every(pool, finalists)
    )
    with new_study(sampler := ProposalSampler()) as study:
        for number, candidate in enumerate(proposals, 1):
            if finalists.best_time_us < math.inf and not finalists.has_time_for(finalists.run_seconds):
                break
            sampler.proposal = parameters(pool, candidate.layout, candidate.point)
            trial = study.ask()
            finalists.time(pool.tiling(Candidate(*suggest(trial, pool), candidate.predicted_us)))
            study.tell(trial, candidate.predicted_us)
            thrifty = options.trials is None and options.sampler == "screen"
            if number >= trials or finalists.out_of_time() or (thrifty and finalists.spent()):
                break


def _sample_then_simulate(
    pool: Pool, finalists: Finalists, starts: Sequence[Hint], trials: int, options: Options
) -> None:
    kind = optuna.samplers.TPESampler if options.sampler == "tpe" else optuna.samplers.RandomSampler
    found: set[Candidate] = set()
    with new_study(kind(seed=options.seed)) as study:
        for layout, points in pool.adapted(starts).items():
            for point in dict.fromkeys(map(tuple, points.T.tolist())):
                study.enqueue_trial(parameters(pool, layout, point))
        for _ in range(trials):
            trial = study.ask()
            layout, point = suggest(trial, pool)
            sampler = pool.samplers[layout]
            predicted = pool.model.score(pool.case, sampler.layout.template, sampler.knobs(np.array(point))).time_us[0]
            study.tell(trial, float(predicted))
            found.add(Candidate(layout, point, float(predicted)))
            if finalists.out_of_time():
                break
    for candidate in sorted(found, key=lambda candidate: (candidate.predicted_us, candidate)):
        if math.isfinite(candidate.predicted_us):
            finalists.time(pool.tiling(candidate))
        if len(finalists.times_us) >= MOST_SIMULATIONS or finalists.spent() or finalists.out_of_time():
            break


def _every(pool: Pool, finalists: Finalists) -> Iterator[Candidate]:
    """Score the whole space, and propose it from the best prediction down."""
    size = sum(sampler.size for sampler in pool.samplers)
    if size > _MOST_POINTS:
        raise ProblemError(f"the space has {size:,} points, and the exhaustive sampler takes {_MOST_POINTS:,}")
    batches = ([(n, start) for start in range(0, sampler.size, _BATCH)] for n, sampler in enumerate(pool.samplers))
    for layout, start in chain(*batches):
        if pool.points and finalists.out_of_time():
            break
        pool.add(layout, pool.samplers[layout].every(start, start + _BATCH), _BATCH, _HOPELESS * finalists.best_time_us)
    for entry in pool.predicted_us.argsort(kind="stable"):
        candidate = pool.candidate(entry)
        if candidate.predicted_us > _HOPELESS * finalists.best_time_us:
            return
        if pool.tiling(candidate) not in finalists.times_us:
            yield candidate
