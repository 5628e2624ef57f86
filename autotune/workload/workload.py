"""What the readers return: the problems found, and an account of what was left out."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, get_args

from ...tiling.operator import Author
from ...tiling.problem import Problem
from ..wording import counted, listed, microseconds, share

COMMUNICATION = "communication"  # the reason for which such rows of a profile are skipped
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
    lacking: bool = False  # they ran a kernel that tiletune does not model
    count: int = 0
    time_us: float = 0.0
    names: dict[str, float] = field(default_factory=dict)  # operators or files, each with its measured time

    def details(self, reason: str) -> str:
        names = sorted(self.names, key=lambda name: -self.names[name])
        names = [] if len(names) == 1 and reason.startswith(f"{names[0]} ") else names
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

    def skip(self, reason: str, name: str = "", example: str = "", time_us: float = 0.0, lacking: bool = False) -> None:
        skipped = self.skipped.get(reason) or self.skipped.setdefault(reason, Skipped(example, lacking))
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
        vendor_us, own_us, typical_us = (
            sum(self.tunable_us[author].values()) for author in ("vendor", "user", "typical")
        )
        if total_us:
            lines.append(
                f"  tunable: {share(vendor_us, total_us)} of {microseconds(total_us)} µs in the vendor's operators"
            )
        if own_us:
            lines.append(f"  and {share(own_us, total_us)} in your own kernels")
        if typical_us:
            lines.append(
                f"  and {share(typical_us, total_us)} in operators modelled as typical kernels, not the vendor's"
            )
        for reason, skipped in sorted(self.skipped.items(), key=lambda item: -item[1].time_us):
            part = f", {share(skipped.time_us, total_us)} of the time" if skipped.time_us else ""
            details = f" ({skipped.details(reason)})" if skipped.details(reason) else ""
            lines.append(f"  skipped {counted(skipped.count, self.unit)}{part}: {reason}{details}")
        return lines + [f"  {note}" for note in self.notes]


@dataclass(frozen=True)
class Workload:
    entries: list[Entry]  # in input order
    summaries: list[Summary]
