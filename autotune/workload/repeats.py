"""Keep one file of each profiled run, because the profilers write the same launches into several."""

import itertools
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .cells import number
from .formats import DURATION, Kind
from .sources import Source
from .workload import Summary

TORCH_OUTPUT = "ASCEND_PROFILER_OUTPUT"  # holds kernel_details; the msprof files that it was made from lie beside it
OPENING_ROWS = 32
# An op_summary may come in slices, of which only the first opens as the other forms do. A database has no counters.
_PREFERRED = (Kind.OP_SUMMARY, Kind.KERNEL_DETAILS, Kind.DATABASE)


@dataclass(frozen=True)
class _Profile:
    kind: Kind
    path: Path
    opening: frozenset[tuple[float, float]]  # start and duration of the first launches

    @property
    def export(self) -> Path:
        """Its path without the time of the export: msprof adds a new op_summary each time it is asked."""
        return self.path.with_name(re.sub(r"_\d{14}", "", self.path.name.removesuffix(".gz")))

    @property
    def run(self) -> Path | None:
        """The folder that a profiler made for it, if it is still there."""
        return next((up for up in self.path.parents if up.name == TORCH_OUTPUT or up.name.startswith("PROF_")), None)


def without_repeats(sources: list[Source]) -> tuple[list[Source], Summary]:
    """Drop the profiles whose launches another one holds, and account for them."""
    profiles = {
        place: _Profile(source.kind, source.path.resolve(), _opening(source))
        for place, source in enumerate(sources)
        if source.kind.is_profile
    }
    torch_runs = {
        profile.path.parent.parent for profile in profiles.values() if profile.path.parent.name == TORCH_OUTPUT
    }
    kept: dict[int, _Profile] = {}
    for place, profile in sorted(profiles.items(), key=lambda item: _PREFERRED.index(item[1].kind)):
        raw = any(folder.name.startswith("PROF_") and folder.parent in torch_runs for folder in profile.path.parents)
        if not raw and not any(_repeats(profile, other) for other in kept.values()):
            kept[place] = profile
    summary = Summary("profiles", unit="file", used=len(kept))
    for place in sorted(profiles.keys() - kept.keys()):
        summary.skip("another file holds the same launches", sources[place].name)
    return [source for place, source in enumerate(sources) if place in kept or place not in profiles], summary


def _repeats(profile: _Profile, other: _Profile) -> bool:
    if profile.kind is Kind.DATABASE is not other.kind and profile.run and profile.run == other.run:
        return True
    if profile.opening.isdisjoint(other.opening):
        return profile.path == other.path
    return profile.kind is not other.kind or profile.export == other.export


def _opening(source: Source) -> frozenset[tuple[float, float]]:
    header = source.header
    start, duration = header.column("taskstarttimeus", "starttimeus"), header.column(*DURATION)
    launches = set()
    if start is not None and duration is not None:
        for _, cells in itertools.islice(source.rows(), OPENING_ROWS):
            with suppress(ValueError, IndexError):
                start_us, time_us = (number((cells or [])[place], header.decimal_comma) for place in (start, duration))
                launches.add((start_us, time_us))
    return frozenset(launches)
