"""The main loop of a job: skip what is stored, tune the rest, and commit each record as it arrives."""

from collections import defaultdict
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING

from ...db.fields import WrongField
from ...db.location import Db
from ...db.reader import Held
from ...db.record import Key, Record, Stamp
from ...tiling.case import Case
from ...tiling.errors import InputError, blame
from ..evaluate import evaluator
from ..options import Options
from ..records import key_of, options_of, stamp_of
from ..records.measured import Measurement, next_date, store_measurement
from ..records.select import Refused, judged, reusable
from ..results import Failure, Result
from .ledger import Ledger, Progress
from .order import MOST_CALLS, Sizes, TuningQueue, neighbours, weight_us
from .workers import Answer, Task, Tuner, Workers, open_workers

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
    job = _Job(items, options, Store(db), tuner)
    return job.run(1 if tuner else jobs, cluster, progress or (lambda _: None))


class _Job:
    def __init__(self, items: Sequence[Case | Failure], options: Options, store: "Store", tuner: Tuner | None) -> None:
        self._options, self._store, self._tuner = options, store, tuner
        self._cases = {index: item for index, item in enumerate(items) if isinstance(item, Case)}
        self._ledger = Ledger(items)
        self._twins: dict[int, list[int]] = {}  # the items that one record will answer, under the first of them

    def run(
        self, jobs: int | None, cluster: str | None, report: Callable[[Progress], None]
    ) -> Generator[Result | Failure, None, None]:
        with self._store:
            queue = self._plan()
            report(self._ledger.progress)
            if queue:
                yield from self._ledger.due()
                compiled = sum(self._cases[ticket].operator.author == "source" for ticket in self._twins)
                with closing(open_workers(len(self._twins), self._options, jobs, cluster, compiled)) as workers:
                    while queue:
                        yield from self._ledger.due()
                        ticket, answer = self._next_answer(queue, workers)
                        self._settle(ticket, answer)
                        queue.finish(ticket)
                        report(self._ledger.progress)
        yield from self._ledger.due()  # after closing: a caller need not ask beyond the last outcome

    def _plan(self) -> TuningQueue:
        """Answer what the store can, and order the rest."""
        tickets: dict[tuple[Key, Stamp], int] = {}  # with the stamp, since contexts and calibrations share their keys
        weights_us: dict[int, float] = defaultdict(float)
        for index, case in self._cases.items():
            try:
                stored, search, weight = self._stored(case), (key_of(case), stamp_of(case)), weight_us(case)
            except Exception as error:
                stored = blame(error)
            if stored:
                self._ledger.enter(index, stored)
            else:
                ticket = tickets.setdefault(search, index)
                self._twins.setdefault(ticket, []).append(index)
                weights_us[ticket] += weight
        return TuningQueue({ticket: key for (key, _), ticket in tickets.items()}, weights_us)

    def _stored(self, case: Case) -> Answer | None:
        if self._options.force:
            return None
        return reusable(replace(case), self._store.held(key_of(case)), self._options, self._tuner is not None)

    def _next_answer(self, queue: TuningQueue, workers: Workers) -> tuple[int, Answer | Measurement]:
        """Keep the workers busy until some problem is through."""
        while True:
            while workers.has_room() and (turn := queue.start(workers.workers)):
                ticket, ignored = turn
                try:
                    workers.submit(ticket, self._task(ticket, ignored))
                except Exception as error:
                    return ticket, blame(error)
            if arrived := workers.collect():
                return arrived

    def _task(self, ticket: int, ignored: set[Sizes]) -> Task:
        case = replace(self._cases[ticket])  # a copy: a tuned case caches its whole space, and the caller keeps it
        key, model = key_of(case), evaluator(case).model
        held, near = self._store.held(key), neighbours(self._store, key, ignored)
        if self._tuner is None:
            return Task(case, replace(self._options, withdrawn=frozenset(held.withdrawn)), near, model)
        from ..device.incumbents import incumbents  # loads NumPy, which a stored job does without

        served = incumbents(case, held, self._store.rules(key.op, key.platform), self._options)
        return Task(case, self._options, near, model, self._tuner, served)  # a device may clear a withdrawn tiling

    def _settle(self, ticket: int, answer: Answer | Measurement) -> None:
        twins, simulations = self._twins.pop(ticket), None
        record = answer.outcome if isinstance(answer, Measurement) else answer
        if isinstance(record, Record):
            simulations = record.details.get("simulations", 0)
            if calls := sum(self._cases[index].problem.calls or 0 for index in twins):
                record.details["calls"] = min(calls, MOST_CALLS)
        standing = commit(self._store, replace(self._cases[ticket]), answer)
        for index in twins:
            self._ledger.enter(index, standing, simulations if index == ticket else None)


def commit(store: "Store", case: Case, answer: Answer | Measurement) -> Answer:
    """The record that now stands, or why there is none."""
    try:
        if isinstance(answer, Measurement):
            key = key_of(case)
            return store_measurement(store, case, answer, next_date([*store.get(key), *store.runs(key)]))
        return _put(store, case, answer) if isinstance(answer, Record) else answer
    except WrongField as error:  # this problem's fault, where any other error of the store ends the job
        return f"its record cannot be stored: {error}"
    except Exception as error:  # checking an earlier record runs the operator's code, which may be a plug-in's
        return blame(error)


def _put(store: "Store", case: Case, record: Record) -> Answer:
    held = store.held(record.key)
    # A record that claims a lower time but may not be served would otherwise keep its place for good.
    rivals = (old for old in held.records if (old.policy, old.stamp) == (record.policy, record.stamp))
    suspects = (old for old in rivals if old.tiling != record.tiling)
    verdicts = judged(case, Held(list(suspects)), options_of(record.policy), deploying=True)
    unsafe = [verdict.record for verdict in verdicts if isinstance(verdict, Refused)]
    standing = store.put(record, replacing=unsafe)
    if failure := held.withdrawal(standing):
        return f"the winner has failed on a device ({failure}); tune it again"
    return standing
