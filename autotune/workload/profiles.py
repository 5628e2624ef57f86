"""Stream msprof `op_summary` and torch_npu `kernel_details` files, and merge their launches into problems.

Memory grows with the number of distinct tunable problems, not with the number of rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from operator import itemgetter
from reprlib import repr as brief

from ...tiling.problem import Problem
from .cells import number
from .launches import NO_SHAPES, Judge, Skip
from .sources import Source
from .tables import DURATION, UNCLOSED, rows
from .workload import Entry, Summary, counted

RAGGED = "a ragged line"
_COLUMNS = {  # as op_summary and kernel_details title them, squeezed
    "name": ("opname", "name"),
    "op": ("optype", "type"),
    "core": ("tasktype", "acceleratorcore"),
    "duration": DURATION,
}
_TENSORS = ("inputshapes", "inputdatatypes", "inputformats", "outputshapes")


@dataclass(slots=True)
class Launches:
    """The rows of one problem. It takes its place and its name from the first."""

    where: str
    name: str
    problem: Problem
    calls: int = 0
    timed_calls: int = 0
    time_us: float = 0.0

    def entry(self) -> Entry:
        mean_us = round(self.time_us / self.timed_calls, 6) if self.timed_calls else None
        problem = replace(
            self.problem, name=None if self.name in ("", "N/A") else self.name, calls=self.calls, profile_us=mean_us
        )
        return Entry(self.where, problem.to_json(), problem)


class Profiles:
    """All the profiles of one `read`. They share a summary, as the ranks of one run should."""

    def __init__(self, platform: str) -> None:
        self.summary = Summary("")
        self._judge = Judge(platform)
        self._launches: dict[str, Launches] = {}
        self._files = self._guessed = self._untimed = 0
        self._first_untimed = ""

    def add(self, source: Source) -> list[Launches]:
        """Count a file's rows, and return the problems that no earlier file had."""
        new = list(self._count(source))
        self._files += 1
        self._guessed += sum(bool(launches.problem.notes) for launches in new)
        summary = self.summary
        summary.source = source.name if self._files == 1 else f"{self._files} profiles"
        summary.problems, summary.notes = len(self._launches), []
        if self._guessed:
            summary.notes.append(f"a guess was needed for {counted(self._guessed, 'problem')}; the notes say which")
        if self._untimed:
            summary.notes.append(f"no time is counted for {counted(self._untimed, 'row')} ({self._first_untimed})")
        return new

    def _count(self, source: Source) -> Iterator[Launches]:
        header, judge, summary = source.header, self._judge, self.summary
        assert header
        width = len(header.keys)
        titled = max(place for place, key in enumerate(header.keys) if key) + 1
        places = [*(header.column(*keys) for keys in _COLUMNS.values()), *map(header.column, _TENSORS)]
        indices = [-1 if place is None else place for place in places]  # a missing column reads the N/A added below
        launch_cells, tensor_cells = itemgetter(*indices[: len(_COLUMNS)]), itemgetter(*indices[len(_COLUMNS) :])
        for line, cells in rows(source):
            if cells is None or (len(cells) != titled and (len(cells) < titled or any(map(str.strip, cells[width:])))):
                cause = UNCLOSED if cells is None else f"{len(cells)} cells where the header has {width}"
                summary.skip(RAGGED, example=f"first at {source.name}:{line}: {cause}")
                continue
            cells.append("N/A")
            name, op, core, duration = launch_cells(cells)
            if not op.strip() and name.strip().lower() in ("", "total", "sum"):
                summary.skip("not a launch, but a total or a remark", example=f"first at {source.name}:{line}")
                continue
            time_us = _time_us(duration, header.decimal_comma)
            if time_us is None:
                self._untimed += 1
                self._first_untimed = (
                    self._first_untimed or f"first at {source.name}:{line}: duration {brief(duration)}"
                )
            verdict = judge.by_type(op, core) or judge.by_tensors(op, *tensor_cells(cells))
            if isinstance(verdict, Skip):
                reason, op, cause = judge.by_name(name) if verdict == (NO_SHAPES, "", "") else verdict
                summary.skip(reason, op, cause and f"first at {source.name}:{line}: {cause}", time_us or 0.0)
                continue
            launches = self._launches.get(verdict.key)
            if launches is None:
                launches = self._launches[verdict.key] = Launches(
                    f"{source.name}:{line}", name.strip(), verdict.problem
                )
                yield launches
            summary.used += 1
            launches.calls += 1
            if time_us is not None:
                launches.timed_calls += 1
                launches.time_us += time_us
                if verdict.vendor:
                    summary.vendor_us += time_us
                else:
                    summary.typical_us += time_us


def _time_us(cell: str, decimal_comma: bool) -> float | None:
    try:
        time_us = number(cell, decimal_comma)
    except ValueError:
        return None
    return time_us if 0 <= time_us < 1e15 else None
