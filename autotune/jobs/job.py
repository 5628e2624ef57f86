"""The main loop of a job: skip what is stored, tune the rest, and commit each record as it arrives."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING

from ...db.location import Db
from ...db.record import Key, Record, Stamp
from ...tiling.case import Case
from ...tiling.errors import InputError
from ..options import Options
from ..records import key_of, stamp_of
from ..records.measured import Measurement, incumbents
from ..records.select import reusable
from ..results import Failure, Result
from .ledger import Ledger, Progress
from .order import Order, Sizes, neighbours, weight_us
from .task import Answer, Task, Tuner, blame
from .workers import Workers, open_workers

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
    return job.run(lambda count: open_workers(count, options, jobs, cluster, tuner), progress or (lambda _: None))


class _Job:
    def __init__(self, items: Sequence[Case | Failure], options: Options, store: "Store", measured: bool) -> None:
        self._options, self._store, self._measured = options, store, measured
        self._cases = {index: item for index, item in enumerate(items) if isinstance(item, Case)}
        self._ledger = Ledger(items)
        self._twins: dict[int, list[int]] = {}  # the items that one record will answer, under the first of them

    def run(
        self, start_workers: Callable[[int], Workers], report: Callable[[Progress], None]
    ) -> Generator[Result | Failure, None, None]:
        with self._store:
            order = self._plan()
            report(self._ledger.progress)
            if order:
                yield from self._ledger.due()
                with closing(start_workers(len(self._twins))) as workers:
                    while order:
                        yield from self._ledger.due()
                        ticket, answer = self._next_answer(order, workers)
                        self._settle(ticket, answer)
                        order.finish(ticket)
                        report(self._ledger.progress)
        yield from self._ledger.due()  # after closing: a caller need not ask beyond the last outcome

    def _plan(self) -> Order:
        """Answer what the store can, and order the rest."""
        tickets: dict[tuple[Key, Stamp], int] = {}
        for index, case in self._cases.items():
            if stored := self._stored(case):
                self._ledger.enter(index, stored)
            else:  # with the stamp, since contexts and calibrations share their keys
                ticket = tickets.setdefault((key_of(case), stamp_of(case)), index)
                self._twins.setdefault(ticket, []).append(index)
        weights_us = {ticket: weight_us(self._cases[i] for i in twins) for ticket, twins in self._twins.items()}
        return Order({ticket: key for (key, _), ticket in tickets.items()}, weights_us)

    def _stored(self, case: Case) -> Answer | None:
        if self._options.force:
            return None
        try:
            return reusable(replace(case), self._store.held(key_of(case)), self._options, self._measured)
        except Exception as error:
            return blame(error)

    def _next_answer(self, order: Order, workers: Workers) -> tuple[int, Answer | Measurement]:
        """Keep the workers busy until some problem is through."""
        while True:
            while workers.has_room() and (turn := order.start(workers.workers)):
                ticket, ignored = turn
                try:
                    workers.submit(ticket, self._task(ticket, ignored))
                except Exception as error:
                    return ticket, blame(error)
            if arrived := workers.collect():
                return arrived

    def _task(self, ticket: int, ignored: set[Sizes]) -> Task:
        from ...costmodel.library import model_for

        case = replace(self._cases[ticket])  # a copy: a tuned case caches its whole space, and the caller keeps it
        held, near = self._store.held(key_of(case)), neighbours(self._store, key_of(case), ignored)
        if self._measured:  # a device may clear a withdrawn tiling
            return Task(case, self._options, near, model_for(case.platform), incumbents(case, held, self._options))
        return Task(case, replace(self._options, withdrawn=frozenset(held.withdrawn)), near, model_for(case.platform))

    def _settle(self, ticket: int, answer: Answer | Measurement) -> None:
        from .commit import commit

        found = answer.outcome if isinstance(answer, Measurement) else answer
        simulations = found.details.get("simulations", 0) if isinstance(found, Record) else None
        standing = commit(self._store, replace(self._cases[ticket]), answer)
        for index in self._twins.pop(ticket):
            self._ledger.enter(index, standing, simulations if index == ticket else None)
