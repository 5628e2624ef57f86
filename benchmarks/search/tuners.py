"""tiletune and its peers behind one meter. Every tuner starts with the vendor's time, and repeats cost nothing."""

import contextlib
import io
import itertools
import math
import random
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any
from unittest import mock

import numpy as np
import optuna
from spaces import OPTIONS, Solved

from tiletune.autotune.search import study
from tiletune.autotune.search.finalists import Finalists
from tiletune.autotune.search.parameters import Parameters
from tiletune.autotune.search.space import Point, Space
from tiletune.autotune.search.tune import run_study
from tiletune.costmodel.library import model_for
from tiletune.tiling.operator import Tiling

GOAL = 0.01  # a run has succeeded once its regret is down to this, and a peer is stopped there
PEER_SIMULATIONS, PEER_SECONDS = 2000, 5.0
_TRIALS_PER_ROUND, _SIMULATED_PER_ROUND = 10, 2  # of TPE on predictions
Trace = list[tuple[int, float, float]]  # simulations, CPU seconds, the best simulated time so far


class Enough(BaseException):
    """Ends a peer's run from inside its objective."""


class Meter(Finalists):
    def __init__(self, solved: Solved) -> None:
        self._started, self._goal_us = time.process_time(), solved.best_us * (1 + GOAL)
        super().__init__(solved.case)
        self._best_us = math.inf if solved.rule_is_unsafe else self.rule_time_us
        self.trace: Trace = []
        self.note()

    def note(self) -> None:
        self.trace.append((len(self.times_us), time.process_time() - self._started, self._best_us))

    def time(self, tiling: Tiling) -> float:
        known, time_us = tiling in self.times_us, super().time(tiling)
        if not known and time_us < self._best_us:
            self._best_us = time_us
            self.note()
        return time_us

    def objective(self, space: Space, point: Point | None) -> float:
        """For peers: the simulated time, or infinity for an illegal point."""
        spent = len(self.times_us) >= PEER_SIMULATIONS or time.process_time() - self._started > PEER_SECONDS
        if spent or self._best_us <= self._goal_us:
            raise Enough
        return math.inf if point is None else self.time(space.tiling(point))


def tiletune(solved: Solved, seed: int) -> Trace:
    """It runs until it stops by itself, which the last entry of its trace notes."""
    meter = Meter(solved)
    with mock.patch.object(study, "Finalists", lambda *_, **__: meter):
        run_study(solved.case, replace(OPTIONS, seed=seed, min_gain=0))
    meter.note()
    return meter.trace


def _predicted_us(space: Space, point: Point) -> float:
    """Infinite for an illegal point."""
    lattice, model = space.lattices[point.layout], model_for(space.case.platform)
    return float(model.score(space.case, lattice.layout.template, lattice.knobs(np.array(point.values))).time_us[0])


def _legal(solved: Solved, space: Space) -> Callable[[Point], bool]:
    """A large space has no list of its legal points, so there the cost model is asked."""
    return set(solved.legal).__contains__ if solved.legal else lambda point: _predicted_us(space, point) < math.inf


def _tpe_trials(space: Space, seed: int, objective: Callable[[Point], float]) -> Iterator[None]:
    """Runs one trial at each turn, the first with the vendor's knobs."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    parameters, trials = Parameters(space), optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    trials.enqueue_trial(parameters.of_tiling(space.case.rule))
    while True:
        trials.tell(trial := trials.ask(), objective(parameters.suggest(trial)))
        yield


def tpe(solved: Solved, seed: int) -> Trace:
    space = Space(solved.case, OPTIONS)
    legal, meter = _legal(solved, space), Meter(solved)
    with contextlib.suppress(Enough):
        for _ in _tpe_trials(space, seed, lambda point: meter.objective(space, point if legal(point) else None)):
            pass
    return meter.trace


def tpe_on_predictions(solved: Solved, seed: int) -> Trace:
    """It has our cost model. Every few trials it simulates its best predictions that it has not simulated yet."""
    space, meter = Space(solved.case, OPTIONS), Meter(solved)
    predicted_us: dict[Point, float] = {}
    tilings: dict[Point, Tiling] = {}

    def predict(point: Point) -> float:
        meter.objective(space, None)
        if point not in predicted_us:
            predicted_us[point] = _predicted_us(space, point)
            if predicted_us[point] < math.inf:
                tilings[point] = space.tiling(point)
        return predicted_us[point]

    with contextlib.suppress(Enough):
        for number, _ in enumerate(_tpe_trials(space, seed, predict), 1):
            if number % _TRIALS_PER_ROUND == 0:
                new = (point for point in sorted(tilings, key=predicted_us.get) if tilings[point] not in meter.times_us)
                for point in itertools.islice(new, _SIMULATED_PER_ROUND):
                    meter.objective(space, point)
    return meter.trace


def random_search(solved: Solved, seed: int) -> Trace:
    """Uniform over the distinct legal tilings, without repeats."""
    space, order = Space(solved.case, OPTIONS), random.Random(seed).sample(solved.distinct, len(solved.distinct))
    meter = Meter(solved)
    with contextlib.suppress(Enough):
        for point in order:
            meter.objective(space, point)
    return meter.trace


def kernel_tuner(strategy: str, solved: Solved, seed: int) -> Trace:
    """In simulation mode, on a cache that simulates what it is asked for. Building the space is not charged.

    Its parameters are the layout and the knobs by place, `cores` last. A strategy that stops early starts again.
    """
    from kernel_tuner import interface, util
    from kernel_tuner.searchspace import Searchspace

    space, width = Space(solved.case, OPTIONS), max(len(values) for _, values in solved.legal)

    def flat(point: Point) -> tuple[int, ...]:
        return point[0], *[1] * (width - len(point[1])), *point[1]

    points = {flat(point): point for point in solved.legal}
    names = [f"p{place}" for place in range(width + 1)]
    values = {name: sorted(set(column)) for name, column in zip(names, zip(*points))}
    configs = {place: dict(zip(names, config)) for place, config in enumerate(points)}
    searchspace = Searchspace(None, None, None, from_cache={"tune_params": values, "cache": configs})
    start = space.locate(solved.case.rule)
    if strategy == "bayes_opt" or start not in solved.legal:  # that strategy takes no start
        start = None

    class Cache(dict[str, Any]):
        def __contains__(self, key: object) -> bool:
            return True

        def __missing__(self, key: str) -> dict[str, Any]:
            config = tuple(int(part) for part in key.split(","))
            result = (
                {"time": meter.objective(space, points.get(config))}
                if config in points
                else {"__error__": util.InvalidConfig()}
            )
            return dict(zip(names, config)) | result

    def open_cache(path: str, kernel: Any, tuning: Any, runner: Any) -> Cache:
        return Cache()

    random.seed(seed)
    np.random.seed(seed)
    meter = Meter(solved)
    with (
        contextlib.suppress(Enough),
        contextlib.redirect_stdout(io.StringIO()),
        warnings.catch_warnings(action="ignore"),
        mock.patch.object(interface, "Searchspace", lambda *_, **__: searchspace),
        mock.patch.multiple(util, process_cache=open_cache, close_cache=lambda _: None),
    ):
        for attempt in itertools.count():
            meter.objective(space, None)
            options = {"max_fevals": PEER_SIMULATIONS} | ({"x0": list(flat(start))} if start and not attempt else {})
            interface.tune_kernel(
                "k", "void k(){}", 1, [], values, lang="C", cache="unused.json", simulation_mode=True, quiet=True,
                strategy=strategy, strategy_options=options,
            )  # fmt: skip
    return meter.trace


Tuner = Callable[[Solved, int], Trace]
PEERS: dict[str, Tuner] = {"Optuna TPE on our cost model": tpe_on_predictions, "Optuna TPE": tpe}
PEERS_THAT_NEED_EVERY_POINT: dict[str, Tuner] = {
    "random search": random_search,
    **{f"Kernel Tuner {name}": partial(kernel_tuner, name) for name in ("pso", "simulated_annealing", "bayes_opt")},
}
