"""tiletune and its peers behind one meter. Every tuner starts with the vendor's time, and repeats cost nothing."""

import contextlib
import io
import itertools
import math
import random
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest import mock

import numpy as np
import optuna
from spaces import Point, Space, new_pool, tiling_at

from tiletune.autotune.options import Options
from tiletune.autotune.records import rule_hint
from tiletune.autotune.search import study
from tiletune.autotune.search.finalists import Finalists
from tiletune.autotune.search.pool import Pool
from tiletune.tiling.operator import Tiling

PEER_SIMULATIONS, PEER_SECONDS = 640, 3.0
CLOSE = 0.002  # a peer is stopped once it is this near the optimum
Trace = list[tuple[int, float, float]]  # simulations, CPU seconds, regret


class Enough(BaseException):
    """Ends a peer's run from inside its objective."""


class Meter(Finalists):
    def __init__(self, space: Space) -> None:
        self.started, self.optimum_us = time.process_time(), space.optimum_us
        super().__init__(space.case)
        self.trace: Trace = []
        self.note()

    def note(self) -> None:
        self.trace.append(
            (len(self.times_us), time.process_time() - self.started, self.best_time_us / self.optimum_us - 1)
        )

    def time(self, tiling: Tiling) -> float:
        known, time_us = tiling in self.times_us, super().time(tiling)
        if not known:
            self.note()
        return time_us

    def objective(self, pool: Pool, point: Point | None) -> float:
        """For peers: the simulated time, or infinity for an illegal point."""
        simulations, _, regret = self.trace[-1]
        if regret <= CLOSE or simulations >= PEER_SIMULATIONS or time.process_time() - self.started > PEER_SECONDS:
            raise Enough
        return math.inf if point is None else self.time(tiling_at(pool, point))


def tiletune(space: Space, seed: int) -> Trace:
    meter = Meter(space)
    study.search(new_pool(space.case), meter, (), Options(seed=seed))
    meter.note()
    return meter.trace


def _start(space: Space, pool: Pool) -> Point | None:
    """The vendor's tiling, as a point of the space."""
    legal = set(space.legal)
    found = pool.adapted([rule_hint(space.case)])
    return next(
        (point for layout, points in found.items() if (point := (layout, tuple(points[:, 0].tolist()))) in legal), None
    )


def random_search(space: Space, seed: int) -> Trace:
    """Uniform over the distinct legal tilings, without repeats."""
    pool, order = new_pool(space.case), random.Random(seed).sample(space.distinct, len(space.distinct))
    meter = Meter(space)
    with contextlib.suppress(Enough):
        for point in order:
            meter.objective(pool, point)
    return meter.trace


def tpe(space: Space, seed: int) -> Trace:
    pool, legal = new_pool(space.case), set(space.legal)
    start, meter = _start(space, pool), Meter(space)
    with contextlib.suppress(Enough), study.new_study(optuna.samplers.TPESampler(seed=seed)) as trials:
        if start:
            trials.enqueue_trial(study.parameters(pool, *start))
        while True:
            point = study.suggest(trial := trials.ask(), pool)
            trials.tell(trial, meter.objective(pool, point if point in legal else None))
    return meter.trace


def kernel_tuner(strategy: str, space: Space, seed: int) -> Trace:
    """In simulation mode, on a cache that simulates what it is asked for. Building the space is not charged.

    Its parameters are the layout and the knobs by place, `cores` last. A strategy that stops early starts again.
    """
    from kernel_tuner import interface, util
    from kernel_tuner.searchspace import Searchspace

    pool, width = new_pool(space.case), max(len(values) for _, values in space.legal)

    def flat(point: Point) -> tuple[int, ...]:
        return point[0], *[1] * (width - len(point[1])), *point[1]

    points = {flat(point): point for point in space.legal}
    names = [f"p{place}" for place in range(width + 1)]
    values = {name: sorted(set(column)) for name, column in zip(names, zip(*points))}
    configs = {place: dict(zip(names, config)) for place, config in enumerate(points)}
    searchspace = Searchspace(None, None, None, from_cache={"tune_params": values, "cache": configs})
    start = _start(space, pool) if strategy != "bayes_opt" else None  # it takes none

    class Cache(dict[str, Any]):
        def __contains__(self, key: object) -> bool:
            return True

        def __missing__(self, key: str) -> dict[str, Any]:
            config = tuple(int(part) for part in key.split(","))
            result = (
                {"time": meter.objective(pool, points.get(config))}
                if config in points
                else {"__error__": util.InvalidConfig()}
            )
            return dict(zip(names, config)) | result

    def open_cache(path: str, kernel: Any, tuning: Any, runner: Any) -> Cache:
        return Cache()

    random.seed(seed)
    np.random.seed(seed)
    meter = Meter(space)
    with (
        contextlib.suppress(Enough),
        contextlib.redirect_stdout(io.StringIO()),
        warnings.catch_warnings(action="ignore"),
        mock.patch.object(interface, "Searchspace", lambda *_, **__: searchspace),
        mock.patch.multiple(util, process_cache=open_cache, close_cache=lambda _: None),
    ):
        for attempt in itertools.count():
            meter.objective(pool, None)
            options = {"max_fevals": PEER_SIMULATIONS} | ({"x0": list(flat(start))} if start and not attempt else {})
            interface.tune_kernel(
                "k", "void k(){}", 1, [], values, lang="C", cache="unused.json", simulation_mode=True, quiet=True,
                strategy=strategy, strategy_options=options,
            )  # fmt: skip
    return meter.trace


TUNERS: dict[str, Callable[[Space, int], Trace]] = {
    "tiletune": tiletune,
    "Optuna TPE": tpe,
    "random search": random_search,
    **{f"Kernel Tuner {name}": partial(kernel_tuner, name) for name in ("pso", "simulated_annealing", "bayes_opt")},
}
