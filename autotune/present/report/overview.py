"""The figures that open a report, on the page and in the terminal: the whole profile, and totals that may be added.

Nothing is added across chips or contexts, nor a simulated time to a measured one, nor a typical kernel to a real one.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import geometric_mean
from typing import NamedTuple, TypeVar

from ....db.record import Evidence
from ....tiling.problem import Context, Problem
from ....tiling.registry import author_of
from ...results import MOST_PROFILE_ERROR, Result
from ...wording import counted, listed, microseconds, share, spanned
from ...workload.workload import COMMUNICATION, Summary

T = TypeVar("T")
K = TypeVar("K")
MOST_OPERATORS = 5  # named for each part of a profile
# By an operator's author: what to call its baseline, and its results together.
BASELINES = {"vendor": "Vendor", "source": "Original", "user": "Yours", "typical": "Typical"}
SUBJECTS = {
    "vendor": "The vendor's operators",
    "source": "Operators compiled from source",
    "user": "Your own kernels",
    "typical": "Typical kernels, not the real ones",
}
CAVEATS: Mapping[Evidence, str] = {
    "measured": "Measured times are medians of repeated runs on a device, interleaved with the baseline.",
    "simulated": "None of the simulated tilings has run on an NPU. Confirm a time on a device before you quote it.",
}
PARTS = {
    "communication": "Communication",
    "lacking": "Operators that tiletune lacks",
    "skipped": "Rows that cannot be tuned",
    "typical": "Only modelled as typical kernels",
    "user": "Your own kernels, tuned",
    "source": "Operators compiled from source, tuned",
    "vendor": "Built-in operators, tuned",
}


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def author(result: Result) -> str:
    return author_of(result.problem.op)


def ranked(results: Iterable[Result]) -> list[Result]:
    """By saving, and then by time in the profile. There, typical kernels come last: their saving is not the model's."""

    def place(result: Result) -> tuple[bool, float, float]:
        profile_us = _profiled_us(result)
        return profile_us > 0 and author(result) == "typical", -result.saving_us, -profile_us

    return sorted(results, key=place)


def _profiled_us(result: Result) -> float:
    return (result.problem.profile_us or 0) * result.calls


def _saving_range_us(results: Sequence[Result]) -> tuple[float, float]:
    """The ends add up, since one wrong constant moves every problem the same way."""
    ranges = [result.saving_range_us for result in results]
    return sum(low for low, _ in ranges), sum(high for _, high in ranges)


class Part(NamedTuple):
    kind: str  # a key of PARTS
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
    def compute_us(self) -> float:
        return sum(part.time_us for part in self.parts if part.kind != "communication")

    @cached_property
    def parts(self) -> list[Part]:
        """They add up to the whole."""
        by_op: dict[str, dict[str, float]] = {kind: defaultdict(float) for kind in PARTS}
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
        return sum(result.saving_us for result in self.results)

    @property
    def saved_range_us(self) -> tuple[float, float]:
        return _saving_range_us(self.results)

    def shares(self, *times_us: float) -> str:
        """Of one time, or of the two ends of a range."""
        whole, compute = (spanned(share(us, of) for us in times_us) for of in (self.total_us, self.compute_us))
        if self.total_us - self.compute_us < 1e-6:
            return f"{whole} of the profile's time"
        return f"{whole} of the profile's time ({compute} of its compute time)"

    @property
    def headline(self) -> str:
        saved = f"{self.shares(*self.saved_range_us)}, or {spanned(map(microseconds, self.saved_range_us))} µs"
        return f"Projected saving on {self.summary.platform}: {saved if self.saved_us else 'none'}."

    @property
    def coverage(self) -> str:
        """What was tuned, and how far the simulator agrees with the profile there."""
        by_op = grouped(self.results, lambda result: result.problem.op)
        operators = listed(sorted(by_op, key=lambda op: -sum(map(_profiled_us, by_op[op]))), 2 * MOST_OPERATORS)
        tuned_us = sum(map(_profiled_us, self.results))
        text = f"Tuned: {operators or 'no real kernel'}, with {self.shares(tuned_us)}."
        if doubtful := [result for result in self.results if result.disagrees]:
            text += (
                f" On {len(doubtful):,} of {counted(len(self.results), 'problem')} the baseline's time is more than "
                f"{MOST_PROFILE_ERROR:.0%} off the profile's."
            )
        return text


@dataclass(frozen=True)
class Totals:
    """Results whose times may be added."""

    author: str
    evidence: Evidence
    results: Sequence[Result]

    @property
    def baseline_us(self) -> float:
        return sum(result.rule_time_us * result.calls for result in self.results)

    @property
    def saved_range_us(self) -> tuple[float, float]:
        return _saving_range_us(self.results)

    @property
    def geometric_mean(self) -> float:
        return geometric_mean(result.speedup for result in self.results)


class ChipContext(NamedTuple):
    """Where a problem runs."""

    chip: str
    context: Context

    @classmethod
    def of(cls, problem: Problem) -> "ChipContext":
        return cls(problem.platform, problem.context)

    def __str__(self) -> str:
        return f"{self.chip}, {self.context}"


class Overview:
    def __init__(self, results: Iterable[Result], summaries: Iterable[Summary] = ()) -> None:
        self.results = ranked(results)
        real = {launches(result.problem): result for result in self.results if author(result) != "typical"}
        self.profiles = [
            Profile(summary, [real[key] for key in map(launches, summary.found) if key in real])
            for summary in summaries
            if summary.platform and summary.profile_us
        ]
        by_setting = grouped(self.results, lambda result: ChipContext.of(result.problem))
        self.totals = {setting: _totals(by_setting[setting]) for setting in sorted(by_setting)}

    @property
    def caveats(self) -> list[str]:
        caveats = [text for evidence, text in CAVEATS.items() if any(r.evidence == evidence for r in self.results)]
        if len(self.profiles) > 1:
            caveats.append("The profile was measured on one chip. For any other, its times are only weights.")
        return [*caveats, *self._other_bits()]

    def _other_bits(self) -> Iterator[str]:
        """What `--no-same-bits` would add to the real kernels' saving."""
        real = [result for result in self.results if author(result) != "typical"]
        faster = [result for result in real if (result.other_bits_speedup or 0) > result.speedup]
        for setting, results in grouped(faster, lambda result: ChipContext.of(result.problem)).items():
            more_us = sum(each.saving_us_at(each.other_bits_speedup or 1) - each.saving_us for each in results)
            where = f" on {setting}" if len(self.totals) > 1 else ""
            yield (
                f"--no-same-bits would save about {microseconds(more_us)} µs more in "
                f"{counted(len(results), 'problem')}{where}, by tilings that change the output's last bits."
            )

    @property
    def side_by_side(self) -> list[dict[ChipContext, Result]]:
        """The problems that were asked in more than one setting, in rank order."""
        alike = grouped(self.results, lambda result: (result.problem.op, result.problem.describe()))
        rows = ({ChipContext.of(result.problem): result for result in results} for results in alike.values())
        return [row for row in rows if len(row) > 1]


def launches(problem: Problem) -> object:
    """Tells a profile's problems apart without their attributes, to which a bank may have added since."""
    return problem.op, problem.shapes, problem.dtype, problem.platform, problem.calls, problem.profile_us


def _totals(results: Sequence[Result]) -> list[Totals]:
    groups = grouped(results, lambda result: (author(result), result.evidence))
    return [
        Totals(whose, kind, groups[whose, kind]) for whose in SUBJECTS for kind in CAVEATS if (whose, kind) in groups
    ]
