"""Pick the trials of one study. A proposer knows of the simulator only what the study's trials have shown."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np
from optuna.trial import FrozenTrial, TrialState

from ...tiling.errors import ProblemError
from ...tiling.operator import Tiling
from ..records import rule_hint
from .candidates import Candidates, Effort, Reach
from .climb import climb
from .residual import LIKELY, LONG_SHOT, belief
from .space import Point
from .study import PREDICTED, SIMULATED, TilingStudy

_SCREENING = Effort(drawn=3000, varied=600, rounds=6)
_AFTER_TRIALS = Reach(0.03, 3)  # of refining, once trials have corrected the predictions
_REFINE_EVERY = 10  # trials; a search that goes on for so long is one whose predictions are poor
_CONTENDERS = 600  # the best predictions, of which one is proposed
_WORTH = 0.005  # a candidate is worth a trial if its lower bound is this much under the best trial

_MOST_POINTS, _BATCH = 50_000_000, 8192
_HOPELESS = 1.5  # times the best trial: the exhaustive sampler stops at predictions above this


class Proposer(ABC):
    study: TilingStudy

    @abstractmethod
    def propose(self) -> Point | None:
        """None if nothing is worth a trial."""

    def learn(self, trial: FrozenTrial, value: float | None) -> None:  # noqa: B027 (optional)
        """`value` is None for a trial that was pruned."""


class _Predicting(Proposer):
    """Picks among the candidates that the cost model has scored."""

    def __init__(self, study: TilingStudy, candidates: Candidates, seed: int) -> None:
        self.study, self.candidates, self.rng = study, candidates, np.random.default_rng(seed)
        self.simulated_us: dict[int, float] = {}  # by entry
        self.best_us = math.inf
        self.used: set[int] = set()  # entries that have been proposed or tried
        self._times_us: dict[Tiling, float] = {}
        self._learnt: set[int] = set()  # numbers of trials

    def learn(self, trial: FrozenTrial, value: float | None) -> None:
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

    def propose(self) -> Point | None:
        trials = self.study.get_trials(deepcopy=False, states=(TrialState.COMPLETE, TrialState.PRUNED))
        for trial in trials if len(trials) > len(self._learnt) else ():
            self.learn(trial, trial.value)
        while (entry := self._next()) is not None:
            self.used.add(entry)
            if (known_us := self._times_us.get(self.candidates.tiling(entry))) is None:
                return self.candidates.points[entry]
            self.simulated_us[entry] = known_us  # other knobs for a tiling that has had its trial
        return None

    @abstractmethod
    def _next(self) -> int | None:
        """An entry that is not yet used."""


class _Screening(_Predicting):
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
        for deviations in (LIKELY,) if self.study.finalists.budget.half_spent else (LIKELY, LONG_SHOT):
            if (hoped := believed.lower_bound(deviations)).min() < math.log(self._time_to_beat_us()):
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


class _Exhausting(_Predicting):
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
        for layout, lattice in enumerate(self.study.space.lattices):
            for start in range(0, lattice.size, _BATCH):
                if len(self.candidates) > 1 and self.study.finalists.budget.out_of_time():
                    return
                self.candidates.add(layout, lattice.every(start, start + _BATCH), _BATCH, _HOPELESS * self.best_us)


class _Listed(Proposer):
    """Proposes what an iterator yields."""

    def __init__(self, study: TilingStudy, points: Iterator[Point]) -> None:
        self.study, self._points = study, points

    def propose(self) -> Point | None:
        return next(self._points, None)


def screening(study: TilingStudy, seed: int) -> Proposer:
    return _Listed(study, climb(study)) if study.candidates is None else _Screening(study, study.candidates, seed)


def exhausting(study: TilingStudy, seed: int) -> Proposer:
    space, most = study.space, study.options.search.trials if study.candidates is None else _MOST_POINTS
    if space.size > most:
        raise ProblemError(f"the space has {space.size:,} points; the exhaustive sampler takes {most:,}")
    if study.candidates is not None:
        return _Exhausting(study, study.candidates, seed)
    every = ((layout, values) for layout, lattice in enumerate(space.lattices) for values in lattice.every().T.tolist())
    return _Listed(study, (Point(layout, tuple(values)) for layout, values in every))
