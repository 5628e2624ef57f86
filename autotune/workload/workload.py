"""What the readers return: the problems found, and an account of what was left out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ...tiling.problem import Problem
from ..baselines import Author

# Reasons for skipping a profile's row that a report sets apart.
COMMUNICATION = "communication"
LACKING = "an operator that tiletune lacks"

MOST_NAMED = 5  # operators or files named on a line of a summary


@dataclass(frozen=True)
class Entry:
    """A problem, or the cause for which the row at `where` is none. `row` is empty if it could not be parsed.

    The row of a profile's problem also has what was measured: see `Launches.entry`.
    """

    where: str
    row: Mapping[str, Any] = field(hash=False)
    problem: Problem | None = None
    error: str | None = None


@dataclass
class Skipped:
    """The rows or files left out for one reason."""

    example: str = ""  # the first of them, where it helps to look at one
    count: int = 0
    time_us: float = 0.0
    names: dict[str, float] = field(default_factory=dict)  # operators or files, each with its measured time

    def details(self, reason: str) -> str:
        names = sorted(self.names, key=lambda name: -self.names[name])
        names = [] if len(names) == 1 and reason.startswith(f"{names[0]} ") else names
        more = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
        return "; ".join(filter(None, [", ".join(names[:MOST_NAMED]) + more, self.example]))


@dataclass
class Summary:
    """The account of one list, of the files of one folder, or of all the profiles of a `read` together."""

    source: str
    unit: str = "row"
    used: int = 0
    problems: int | None = None
    skipped: dict[str, Skipped] = field(default_factory=dict)  # by reason
    notes: list[str] = field(default_factory=list)
    vendor_us: float = 0.0  # measured time in tunable rows of the vendor's operators
    typical_us: float = 0.0  # in those that we model as typical kernels, which are not the ones that ran
    own_us: float = 0.0  # and in those of the user's own kernels
    platform: str | None = None  # the chip that a profile was read for; None for everything but profiles
    heading: str | None = None  # said in place of the counts

    @property
    def profile_us(self) -> float:
        """The measured time of all rows, tunable or not. Only profiles have any."""
        return (
            self.vendor_us + self.own_us + self.typical_us + sum(skipped.time_us for skipped in self.skipped.values())
        )

    def add_tunable(self, author: Author, time_us: float) -> None:
        self.vendor_us += time_us * (author == "vendor")
        self.typical_us += time_us * (author == "typical")
        self.own_us += time_us * (author == "user")

    def skip(self, reason: str, name: str = "", example: str = "", time_us: float = 0.0) -> None:
        skipped = self.skipped.get(reason) or self.skipped.setdefault(reason, Skipped(example))
        skipped.count += 1
        skipped.time_us += time_us
        if name:
            skipped.names[name] = skipped.names.get(name, 0.0) + time_us

    def lines(self) -> list[str]:
        """For people: what was found, what share of the time is tunable, and what was skipped and why."""
        if self.heading:
            return [f"{self.source}: {self.heading}"]
        total, total_us = self.used + sum(skipped.count for skipped in self.skipped.values()), self.profile_us
        found = "read" if self.problems is None else counted(self.problems, "problem") + " from"
        lines = [f"{self.source}: {found} {self.used:,} of {counted(total, self.unit)}"]
        lines[0] += f", for {self.platform}" if self.platform else ""
        if total_us:
            lines.append(
                f"  tunable: {self._share(self.vendor_us)} of {total_us / 1000:,.3f} ms in the vendor's operators"
            )
        if self.own_us:
            lines.append(f"  and {self._share(self.own_us)} in your own kernels")
        if self.typical_us:
            lines.append(
                f"  and {self._share(self.typical_us)} in operators modelled as typical kernels, not the vendor's"
            )
        for reason, skipped in sorted(self.skipped.items(), key=lambda item: -item[1].time_us):
            share = f", {self._share(skipped.time_us)} of the time" if skipped.time_us else ""
            details = f" ({skipped.details(reason)})" if skipped.details(reason) else ""
            lines.append(f"  skipped {counted(skipped.count, self.unit)}{share}: {reason}{details}")
        return lines + [f"  {note}" for note in self.notes]

    def _share(self, time_us: float) -> str:
        share = time_us / self.profile_us
        return "<0.1%" if 0 < share < 0.001 else f"{share:.1%}"


@dataclass(frozen=True)
class Workload:
    entries: list[Entry]  # in input order
    summaries: list[Summary]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
