"""Decide which problem is tuned next, and which of the job's own results it may start from.

Hints can change a winner, so they must not depend on which worker finished first. A search takes hints from
neighbours in its family, but only from a fixed number of those tuned before it: it waits for these, and ignores the
rest even if they are done. Up to four workers, that number does not depend on how many there are.
"""

import heapq
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ...db.reader import Reader
from ...db.record import Key, Record
from ...tiling.case import Case
from ..options import NEIGHBOURS

Sizes = tuple[int, ...]

MOST_CALLS = 2**62
_LEAST_LAG, _LAG_PER_WORKER = 16, 4  # recent shapes that are not waited for, so that a slow one idles no worker
_BYTES_PER_US = 1e6  # a nominal 1 TB/s, to rank problems without a profiled time among those with one


def weight_us(case: Case) -> float:
    """Roughly how long the workload spends in this problem; 0 where calls are unknown."""
    return min(case.problem.calls or 0, MOST_CALLS) * (case.problem.profile_us or case.form.moved_bytes / _BYTES_PER_US)


@dataclass
class _Family:
    ranks: list[int] = field(default_factory=list)  # of its shapes, in the whole job's order
    started: int = 0
    settled: int = 0  # this many leading shapes have all finished

    def awaited(self, workers: int) -> int:
        """How many leading shapes the next one waits for: at least half, so that short sweeps get hints too."""
        return max(self.started // 2, self.started - max(_LEAST_LAG, _LAG_PER_WORKER * workers))


class TuningQueue:
    """Hands out the heaviest problem that need not wait. A problem's ticket is its place in the input."""

    def __init__(self, keys: Mapping[int, Key], weights_us: Mapping[int, float]) -> None:
        self._keys = keys
        self._tickets = sorted(keys, key=lambda ticket: (-weights_us[ticket], ticket))
        self._families: dict[Key, _Family] = {}
        for rank, ticket in enumerate(self._tickets):
            self._family(ticket).ranks.append(rank)
        self._heads = sorted(family.ranks[0] for family in self._families.values())  # a heap of each family's next
        self.running: set[int] = set()

    def __bool__(self) -> bool:
        return bool(self._heads or self.running)

    def start(self, workers: int) -> tuple[int, set[Sizes]] | None:
        """The next ticket and the shapes that it must ignore, or None if all that remain must wait."""
        waiting, found = [], None
        while self._heads and found is None:
            rank = heapq.heappop(self._heads)
            ticket = self._tickets[rank]
            family = self._family(ticket)
            awaited = family.awaited(workers)
            if family.settled < awaited:
                waiting.append(rank)
                continue
            found = ticket, {self._keys[self._tickets[r]].sizes for r in family.ranks[awaited : family.started]}
            self.running.add(ticket)
            family.started += 1
            waiting += family.ranks[family.started : family.started + 1]
        for rank in waiting:
            heapq.heappush(self._heads, rank)
        return found

    def finish(self, ticket: int) -> None:
        self.running.remove(ticket)
        family = self._family(ticket)
        while family.settled < family.started and self._tickets[family.ranks[family.settled]] not in self.running:
            family.settled += 1

    def _family(self, ticket: int) -> _Family:
        return self._families.setdefault(self._keys[ticket]._replace(sizes=()), _Family())


def neighbours(store: Reader, key: Key, ignored: set[Sizes]) -> Sequence[Record]:
    """The records of the nearest stored shapes, as if the ignored ones were not there."""
    records = store.neighbours(key, NEIGHBOURS)
    if any(record.key.sizes in ignored for record in records):
        records = store.neighbours(key, NEIGHBOURS + len(ignored))
    nearest = list(dict.fromkeys(record.key.sizes for record in records if record.key.sizes not in ignored))
    return [record for record in records if record.key.sizes in nearest[:NEIGHBOURS]]
