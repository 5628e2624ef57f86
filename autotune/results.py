"""What the commands return. `to_json` gives the line that `--json` prints."""

import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, Literal, Protocol

from ..db.record import Evidence, Record, Verified
from ..tiling.case import Case
from ..tiling.errors import InputError
from ..tiling.operator import Tiling
from ..tiling.problem import Problem
from .records import tiling_of
from .records.gate import record_bit_change

if TYPE_CHECKING:
    from pandas import DataFrame

MOST_PROFILE_ERROR = 0.3  # beyond it, a result is flagged as disagreeing with its profile


@dataclass(frozen=True)
class Failure:
    """A problem that could not be served. `problem` holds as much of it as could be read."""

    problem: Mapping[str, Any]
    error: str

    def to_json(self) -> dict[str, Any]:
        return {**self.problem, "error": self.error}


@dataclass(frozen=True)
class Verdict:
    problem: Problem
    ok: bool
    reason: str  # the violation, or what was checked
    verified: Verified

    def to_json(self) -> dict[str, Any]:
        return self.problem.to_json() | {"ok": self.ok, "reason": self.reason, "verified": self.verified}


@dataclass(frozen=True)
class Simulation:
    problem: Problem
    tiling: Tiling
    time_us: float  # simulated
    predicted_us: float | None  # by the cost model, where there is one
    bound_us: float  # no tiling is faster on the simulator
    ok: bool  # the addresses are safe; `check` also replays on data
    reason: str | None
    breakdown: Mapping[str, float]
    predicted_terms_us: Mapping[str, float]

    def to_json(self) -> dict[str, Any]:
        times = {"time_us": self.time_us, "predicted_us": self.predicted_us, "bound_us": self.bound_us}
        why = {"breakdown": dict(self.breakdown), "predicted_terms_us": dict(self.predicted_terms_us)}
        verdict = {"evidence": "simulated", "ok": self.ok, "reason": self.reason}
        return self.problem.to_json() | self.tiling.to_json() | times | verdict | why


@dataclass(frozen=True, kw_only=True)
class Backing:
    """What a tuned or served tiling rests on, and what its user must know before trusting it."""

    evidence: Evidence | None = None  # None for a baseline that nothing has timed
    unconfirmed: tuple[str, ...] = ()  # choices in the tiling that no chip is known to have run
    bit_change: str | None = None  # why its output can differ from the baseline's, and by how much
    output_compared: bool | None = None  # for a measured tiling: whether the timing command checked its output

    def to_json(self) -> dict[str, Any]:
        line = {each.name: getattr(self, each.name) for each in fields(Backing)}
        return line | {"unconfirmed": list(self.unconfirmed)}


def backing_of(record: Record, bit_change: str | None) -> Backing:
    measured = record.stamp.evidence == "measured"
    return Backing(
        evidence=record.stamp.evidence,
        unconfirmed=tuple(record.details["unconfirmed"]),
        bit_change=bit_change,
        output_compared=record.details.get("output_compared", False) if measured else None,
    )


@dataclass(frozen=True, kw_only=True)
class Result(Backing):
    """A tuned problem. Both times are simulated or both are measured, as `evidence` says."""

    evidence: Evidence = "simulated"
    problem: Problem
    rule: Tiling
    rule_time_us: float
    rule_harm: str | None  # why the vendor's own tiling is unsafe
    best: Tiling
    time_us: float
    speedup_range: tuple[float, float]  # over perturbed chips, or over repeated measurements
    bound_us: float  # always simulated
    verified: Verified
    reason: str
    cached: bool
    simulations: int  # tilings simulated by this call
    timed_out: bool
    baseline: str = "the vendor's tiling"  # what to call `rule`: the baseline of a user's own kernel is theirs
    other_bits_speedup: float | None = None  # simulated: what `--no-same-bits` would reach, if that is more
    core_limit: int | None = None  # on the vector cores: under it the unmodified host gives its best tiling
    core_limit_speedup: float | None = None  # simulated: what that limit gains, with no rebuild
    offers: tuple[str, ...] = ()  # what became of each tiling that was offered for this problem

    @property
    def calls(self) -> int:
        return 1 if self.problem.calls is None else self.problem.calls

    @property
    def speedup(self) -> float:
        return self.rule_time_us / self.time_us

    @property
    def saved_us(self) -> float:
        """Over all of the problem's calls."""
        return (self.rule_time_us - self.time_us) * self.calls

    @property
    def profile_error(self) -> float | None:
        """How far `rule_time_us` is from the time in the profile, as a share of that. None without one."""
        return self.rule_time_us / self.problem.profile_us - 1 if self.problem.profile_us else None

    @property
    def disagrees(self) -> bool:
        return abs(self.profile_error or 0) > MOST_PROFILE_ERROR

    def saving_us_at(self, speedup: float) -> float:
        """Over all calls, from the baseline's time or the profile's, whichever promises less.

        Where the profile is slower, the extra time has a cause that the simulator lacks, and tuning may not remove it.
        """
        times_us = self.rule_time_us, self.problem.profile_us or self.rule_time_us
        return self.calls * min(time_us - time_us / speedup for time_us in times_us)

    @property
    def saving_us(self) -> float:
        """`projected_saved_us` for a profile's problem, and else `saved_us`."""
        return self.saving_us_at(self.speedup)

    @property
    def saving_range_us(self) -> tuple[float, float]:
        """Where the profile is faster than the baseline, the low end allows that only the tuned time is right."""
        speedups = self.speedup, *self.speedup_range
        left_us = max(0, (self.problem.profile_us or self.rule_time_us) - self.time_us)
        return min(self.saving_us_at(min(speedups)), left_us * self.calls), self.saving_us_at(max(speedups))

    @property
    def core_limit_share(self) -> float | None:
        """How much of a simulated saving the core limit keeps."""
        if self.core_limit_speedup is None or self.evidence != "simulated" or self.speedup <= 1:
            return None
        return min(1.0, (1 - 1 / self.core_limit_speedup) / (1 - 1 / self.speedup))

    @property
    def projected_saved_us(self) -> float | None:
        """What the calls in the profile would save. None without a profile's time."""
        return self.saving_us if self.problem.profile_us else None

    @property
    def projected_saved_range_us(self) -> tuple[float, float] | None:
        return self.saving_range_us if self.problem.profile_us else None

    def to_json(self) -> dict[str, Any]:
        rule = {"time_us": self.rule_time_us, "ok": self.rule_harm is None, "reason": self.rule_harm}
        projected_range_us = self.projected_saved_range_us
        return self.problem.to_json() | {
            "rule": self.rule.to_json() | rule,
            "best": self.best.to_json() | {"time_us": self.time_us},
            "speedup": self.speedup,
            "speedup_range": list(self.speedup_range),
            "saved_us": self.saved_us,
            "projected_saved_us": self.projected_saved_us,
            "projected_saved_range_us": projected_range_us and list(projected_range_us),
            "profile_error": self.profile_error,
            "disagrees": self.disagrees,
            "bound_us": self.bound_us,
            **super().to_json(),
            "verified": self.verified,
            "reason": self.reason,
            "cached": self.cached,
            "simulations": self.simulations,
            "timed_out": self.timed_out,
            "other_bits_speedup": self.other_bits_speedup,
            "core_limit": self.core_limit,
            "core_limit_speedup": self.core_limit_speedup,
            "core_limit_share": self.core_limit_share,
            "baseline": self.baseline,
            **({"offers": list(self.offers)} if self.offers else {}),
        }


def result_of(case: Case, record: Record, simulations: int | None = None) -> Result:
    """`simulations` is None for a record that was already stored."""
    details, best = record.details, tiling_of(case, record)
    best = replace(best, knobs=case.telling_knobs(best.knobs))
    usual = {
        name: case.default_knobs[name]
        for name in best.knobs
        if name not in case.rule.knobs and name in case.default_knobs
    }
    return Result(
        problem=case.problem,
        rule=replace(case.rule, knobs={**case.rule.knobs, **usual}),
        rule_time_us=record.rule_time_us,
        rule_harm=details["rule_harm"],
        best=best,
        time_us=record.time_us,
        speedup_range=(details["speedup_range"][0], details["speedup_range"][1]),
        bound_us=details["bound_us"],
        verified=record.policy.verified,
        reason=details["reason"],
        cached=simulations is None,
        simulations=simulations or 0,
        timed_out=details.get("timed_out", False),
        core_limit=details.get("core_limit"),
        core_limit_speedup=next(iter(details.get("core_limit_speedups", ())), None),
        other_bits_speedup=details.get("other_bits_speedup"),
        baseline=case.baseline_name,
        **vars(backing_of(record, record_bit_change(case, record, best))),
    )


@dataclass(frozen=True)
class Comparison:
    results: Sequence[Result]  # ranked by time saved, weighted by calls
    failures: Sequence[Failure]

    @classmethod
    def of(cls, outcomes: Sequence[Result | Failure]) -> "Comparison":
        results = [outcome for outcome in outcomes if isinstance(outcome, Result)]
        failures = [outcome for outcome in outcomes if isinstance(outcome, Failure)]
        return cls(sorted(results, key=lambda result: -result.saving_us), failures)

    def to_dataframe(self) -> "DataFrame":
        """A row for each result, in rank order, and then one for each failure. Needs pandas."""
        return to_dataframe([*self.results, *self.failures])

    @property
    def geometric_mean(self) -> float:
        return statistics.geometric_mean(result.speedup for result in self.results) if self.results else 1.0


@dataclass(frozen=True)
class Found(Backing):
    """The answer to a lookup."""

    problem: Problem
    source: Literal["tuned", "distilled", "nearest", "rule"]
    tiling: Tiling
    ok: bool = True  # False only for an unsafe vendor tiling that nothing could replace
    speedup: float | None = None
    stale: bool = False
    notes: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        line = self.problem.to_json() | {"source": self.source} | self.tiling.to_json()
        line |= {"ok": self.ok, "speedup": self.speedup, "stale": self.stale}
        return line | super().to_json() | {"notes": [*self.problem.notes, *self.notes]}


class Outcome(Protocol):
    def to_json(self) -> dict[str, Any]: ...


def to_dataframe(outcomes: Outcome | Comparison | Iterable[Outcome]) -> "DataFrame":
    """A pandas table of whatever a function here returned, with a row for each outcome.

    The columns are the keys of `to_json()`. Nested ones are joined, as in `best_time_us` and `best_knobs_cores`,
    except for `attrs` and the tiling data, which stay dictionaries. Lists become tuples, so that
    `groupby("shapes")` works.
    """
    try:
        import pandas
    except ImportError:
        raise InputError("to_dataframe needs pandas: pip install pandas") from None
    if isinstance(outcomes, Comparison):
        return outcomes.to_dataframe()
    listed = outcomes if isinstance(outcomes, Iterable) else [outcomes]
    return pandas.DataFrame([_flat(outcome.to_json()) for outcome in listed])


def _flat(line: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in line.items():
        nested = isinstance(value, Mapping) and key not in ("attrs", "tiling_data")
        flat |= _flat(value, f"{prefix}{key}_") if nested else {prefix + key: _hashable(value)}
    return flat


def _hashable(value: object) -> object:
    return tuple(map(_hashable, value)) if isinstance(value, list) else value
