"""The main loop of a job: skip what is stored, tune the rest, and commit each record as it arrives."""

import json
import math
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING

from ...db.location import Db
from ...db.record import Key, Record, Stamp
from ...tiling.case import Case
from ...tiling.errors import InputError
from ..options import Options
from ..records import key_of, reusable, stamp_of
from ..results import Failure, Result
from .ledger import Ledger, Progress
from .pools import Pool, open_pool
from .schedule import Schedule, Sizes, neighbours, weight_us
from .task import Answer, Task, Tuner, blame

if TYPE_CHECKING:
    from ...db.store import Store


def run_job(
    items: Sequence[Case | Failure],
    options: Options,
    db: Db,
    *,
    jobs: int | None = None,
    cluster: str | None = None,
    tuner: Tuner | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Generator[Result | Failure, None, None]:
    """Yield one outcome for each item, in input order. A result is yielded only once its record is committed.

    `jobs` is the number of worker processes, by default as many as pay off; `cluster` is a Dask scheduler to use
    instead. `tuner` replaces `tune_case` to measure on a device, one problem at a time and in this process.
    Closing the generator ends the workers.
    """
    from ...db.store import Store  # not at the top: workers import this package, and have no use for SQLAlchemy

    if jobs is not None and jobs < 1:
        raise InputError("jobs must be at least 1")
    if cluster is not None and tuner is not None:
        raise InputError("a job that measures on a device cannot run on a cluster")
    job = _Job(items, options, Store(db), measured=tuner is not None)
    return job.run(lambda count: open_pool(count, options, jobs, cluster, tuner), progress or (lambda _: None))


class _Job:
    def __init__(self, items: Sequence[Case | Failure], options: Options, store: "Store", measured: bool) -> None:
        self._options, self._store, self._measured = options, store, measured
        self._cases = {index: item for index, item in enumerate(items) if isinstance(item, Case)}
        self._ledger = Ledger(items)
        self._twins: dict[int, list[int]] = {}  # the items that one record will answer, under the first of them

    def run(
        self, start_pool: Callable[[int], Pool], report: Callable[[Progress], None]
    ) -> Generator[Result | Failure, None, None]:
        with self._store:
            schedule = self._plan()
            report(self._ledger.progress)
            if schedule:
                yield from self._ledger.due()
                with closing(start_pool(len(self._twins))) as pool:
                    while schedule:
                        yield from self._ledger.due()
                        ticket, answer = self._next_answer(schedule, pool)
                        self._settle(ticket, answer)
                        schedule.finish(ticket)
                        report(self._ledger.progress)
        yield from self._ledger.due()  # after closing: a caller need not ask beyond the last outcome

    def _plan(self) -> Schedule:
        """Answer what the store can, and schedule the rest."""
        tickets: dict[tuple[Key, Stamp], int] = {}
        for index, case in self._cases.items():
            if stored := self._stored(case):
                self._ledger.enter(index, stored)
            else:  # with the stamp, since two calibrations of one chip share their keys
                ticket = tickets.setdefault((key_of(case), stamp_of(case)), index)
                self._twins.setdefault(ticket, []).append(index)
        weights_us = {ticket: weight_us(self._cases[i] for i in twins) for ticket, twins in self._twins.items()}
        return Schedule({ticket: key for (key, _), ticket in tickets.items()}, weights_us)

    def _stored(self, case: Case) -> Answer | None:
        if self._options.force:
            return None
        try:
            return reusable(replace(case), self._store.get(key_of(case)), self._options, self._measured)
        except Exception as error:
            return blame(error)

    def _next_answer(self, schedule: Schedule, pool: Pool) -> tuple[int, Answer]:
        """Keep the pool busy until some problem is through."""
        while True:
            while pool.has_room() and (turn := schedule.start(pool.workers)):
                ticket, ignored = turn
                try:
                    pool.submit(ticket, self._task(ticket, ignored))
                except Exception as error:
                    return ticket, blame(error)
            if arrived := pool.collect():
                return arrived

    def _task(self, ticket: int, ignored: set[Sizes]) -> Task:
        from ...costmodel.library import model_for

        case = replace(self._cases[ticket])  # a copy: a tuned case caches its whole space, and the caller keeps it
        return Task(case, self._options, neighbours(self._store, key_of(case), ignored), model_for(case.platform))

    def _settle(self, ticket: int, answer: Answer) -> None:
        simulations = None
        if isinstance(answer, Record):
            simulations = answer.details.get("simulations", 0)
            try:
                answer = _commit(self._store, answer)
            except Exception as error:
                answer = blame(error)
        for index in self._twins.pop(ticket):
            self._ledger.enter(index, answer, simulations if index == ticket else None)


def _commit(store: "Store", record: Record) -> Record:
    """Returns the record that stands. Once a search has finished, that record no longer counts as timed out."""
    json.dumps([record.problem, record.details])  # fail this problem alone, where the store's refusal ends the job
    standing = store.put(record)
    if record.details.get("timed_out") or not standing.details.get("timed_out"):
        return standing
    if standing.time_us < record.time_us:  # the hurried search was lucky
        record = replace(standing, details=standing.details | {"timed_out": False})
    # Win the tie by the last bit of the float. Removing the old record first would lose it to a kill in between.
    time_us = math.nextafter(record.time_us, 0)
    rule_time_us = time_us if record.rule_time_us == record.time_us else record.rule_time_us
    return store.put(replace(record, time_us=time_us, rule_time_us=rule_time_us))
