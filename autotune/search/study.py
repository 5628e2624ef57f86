"""The Optuna study of one problem: what a trial does, and the loop that every sampler shares.

A trial is scored by the cost model, and simulated if it may win. Its value is its simulated time where it has one,
and else its prediction. Without a cost model, every trial is simulated.
A trial that may not win, being illegal, unsafe or outside the user's limits, is pruned.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any, NamedTuple, NoReturn

import numpy as np
import optuna
from optuna.samplers import BaseSampler
from optuna.storages import BaseStorage
from optuna.trial import FrozenTrial, TrialState

from ...costmodel.model import CostModel
from ...tiling.case import Case
from ...tiling.digest import digest
from ...tiling.errors import InputError, ProblemError
from ...tiling.operator import Tiling
from ..options import Options
from ..records import Hint, key_of, policy_of, stamp_of
from .candidates import Candidates
from .choose import LEAST_HEDGES, MOST_FINALISTS
from .finalists import Finalists
from .parameters import Parameters
from .space import Point, Space, needs_measuring, violation_of_offer

MOST_SIMULATIONS = MOST_FINALISTS - LEAST_HEDGES  # the rule's included
_PROMISING = 1.1  # times the best so far: an ordinary sampler's trial is simulated if it is predicted below this
_RESUMED_FINALISTS = 8  # of the trials that an earlier run left in the storage

# The user attributes of a trial.
PREDICTED, SIMULATED, KNOBS, PRUNED_BECAUSE = "predicted_us", "simulated_us", "knobs", "pruned_because"
ORIGIN = "origin"  # baseline, offer, core limit, neighbour, hedge or sampler
_GIVEN = "tiling"  # only the baseline, offers and core limits have it, since they need not be points of the space


class SamplerPlan(NamedTuple):
    """A sampler, and how the loop treats it."""

    sampler: BaseSampler
    trials: int
    simulates_all: bool = False  # it has consulted the cost model itself
    keeps_to_budget: bool = False  # the study ends once the budget for simulations is spent


class TilingStudy(optuna.Study):
    """It carries its problem's candidates, so that a sampler can score more of them."""

    def __init__(
        self, case: Case, options: Options, hints: Sequence[Hint], model: CostModel | None, plan: SamplerPlan
    ) -> None:
        self.case, self.options, self.hints, self._plan = case, options, hints, plan
        self.space = Space(case, options)
        self.candidates = None if model is None else Candidates(self.space, model)
        self.parameters = Parameters(self.space)
        with _quiet():
            super().__init__(*open_study(case, options), sampler=plan.sampler)
        self.finalists = Finalists(case, options.timeout, only_rivals=not (options.pins or options.offers))
        self._best_us = self._best_predicted_us = math.inf
        self._queued, self._sampling = 0, False

    def search(self) -> None:
        """Run the baseline, the user's offers, the nearest shapes' winners, and then the sampler's trials."""
        earlier = self.get_trials(deepcopy=False, states=(TrialState.COMPLETE, TrialState.PRUNED))
        if earlier:
            self._resume(earlier)
        else:
            self._enqueue_given(self.case.rule, "baseline")
        for tiling in self.options.offered(self.case):
            self._enqueue_given(tiling, "offer")
        for tiling in list(self.case.core_limits)[1:] if self.options.cores_only else ():
            self._enqueue_given(tiling, "core limit")
        if not self.space.lattices:
            return self._run(self._queued)
        trials = max(self._plan.trials, self._queued + 1)
        self._enqueue(self._neighbours_points()[: trials - self._queued - 1], "neighbour")
        self._run(trials, sampling=True)

    def hedge(self, points: Sequence[Point]) -> None:
        """Simulate some more points, as trials."""
        if points:
            self._enqueue(points, "hedge")
            self._run(self._queued)

    def wants_a_proposal(self) -> bool:
        """Whether the next trial is the sampler's to choose."""
        return self._sampling and not self.get_trials(deepcopy=False, states=(TrialState.WAITING,))

    def entry_of(self, trial: FrozenTrial | optuna.Trial) -> int | None:
        """The candidate that a finished trial tried, if it is one."""
        if _GIVEN in trial.user_attrs:
            return self._entry(self.space.locate(self.tiling_of(trial)))
        return self._entry(self.parameters.point(trial.params))

    def tiling_of(self, trial: FrozenTrial | optuna.Trial) -> Tiling:
        """Of a trial that has a prediction or a time."""
        if given := trial.user_attrs.get(_GIVEN):
            launch = given["tiling_key"], given["block_dim"], bytes.fromhex(given["bytes"])
            return self.case.restore(given["template"], *launch, trial.user_attrs[KNOBS])
        entry = self._entry(point := self.parameters.point(trial.params))
        return self.space.tiling(point) if entry is None or not self.candidates else self.candidates.tiling(entry)

    def template_of(self, trial: FrozenTrial) -> str:
        if given := trial.user_attrs.get(_GIVEN):
            return str(given["template"])
        return self.space.lattices[self.parameters.point(trial.params).layout].layout.template

    def _entry(self, point: Point | None) -> int | None:
        return None if point is None or self.candidates is None else self.candidates.entry(point)

    def _run(self, trials: int, sampling: bool = False) -> None:
        self._queued, self._sampling = 0, sampling
        with _quiet():
            self.optimize(self._objective, trials, callbacks=self.options.callbacks or None)

    def _objective(self, trial: optuna.Trial) -> float:
        origin = trial.user_attrs.get(ORIGIN, "sampler")
        trial.set_user_attr(ORIGIN, origin)
        trial.set_user_attr(PREDICTED, None)
        try:
            return self._try_given(trial) if _GIVEN in trial.user_attrs else self._try_point(trial, origin)
        finally:
            self._stop_when_spent(origin)

    def _try_point(self, trial: optuna.Trial, origin: str) -> float:
        point = self.parameters.suggest(trial)
        lattice, entry = self.space.lattices[point.layout], self._entry(point)
        trial.set_user_attr(KNOBS, lattice.knobs(np.array(point.values)))
        if self.candidates is None:
            try:
                return self._simulate(trial, self.space.tiling(point), math.inf)
            except ProblemError as error:
                _prune(trial, str(error))
        if entry is None:
            _prune(trial, "it breaks a limit of the kernel, or one that was asked for")
        predicted_us = float(self.candidates.predicted_us[entry])
        trial.set_user_attr(PREDICTED, predicted_us)
        tiling = self.candidates.tiling(entry)
        vouched = origin == "hedge" or (origin == "sampler" and self._plan.simulates_all)
        if vouched or tiling in self.finalists.times_us or self._promising(predicted_us):
            return self._simulate(trial, tiling, predicted_us)
        if predicted_us < self._best_us:
            _prune(trial, "no simulation was left for it")
        return predicted_us

    def _try_given(self, trial: optuna.Trial) -> float:
        tiling = self.tiling_of(trial)
        self.parameters.suggest_fixed(trial, self.parameters.of_tiling(tiling))
        is_offer = trial.user_attrs[ORIGIN] == "offer" and tiling != self.case.rule
        if is_offer and (fault := violation_of_offer(self.space, tiling)):
            _prune(trial, f"it is unsafe: {fault}")
        if self.candidates is None:
            return self._simulate(trial, tiling, math.inf)
        if (entry := self.entry_of(trial)) is None:
            predicted_us = sum(self.candidates.model.explain(self.case, tiling).values())
        else:
            predicted_us = float(self.candidates.predicted_us[entry])
        trial.set_user_attr(PREDICTED, predicted_us)
        return self._simulate(trial, tiling, predicted_us)

    def _promising(self, predicted_us: float) -> bool:
        budget = self.finalists.budget
        if budget.spent or budget.simulations >= MOST_SIMULATIONS:
            return predicted_us < self._best_predicted_us
        return predicted_us < _PROMISING * max(self._best_predicted_us, self._best_us)

    def _simulate(self, trial: optuna.Trial, tiling: Tiling, predicted_us: float) -> float:
        simulated_us = self.finalists.time(tiling)
        if simulated_us == math.inf:
            _prune(trial, f"it is unsafe: {self.finalists.violation(tiling)}")
        trial.set_user_attr(SIMULATED, simulated_us)
        if tiling == self.case.rule and (fault := self.finalists.rule_violation):
            _prune(trial, f"it is unsafe: {fault}")
        # Without a cost model most trials are wrong or slow, and only those that may win have their bits tested.
        judge = self.options.broken_limit if self.candidates is None else self.options.objection
        if objection := judge(self.case, tiling):
            _prune(trial, f"it {objection}")
        if needs_measuring(self.case, tiling):
            _prune(trial, "it can only be judged on a device (--measure)")
        self._note(tiling, predicted_us)
        return simulated_us

    def _note(self, tiling: Tiling, predicted_us: float) -> None:
        """Take in a tiling that may win."""
        self._best_us = min(self._best_us, self.finalists.time(tiling))
        self._best_predicted_us = min(self._best_predicted_us, predicted_us)
        if self.options.pins:
            self.finalists.respell(tiling)

    def _stop_when_spent(self, origin: str) -> None:
        """Until there is a tiling that may win, only the number of trials ends the search."""
        budget = self.finalists.budget
        if self._best_us == math.inf:
            return
        if origin in ("baseline", "offer", "neighbour"):  # the sampler gets one trial, if there is time to simulate it
            spent = not budget.has_time_for(budget.run_seconds)
        else:
            spent = budget.out_of_time() or (origin == "sampler" and self._plan.keeps_to_budget and budget.spent)
        if spent:
            self._sampling = False
            self.stop()

    def _resume(self, earlier: Sequence[FrozenTrial]) -> None:
        """The best earlier trials are simulated again, since a result never rests on a time that was only read."""
        timed = [each for each in earlier if each.state == TrialState.COMPLETE and SIMULATED in each.user_attrs]
        for trial in sorted(timed, key=lambda each: each.user_attrs[SIMULATED])[:_RESUMED_FINALISTS]:
            tiling = self.tiling_of(trial)
            if trial.user_attrs[ORIGIN] != "offer" or not violation_of_offer(self.space, tiling):
                self._note(tiling, trial.user_attrs[PREDICTED] or math.inf)

    def _neighbours_points(self) -> list[Point]:
        """For each nearby shape, the best that its winner becomes here; the best predicted of them first."""
        if self.candidates is None:
            return self.space.unvaried(self.hints)
        found = {point: us for hint in self.hints for point, us in self.candidates.adapted(hint)[:1]}
        return sorted(found, key=found.__getitem__)

    def _enqueue(self, points: Sequence[Point], origin: str) -> None:
        for point in points:
            self.enqueue_trial(self.parameters.of_point(point), {ORIGIN: origin})
        self._queued += len(points)

    def _enqueue_given(self, tiling: Tiling, origin: str) -> None:
        spelled: dict[str, Any] = {"template": tiling.template, "tiling_key": tiling.key, "block_dim": tiling.block_dim}
        attrs = {ORIGIN: origin, KNOBS: dict(tiling.knobs), _GIVEN: spelled | {"bytes": tiling.data.hex()}}
        self.enqueue_trial(self.parameters.of_tiling(tiling), attrs)
        self._queued += 1


def _prune(trial: optuna.Trial, reason: str) -> NoReturn:
    trial.set_user_attr(PRUNED_BECAUSE, reason)
    raise optuna.TrialPruned(reason)


@contextmanager
def _quiet() -> Iterator[None]:
    """Optuna would log every trial of every problem. The program's own level is put back afterwards."""
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(verbosity)


def open_study(case: Case, options: Options) -> tuple[str, BaseStorage]:
    """The name of the problem's study, which is created if it is new, and its storage.

    The name changes with whatever changes the space or a trial's time, so only a study that still holds is resumed.
    """
    given, problem = options.storage, case.problem
    storage = storage_at(given) if isinstance(given, str) else given or optuna.storages.InMemoryStorage()
    limits = policy_of(options, "data").limits
    identity = digest([key_of(case), stamp_of(case), problem.context, limits])[:8]
    title = f"{case.operator.name} {problem.describe()}"[:400]
    name = f"{title} on {case.platform.name}, {problem.context} ({identity})"
    with suppress(optuna.exceptions.DuplicatedStudyError):
        study = optuna.create_study(storage=storage, study_name=name, sampler=optuna.samplers.RandomSampler())
        study.set_user_attr("problem", problem.to_json())
    return name, storage


@lru_cache(maxsize=1)
def storage_at(url: str) -> BaseStorage:
    """Connects, and creates Optuna's tables. A job does so before its workers start, which would race to."""
    from sqlalchemy.exc import SQLAlchemyError

    try:
        return optuna.storages.get_storage(url)
    except (SQLAlchemyError, ImportError, RuntimeError, ValueError, optuna.exceptions.OptunaError) as error:
        cause = str(getattr(error, "orig", None) or error).splitlines()[0].replace(url, "the URL")
        raise InputError(f"cannot use the storage: {cause}. It takes a URL such as sqlite:///studies.db") from None
