"""Stream msprof `op_summary` and torch_npu `kernel_details` files, and merge their launches into problems.

Memory grows with the number of distinct tunable problems, not with the number of rows.
"""

import random
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from operator import itemgetter
from reprlib import repr as brief
from statistics import median, median_low
from typing import Any

from ...tiling.problem import Context, Problem
from ..wording import counted
from .cells import number
from .formats import DURATION, Header
from .launches import NO_SHAPES, Judge
from .source.row import Row
from .sources import Source
from .tables import UNCLOSED
from .workload import Entry, Skip, Summary

RAGGED = "a ragged line"
SAMPLED_LAUNCHES = 63  # of each problem, for its medians
_BLOCKS = "blocknum", "blockdim"
_COLUMNS = {  # as op_summary and kernel_details title them, squeezed
    "name": ("opname", "name"),
    "op": ("optype", "type"),
    "core": ("tasktype", "acceleratorcore"),
    "duration": DURATION,
    "blocks": _BLOCKS,
}
_TENSORS = tuple(side + part for side in ("input", "output") for part in ("shapes", "datatypes", "formats"))
_COUNTER = re.compile(r"(\w+_time) ?\(us\)|(\w*icache_miss_rate|\w*total_cycles)")


@dataclass(slots=True)
class Launches:
    """The rows of one problem. It takes its place and its name from the first."""

    where: str
    name: str
    problem: Problem
    summary: Summary
    row: Row | None  # of an operator from source, until it is read
    calls: int = 0
    timed_calls: int = 0
    time_us: float = 0.0
    sample: list[Mapping[str, float]] = field(default_factory=list)  # of the timed rows, each as likely as any other

    def entry(self) -> Entry:
        """Call it once, after the last file: it adds the finished problem to the summary.

        Its row also has medians: `time_us`, `block_dim`, and `counters` such as `aiv_mte2_time`, in microseconds.
        """
        mean_us = round(self.time_us / self.timed_calls, 6) if self.timed_calls else None
        problem = replace(
            self.problem, name=None if self.name in ("", "N/A") else self.name, calls=self.calls, profile_us=mean_us
        )
        names = dict.fromkeys(name for figures in self.sample for name in figures)
        columns = {name: [figures[name] for figures in self.sample if name in figures] for name in names}
        measured = {
            "time_us": median(columns.pop("time_us")) if self.sample else None,
            "block_dim": int(median_low(columns.pop("block_dim", [0]))) or None,
            "counters": {name: median(column) for name, column in columns.items() if any(column)},
        }
        self.summary.found.append(problem)
        return Entry(self.where, problem.to_json() | measured, problem)


class Profiles:
    """All the profiles of one `read`. They share a summary, as the ranks of one run should."""

    def __init__(self, platform: str, context: Context) -> None:
        self._judge = Judge(platform, context)
        self.summary = Summary("", platform=platform if "." in platform else self._judge.platform.name)
        self._random = random.Random(0)
        self._launches: dict[str, Launches] = {}
        self._files = self._untimed = 0
        self._first_untimed = ""

    def add(self, source: Source) -> list[Launches]:
        """Count a file's rows, and return the problems that no earlier file had."""
        self._files += 1
        self.summary.source = source.name if self._files == 1 else f"{self._files} profiles"
        return list(self._count(source))

    def finish(self, supplied: Mapping[str, Mapping[str, Any]]) -> None:
        """After the last file. `supplied` holds the user's attributes for each type of operator from source."""
        summary, every = self.summary, self._launches.values()
        if guessed := sum(bool(launches.problem.notes) for launches in every):
            summary.notes.append(f"a guess was needed for {counted(guessed, 'problem')}; the notes say which")
        if self._untimed:
            summary.notes.append(f"no time is counted for {counted(self._untimed, 'row')} ({self._first_untimed})")
        if (unread := [launches for launches in every if launches.row]) or supplied:
            from .source.checkouts import read_rows

            read_rows(unread, summary, Problem("", (), "", self._judge.chip, context=self._judge.context), supplied)
        summary.problems = sum(not launches.row for launches in every)

    def _count(self, source: Source) -> Iterator[Launches]:
        header, judge, summary = source.header, self._judge, self.summary
        width = len(header.keys)
        titled = max(place for place, key in enumerate(header.keys) if key) + 1
        places = [*(header.column(*keys) for keys in _COLUMNS.values()), *map(header.column, _TENSORS)]
        indices = [-1 if place is None else place for place in places]  # a missing column reads the N/A added below
        launch_cells, tensor_cells = itemgetter(*indices[: len(_COLUMNS)]), itemgetter(*indices[len(_COLUMNS) :])
        figures = _figure_columns(header)
        for line, cells in source.rows():
            if cells is None or (len(cells) != titled and (len(cells) < titled or any(map(str.strip, cells[width:])))):
                cause = UNCLOSED if cells is None else f"{len(cells)} cells where the header has {width}"
                summary.skip(RAGGED, example=f"first at {source.name}:{line}: {cause}")
                continue
            cells.append("N/A")
            name, op, core, duration, blocks = launch_cells(cells)
            if not op.strip() and name.strip().lower() in ("", "total", "sum"):
                summary.skip("not a launch, but a total or a remark", example=f"first at {source.name}:{line}")
                continue
            time_us = _figure(duration, header.decimal_comma)
            if time_us is None:
                self._untimed += 1
                self._first_untimed = (
                    self._first_untimed or f"first at {source.name}:{line}: duration {brief(duration)}"
                )
            verdict = judge.by_type(op, core) or judge.by_tensors(op, blocks, *tensor_cells(cells))
            if isinstance(verdict, Skip):
                reason, op, cause, lacking = judge.by_name(name) if verdict == Skip(NO_SHAPES) else verdict
                summary.skip(reason, op, cause and f"first at {source.name}:{line}: {cause}", time_us or 0.0, lacking)
                continue
            launches = self._launches.get(verdict.key)
            if launches is None:
                launches = self._launches[verdict.key] = Launches(
                    f"{source.name}:{line}", name.strip(), verdict.problem, summary, verdict.row
                )
                yield launches
            summary.used += 1
            launches.calls += 1
            if time_us is not None:
                launches.timed_calls += 1
                launches.time_us += time_us
                summary.tunable_us[verdict.author][verdict.problem.op] += time_us
                place = int(self._random.random() * launches.timed_calls)  # reservoir sampling
                if place < SAMPLED_LAUNCHES:
                    if len(launches.sample) == SAMPLED_LAUNCHES:
                        del launches.sample[place]
                    launches.sample.append(_figures(cells, figures, header.decimal_comma))


def _figure_columns(header: Header) -> dict[str, int]:
    """The places of the duration, the block count and the counters."""
    matches = enumerate(_COUNTER.fullmatch(title.lower()) for title in header.titles)
    counters = {match[1] or match[2]: place for place, match in matches if match}
    named = {"time_us": header.column(*DURATION), "block_dim": header.column(*_BLOCKS)}
    return {name: place for name, place in named.items() if place is not None} | counters


def _figures(cells: list[str], columns: Mapping[str, int], decimal_comma: bool) -> dict[str, float]:
    read = ((name, _figure(cells[place], decimal_comma)) for name, place in columns.items())
    return {name: figure for name, figure in read if figure is not None}


def _figure(cell: str, decimal_comma: bool) -> float | None:
    try:
        figure = number(cell, decimal_comma)
    except ValueError:
        return None
    return figure if 0 <= figure < 1e15 else None
