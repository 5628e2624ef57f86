"""The figures that open a report, on the page and in the terminal: the whole profile, and totals that may be added.

Nothing is added across chips or contexts, nor a simulated time to a measured one, nor a typical kernel to a real one.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import geometric_mean
from typing import Literal, NamedTuple, TypeVar

from ....db.record import Evidence
from ....tiling.operator import Author
from ....tiling.problem import Context, Problem
from ....tiling.registry import author_of
from ...results import MOST_PROFILE_ERROR, Result
from ...wording import counted, listed, microseconds, share
from ...workload.workload import COMMUNICATION, Summary

T = TypeVar("T")
K = TypeVar("K")
MOST_OPERATORS = 5  # named for each part of a profile
BASELINES: Mapping[Author, str] = {"vendor": "Vendor", "user": "Yours", "typical": "Typical"}
WHOSE: Mapping[Author, str] = {"vendor": "the vendor's", "user": "your baselines'", "typical": "typical kernels'"}
SUBJECTS: Mapping[Author, str] = {
    "vendor": "The vendor's operators",
    "user": "Your own kernels",
    "typical": "Typical kernels, not the vendor's",
}
CAVEATS: Mapping[Evidence, str] = {
    "measured": "Measured times are medians of repeated runs on a device, interleaved with the baseline.",
    "simulated": "None of the simulated tilings has run on an NPU. Confirm a time on a device before you quote it.",
}
PartKind = Literal["communication", "lacking", "skipped", "typical", "user", "vendor"]
PARTS: Mapping[PartKind, str] = {
    "communication": "Communication",
    "lacking": "Operators that tiletune lacks",
    "skipped": "Rows that cannot be tuned",
    "typical": "Only modelled as typical kernels",
    "user": "Your own kernels, tuned",
    "vendor": "Operators that tiletune tunes",
}


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def calls_of(result: Result) -> int:
    return 1 if result.problem.calls is None else result.problem.calls


def author(result: Result) -> Author:
    return author_of(result.problem.op)


def saving_us(result: Result) -> float:
    """Over all calls: projected from the profile's time where there is one."""
    return result.saved_us if result.projected_saved_us is None else result.projected_saved_us


def ranked(results: Iterable[Result]) -> list[Result]:
    """By saving, and then by time in the profile. There, typical kernels come last: their saving is not the model's."""

    def place(result: Result) -> tuple[bool, float, float]:
        profile_us = (result.problem.profile_us or 0) * calls_of(result)
        return profile_us > 0 and author(result) == "typical", -saving_us(result), -profile_us

    return sorted(results, key=place)


class Part(NamedTuple):
    kind: PartKind
    time_us: float
    operators: str  # the largest, each with its share of the whole profile


@dataclass(frozen=True)
class Profile:
    """A profile as it was read for one chip, and what tuning would save of it."""

    summary: Summary
    results: Sequence[Result]  # those of its problems whose kernels are the ones that ran

    @property
    def total_us(self) -> float:
        return self.summary.profile_us

    @property
    def parts(self) -> list[Part]:
        """They add up to the whole."""
        by_op: dict[PartKind, dict[str, float]] = {kind: defaultdict(float) for kind in PARTS}
        for whose, times in self.summary.tunable_us.items():
            by_op[whose] = times
        for reason, skipped in self.summary.skipped.items():
            times = by_op["communication" if reason == COMMUNICATION else "lacking" if skipped.lacking else "skipped"]
            times[""] += skipped.time_us - sum(skipped.names.values())
            for name, time_us in skipped.names.items():
                times[name] += time_us
        parts = (Part(kind, sum(times.values()), self._largest(times)) for kind, times in by_op.items())
        return [part for part in parts if part.time_us > 1e-6 or part.kind == "vendor"]

    def _largest(self, times: Mapping[str, float]) -> str:
        names = sorted(filter(None, times), key=lambda name: -times[name])
        return listed(
            [f"{name}\N{NO-BREAK SPACE}{share(times[name], self.total_us)}" for name in names], MOST_OPERATORS
        )

    @property
    def saved_us(self) -> float:
        return sum(result.projected_saved_us or 0 for result in self.results)

    @property
    def remarks(self) -> list[str]:
        """What the projected saving rests on."""
        kernels_us = self.total_us - sum(part.time_us for part in self.parts if part.kind == "communication")
        evidence = " or ".join(sorted({result.evidence for result in self.results})) or "simulated"
        remarks = [f"The saving is each problem's measured time, cut by its {evidence} speed-up."]
        if any(self.summary.tunable_us["typical"].values()):
            remarks.append("It leaves out typical kernels, which are not the ones that ran.")
        if self.saved_us and kernels_us < self.total_us:
            remarks.append(f"It is {share(self.saved_us, kernels_us)} of the time outside communication.")
        if doubtful := [result for result in self.results if result.disagrees]:
            doubtful_us = sum(result.projected_saved_us or 0 for result in doubtful)
            remarks.append(
                f"On {len(doubtful):,} of {counted(len(self.results), 'problem')} the baseline's time is over "
                f"{MOST_PROFILE_ERROR:.0%} off the profile's."
                + f" That is where {microseconds(doubtful_us)} µs of the saving come from."
                * (doubtful_us > 0)
            )
        return remarks


@dataclass(frozen=True)
class Totals:
    """Results whose times may be added."""

    author: Author
    evidence: Evidence
    results: Sequence[Result]

    @property
    def baseline_us(self) -> float:
        return sum(result.rule_time_us * calls_of(result) for result in self.results)

    @property
    def saved_us(self) -> float:
        return sum(result.saved_us for result in self.results)

    @property
    def calls(self) -> int:
        return sum(map(calls_of, self.results))

    @property
    def speedups(self) -> list[float]:
        return [result.speedup for result in self.results]

    @property
    def geometric_mean(self) -> float:
        return geometric_mean(self.speedups)

    @property
    def faster(self) -> int:
        return sum(speedup > 1 for speedup in self.speedups)


class Setting(NamedTuple):
    """Where a problem runs."""

    chip: str
    context: Context

    @classmethod
    def of(cls, problem: Problem) -> "Setting":
        return cls(problem.platform, problem.context)

    def __str__(self) -> str:
        return f"{self.chip}, {self.context}"


class Overview:
    def __init__(self, results: Iterable[Result], summaries: Iterable[Summary] = ()) -> None:
        self.results = ranked(results)
        real = {_launches(result.problem): result for result in self.results if author(result) != "typical"}
        self.profiles = [
            Profile(summary, [real[key] for key in map(_launches, summary.found) if key in real])
            for summary in summaries
            if summary.platform and summary.profile_us
        ]
        by_setting = grouped(self.results, lambda result: Setting.of(result.problem))
        self.totals = {setting: _totals(by_setting[setting]) for setting in sorted(by_setting)}

    @property
    def caveats(self) -> list[str]:
        caveats = [text for evidence, text in CAVEATS.items() if any(r.evidence == evidence for r in self.results)]
        if len(self.profiles) > 1:
            caveats.append("The profile was measured on one chip. For any other, its times are only weights.")
        return caveats

    @property
    def side_by_side(self) -> list[dict[Setting, Result]]:
        """The problems that were asked in more than one setting, in rank order."""
        alike = grouped(self.results, lambda result: (result.problem.op, result.problem.describe()))
        rows = ({Setting.of(result.problem): result for result in results} for results in alike.values())
        return [row for row in rows if len(row) > 1]


def _launches(problem: Problem) -> object:
    """Tells a profile's problems apart without their attributes, to which a bank may have added since."""
    return problem.op, problem.shapes, problem.dtype, problem.platform, problem.calls, problem.profile_us


def _totals(results: Sequence[Result]) -> list[Totals]:
    groups = grouped(results, lambda result: (author(result), result.evidence))
    return [
        Totals(whose, kind, groups[whose, kind]) for whose in SUBJECTS for kind in CAVEATS if (whose, kind) in groups
    ]
