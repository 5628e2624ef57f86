"""Our proposers as Optuna samplers, and the plan by which a study runs each sampler."""

from collections.abc import Callable, Sequence
from typing import Any

import optuna
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler, RandomSampler, TPESampler
from optuna.trial import FrozenTrial, TrialState

from ...tiling.errors import InputError
from ..options import Options
from .proposers import Proposer, exhausting, screening
from .space import Point
from .study import MOST_SIMULATIONS, SamplerPlan, TilingStudy


class _ProposingSampler(BaseSampler):
    """After each trial it picks the next, and it stops the study when there is none."""

    _make: Callable[[TilingStudy, int], Proposer]

    def __init__(self, seed: int | None = None) -> None:
        self._seed = seed
        self._proposer: Proposer | None = None
        self._next: Point | None = None
        self._fallback = RandomSampler(seed or 0)

    def infer_relative_search_space(self, study: optuna.Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        return self._proposer_for(study).study.parameters.distributions

    def sample_relative(
        self, study: optuna.Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        proposer = self._proposer_for(study)
        point, self._next = self._next or proposer.propose(), None
        if point is None and (timed := proposer.study.finalists.ranked()):
            point = proposer.study.space.locate(timed[0])  # a resumed study with nothing left to try repeats its best
        params = {} if point is None else proposer.study.parameters.of_point(point)
        return {name: value for name, value in params.items() if name in search_space}

    def sample_independent(
        self, study: optuna.Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        """Only for the knobs of a layout that the user has fixed in place of the proposed one."""
        return self._fallback.sample_independent(study, trial, param_name, param_distribution)

    def after_trial(
        self, study: optuna.Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None
    ) -> None:
        if state == TrialState.FAIL:
            return
        proposer = self._proposer_for(study)
        proposer.learn(trial, values[0] if values else None)
        if self._next is None and proposer.study.wants_a_proposal():
            self._next = proposer.propose()
            if self._next is None:
                study.stop()

    def _proposer_for(self, study: optuna.Study) -> Proposer:
        if not isinstance(study, TilingStudy):
            raise InputError(f"{type(self).__name__} samples tiletune's studies only: pass it as `sampler=` to `tune`")
        if self._proposer is None or self._proposer.study is not study:
            self._proposer = self._make(study, study.options.seed if self._seed is None else self._seed)
            self._next = None
        return self._proposer


class ScreeningSampler(_ProposingSampler):
    """The default sampler: it scores thousands of tilings with the cost model, and spends trials on the promising.

    Every finished trial of the study, whoever proposed it, corrects the predictions of the tilings that are like it.
    The sampler stops the study once no tiling is likely to beat the best trial. Where there is no cost model, it walks
    along one knob at a time. Without a `seed` it takes `tune`'s.
    """

    name, _make = "screen", staticmethod(screening)


class ExhaustiveSampler(_ProposingSampler):
    """Scores the whole space, and proposes it from the best prediction down."""

    name, _make = "exhaustive", staticmethod(exhausting)


_BY_NAME = {"screen": ScreeningSampler, "exhaustive": ExhaustiveSampler, "tpe": TPESampler, "random": RandomSampler}


def plan_for(options: Options, has_model: bool) -> SamplerPlan:
    sampler, trials = options.sampler, options.search.trials
    if isinstance(sampler, str):
        sampler = _BY_NAME[sampler](seed=int(options.seed))
    if isinstance(sampler, ScreeningSampler):
        usual = options.trials is None
        return SamplerPlan(sampler, MOST_SIMULATIONS if usual and has_model else trials, True, keeps_to_budget=usual)
    return SamplerPlan(sampler, trials, simulates_all=isinstance(sampler, ExhaustiveSampler))
