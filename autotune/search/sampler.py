"""The Optuna samplers that consult the cost model, and the plan by which a study runs each sampler."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler, RandomSampler, TPESampler
from optuna.trial import FrozenTrial, TrialState

from ...tiling.errors import InputError, ProblemError
from ...tiling.operator import Tiling
from ..options import Options
from ..records import rule_hint
from .candidates import Effort, Reach
from .residual import LIKELY, LONG_SHOT, belief
from .study import PREDICTED, SIMULATED, Plan, TilingStudy

_SCREENING = Effort(drawn=3000, varied=600, rounds=6)
_AFTER_TRIALS = Reach(0.03, 3)  # of refining, once trials have corrected the predictions
_REFINE_EVERY = 10  # trials; a search that goes on for so long is one whose predictions are poor
_CONTENDERS = 600  # the best predictions, of which one is proposed
_WORTH = 0.005  # a candidate is worth a trial if luck would make it this much faster than the best trial

_MOST_POINTS, _BATCH = 50_000_000, 8192
_HOPELESS = 1.5  # times the best trial: the exhaustive sampler stops at predictions above this


class _Proposer:
    """Picks the trials of one study from its candidates. All that it knows of the simulator, it has from the trials."""

    def __init__(self, study: TilingStudy, seed: int) -> None:
        self.study, self.candidates, self.rng = study, study.candidates, np.random.default_rng(seed)
        self.simulated_us: dict[int, float] = {}  # by entry
        self.best_us = math.inf
        self.used: set[int] = set()  # entries that have been proposed or tried
        self._times_us: dict[Tiling, float] = {}
        self._learnt: set[int] = set()  # numbers of trials

    def learn(self, trial: FrozenTrial, value: float | None) -> None:
        """`value` is None for a trial that was pruned."""
        if trial.number in self._learnt or trial.user_attrs.get(PREDICTED) is None:
            return
        self._learnt.add(trial.number)
        entry = self.study.entry_of(trial)
        if entry is not None:
            self.used.add(entry)
        if value is not None and SIMULATED in trial.user_attrs:
            self.best_us = min(self.best_us, value)
            self._times_us[self.study.tiling_of(trial)] = value
            if entry is not None:
                self.simulated_us[entry] = value

    def propose(self) -> int | None:
        """The entry to try next, or None if none is worth a trial."""
        trials = self.study.get_trials(deepcopy=False, states=(TrialState.COMPLETE, TrialState.PRUNED))
        for trial in trials if len(trials) > len(self._learnt) else ():
            self.learn(trial, trial.value)
        while (entry := self._next()) is not None:
            self.used.add(entry)
            if (known_us := self._times_us.get(self.candidates.tiling(entry))) is None:
                return entry
            self.simulated_us[entry] = known_us  # other knobs for a tiling that has had its trial
        return None

    @abstractmethod
    def _next(self) -> int | None:
        """An entry that is not yet used."""


class _Screening(_Proposer):
    _leaders: list[int] | None = None  # tried first; None until the space has been explored
    _refined_after, _refined_at_us = 0, math.inf  # the trials, and their best time, at the last refining

    def _next(self) -> int | None:
        if self._leaders is None:
            starts = [rule_hint(self.study.case), *self.study.hints]
            self.candidates.explore(_SCREENING, self.rng, starts, self.study.finalists.budget.out_of_time)
            self._leaders = self._best_of_each_template()
        if not len(self.candidates):
            return None
        for leader in self._leaders:
            if leader not in self.used:
                return leader
        if len(self._times_us) >= self._refined_after + _REFINE_EVERY:
            self._refine()
        entry = self._most_hopeful()
        if entry is None and self.best_us < self._refined_at_us * (1 - _WORTH):
            self._refine()
            return self._most_hopeful()
        return entry

    def _best_of_each_template(self) -> list[int]:
        """Those that may beat the rule: if the fastest template's gain proves fragile, another's may still hold."""
        predicted_us = self.candidates.predicted_us
        leaders = self.candidates.best_of_each(self.candidates.space.template_numbers.__getitem__)
        return leaders[:1] + [each for each in leaders[1:] if predicted_us[each] < self.study.finalists.rule_time_us]

    def _most_hopeful(self) -> int | None:
        contenders = np.array([entry for entry in self.candidates.ranked()[:_CONTENDERS] if entry not in self.used])
        if not len(contenders):
            return None
        believed = belief(self.candidates, self.simulated_us, contenders)
        for luck in (LIKELY,) if self.study.finalists.budget.half_spent else (LIKELY, LONG_SHOT):
            if (hoped := believed.with_luck(luck)).min() < math.log(self._time_to_beat_us()):
                return int(contenders[hoped.argmin()])
        return None

    def _time_to_beat_us(self) -> float:
        """Where the rule's tiling may be kept, a gain under the margin is not worth looking for."""
        case = self.study.case
        rule_us = self._times_us.get(case.rule, math.inf)
        return min(self.best_us * (1 - _WORTH), rule_us / (1 + self.study.options.margin(case) / 100))

    def _refine(self) -> None:
        """Look around the candidates that the trials favour."""
        self._refined_after, self._refined_at_us = len(self._times_us), self.best_us
        merit = belief(self.candidates, self.simulated_us, np.arange(len(self.candidates))).mean
        self.candidates.refine(self.rng, merit, _AFTER_TRIALS, _SCREENING.varied)


class _Exhausting(_Proposer):
    _left: list[int] | None = None  # the best last

    def _next(self) -> int | None:
        if self._left is None:
            self._score_all()
            self._left = self.candidates.ranked()[::-1]
        while self._left and self.candidates.predicted_us[self._left[-1]] <= _HOPELESS * self.best_us:
            if (entry := self._left.pop()) not in self.used:
                return entry
        return None

    def _score_all(self) -> None:
        space = self.candidates.space
        if space.size > _MOST_POINTS:
            raise ProblemError(f"the space has {space.size:,} points; the exhaustive sampler takes {_MOST_POINTS:,}")
        for layout, lattice in enumerate(space.lattices):
            for start in range(0, lattice.size, _BATCH):
                if len(self.candidates) > 1 and self.study.finalists.budget.out_of_time():
                    return
                self.candidates.add(layout, lattice.every(start, start + _BATCH), _BATCH, _HOPELESS * self.best_us)


class _CandidateSampler(BaseSampler):
    """After each trial it picks the next, and it stops the study when there is none."""

    _kind: type[_Proposer]

    def __init__(self, seed: int | None = None) -> None:
        self._seed = seed
        self._proposer: _Proposer | None = None
        self._next: int | None = None
        self._fallback = RandomSampler(seed or 0)

    def infer_relative_search_space(self, study: optuna.Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        return self._proposer_for(study).study.parameters.distributions

    def sample_relative(
        self, study: optuna.Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        proposer = self._proposer_for(study)
        entry, self._next = proposer.propose() if self._next is None else self._next, None
        if entry is None:  # a study that was resumed with nothing left to try repeats its best
            entry = min(proposer.simulated_us, key=proposer.simulated_us.__getitem__, default=None)
        params = {} if entry is None else proposer.study.parameters.of_point(proposer.candidates.points[entry])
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

    def _proposer_for(self, study: optuna.Study) -> _Proposer:
        if not isinstance(study, TilingStudy):
            raise InputError(f"{type(self).__name__} samples tiletune's studies only: pass it as `sampler=` to `tune`")
        if self._proposer is None or self._proposer.study is not study:
            self._proposer = self._kind(study, study.options.seed if self._seed is None else self._seed)
            self._next = None
        return self._proposer


class ScreeningSampler(_CandidateSampler):
    """The default sampler: it scores thousands of tilings with the cost model, and spends trials on the promising.

    Every finished trial of the study, whoever proposed it, corrects the predictions of the tilings that are like it.
    The sampler stops the study once no tiling is likely to beat the best trial. Without a `seed` it takes `tune`'s.
    """

    name, _kind = "screen", _Screening


class ExhaustiveSampler(_CandidateSampler):
    """Scores the whole space, and proposes it from the best prediction down."""

    name, _kind = "exhaustive", _Exhausting


def plan_for(options: Options) -> Plan:
    sampler, trials = options.sampler, options.search.trials
    if isinstance(sampler, str):
        kinds = {
            "screen": ScreeningSampler,
            "exhaustive": ExhaustiveSampler,
            "tpe": TPESampler,
            "random": RandomSampler,
        }
        sampler = kinds[sampler](seed=int(options.seed))
    if isinstance(sampler, ScreeningSampler):
        return Plan(sampler, trials, True, keeps_to_budget=options.trials is None)
    if isinstance(sampler, ExhaustiveSampler):
        return Plan(sampler, trials, True)
    return Plan(sampler, trials)
