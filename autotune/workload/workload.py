"""What the readers return: the problems found, and an account of what was left out."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, get_args

from ...tiling.operator import Author
from ...tiling.problem import Problem
from ..wording import counted, listed, microseconds, share

COMMUNICATION = "communication"  # the reason for which such rows of a profile are skipped
UNPORTED = "a vector kernel that has no port"  # and its source may be in a checkout
MOST_NAMED = 5  # operators or files named on a line of a summary
_WHOSE: dict[Author, str] = {
    "vendor": "the vendor's operators",
    "source": "operators from source",
    "user": "your kernels",
    "typical": "typical kernels",
}


@dataclass(frozen=True)
class Entry:
    """A problem, or the cause for which the row at `where` is none. `row` is empty if it could not be parsed.

    The row of a profile's problem also has what was measured: see `Launches.entry`.
    """

    where: str
    row: Mapping[str, Any] = field(hash=False)
    problem: Problem | None = None
    error: str | None = None


class Skip(NamedTuple):
    reason: str  # one of a few, so that the counts stay small
    op: str = ""
    cause: str = ""
    lacking: bool = False  # the kernel is one that tiletune does not model


@dataclass
class Skipped:
    """The rows or files left out for one reason."""

    example: str = ""  # the first of them, where it helps to look at one
    lacking: bool = False  # they ran a kernel that tiletune does not model
    count: int = 0
    time_us: float = 0.0
    names: dict[str, float] = field(default_factory=dict)  # operators or files, each with its measured time

    def details(self, reason: str) -> str:
        names = sorted(self.names, key=lambda name: -self.names[name])
        names = [] if len(names) == 1 and reason.startswith((f"{names[0]} ", f"{names[0]}'s ")) else names
        return "; ".join(filter(None, [listed(names, MOST_NAMED), self.example]))


@dataclass
class Summary:
    """The account of one list, of the files of one folder, or of all the profiles of a `read` together."""

    source: str
    unit: str = "row"
    used: int = 0
    problems: int | None = None
    skipped: dict[str, Skipped] = field(default_factory=dict)  # by reason
    notes: list[str] = field(default_factory=list)
    heading: str | None = None  # said in place of the counts
    # The rest is for profiles.
    platform: str | None = None  # the chip that it was read for
    found: list[Problem] = field(default_factory=list)
    # The measured time of the rows that were used, by whose kernel their operator models and by its name.
    tunable_us: dict[Author, dict[str, float]] = field(
        default_factory=lambda: {author: defaultdict(float) for author in get_args(Author)}
    )

    @property
    def profile_us(self) -> float:
        """The measured time of all rows, tunable or not. Only profiles have any."""
        tunable_us = sum(sum(by_op.values()) for by_op in self.tunable_us.values())
        return tunable_us + sum(skipped.time_us for skipped in self.skipped.values())

    def skip(
        self, reason: str, name: str = "", example: str = "", time_us: float = 0, lacking: bool = False, count: int = 1
    ) -> None:
        skipped = self.skipped.get(reason) or self.skipped.setdefault(reason, Skipped(example, lacking))
        skipped.count += count
        skipped.time_us += time_us
        if name:
            skipped.names[name] = skipped.names.get(name, 0.0) + time_us

    def lines(self) -> list[str]:
        """For people: what was found, what share of the time is tunable, and what was skipped and why."""
        if self.heading:
            return [f"{self.source}: {self.heading}"]
        total = self.used + sum(skipped.count for skipped in self.skipped.values())
        found = "read" if self.problems is None else counted(self.problems, "problem") + " from"
        chip = f", for {self.platform}" if self.platform else ""
        lines = [f"{self.source}: {found} {self.used:,} of {counted(total, self.unit)}{chip}"]
        if total_us := self.profile_us:
            times = {whose: sum(self.tunable_us[author].values()) for author, whose in _WHOSE.items()}
            shown = (whose for whose, time_us in times.items() if time_us or whose == _WHOSE["vendor"])
            shares = ", ".join(f"{share(times[whose], total_us)} in {whose}" for whose in shown)
            lines.append(f"  of {microseconds(total_us)} µs: {shares}")
        skipped = self.skipped
        if lacking := self._lacking():
            skipped = {reason: each for reason, each in skipped.items() if reason not in lacking}
            skipped["kernels that tiletune does not model"] = Skipped(
                count=sum(each.count for each in lacking.values()),
                time_us=sum(each.time_us for each in lacking.values()),
                names={name: time_us for each in lacking.values() for name, time_us in each.names.items()},
            )
        return lines + self._skip_lines(skipped, "skipped") + [f"  {note}" for note in self.notes]

    def details(self) -> list[str]:
        """The reasons that `lines` gathers into one."""
        return self._skip_lines(self._lacking(), "not modelled:")

    def _lacking(self) -> dict[str, Skipped]:
        lacking = {reason: skipped for reason, skipped in self.skipped.items() if skipped.lacking}
        return lacking if len(lacking) > 1 else {}

    def _skip_lines(self, by_reason: Mapping[str, Skipped], opening: str) -> list[str]:
        lines = []
        for reason, skipped in sorted(by_reason.items(), key=lambda item: -item[1].time_us):
            part = f", {share(skipped.time_us, self.profile_us)} of the time" if skipped.time_us else ""
            details = f" ({skipped.details(reason)})" if skipped.details(reason) else ""
            lines.append(f"  {opening} {counted(skipped.count, self.unit)}{part}: {reason}{details}")
        return lines


@dataclass(frozen=True)
class Workload:
    entries: list[Entry]  # in input order
    summaries: list[Summary]
