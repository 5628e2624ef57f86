"""Judge the times that a kit brings back, by replaying them through the race that `--measure` runs live."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from ...db.fields import WrongField
from ...db.location import Db
from ...db.record import Record
from ...db.store import Store
from ...tiling.case import Case
from ...tiling.errors import ProblemError
from ...tiling.operator import Tiling
from ..evaluate import evaluator
from ..options import Options
from ..records import options_of, tiling_of
from ..records.measured import Measurement, store_measurement
from ..records.origin import case_from
from ..records.select import check
from ..results import Failure, Result, result_of
from ..search.finalists import Finalists
from .kit import Kit, Log, Packed
from .process import RunFailed
from .race import Race
from .tuner import Lineup, conclude, no_verdict, without_baseline


@dataclass(frozen=True)
class Unmeasured:
    """A problem that the kit's runner has not finished. Running the kit again goes on with it."""

    problem: dict[str, Any]
    reason: str

    def to_json(self) -> dict[str, Any]:
        return {**self.problem, "evidence": None, "reason": self.reason}


class _OutOfRuns(Exception):
    pass


def collect(folder: Path, db: Db) -> Iterator[Result | Unmeasured | Failure]:
    """An outcome for each problem of the kit, in the order in which they were exported."""
    kit = Kit(folder)
    launches = [[kit.launch(packed, number) for number in range(packed.count)] for packed in kit.problems]
    with Store(db) as store:
        for packed, rows in zip(kit.problems, launches):
            try:
                log = kit.logs[packed.folder]
                yield _collected(store, packed, rows, log) if log else Unmeasured(packed.problem, "not run yet")
            except (ProblemError, WrongField) as error:
                yield Failure(packed.problem, f"{packed.folder}: {error}")


def _collected(store: Store, packed: Packed, launches: list[dict[str, Any]], log: Log) -> Result | Unmeasured:
    case, options = case_from(packed.problem, packed.files, as_stored=True), options_of(packed.policy)
    tilings = [_tiling(case, launch) for launch in launches]
    if case.operator.revision != packed.revision or tilings[0] != case.rule:
        raise ProblemError("tiletune's model of this operator has changed since the export; export a new kit")
    verify, candidates = options.verification(case.form), tilings[1:]
    lineup = Lineup(
        Finalists(case), candidates, candidates[: packed.incumbents], evaluator(case).violation(case.rule, verify)
    )
    measurement, finished = _replayed(lineup, options, log)
    if isinstance(record := measurement.outcome, Record) and (winner := tiling_of(case, record)) != case.rule:
        check(case, winner, verify)  # the kit has been out of our hands

    # The other host's clock may be wrong, and it counts whole seconds.
    date = max(packed.not_before, min(log.ended + timedelta(seconds=1), datetime.now(UTC)))
    standing = store_measurement(store, case, measurement, date)
    if not finished:
        return Unmeasured(packed.problem, str(standing))
    if isinstance(standing, str):
        raise ProblemError(standing)
    if failure := store.held(standing.key).withdrawal(standing):
        raise ProblemError(f"the winner has since failed on a device: {failure}")
    if standing.created != date.isoformat():
        newer = result_of(case, standing)
        return replace(newer, reason=f"a newer measurement stands; {newer.reason}")
    return result_of(case, standing, standing.details.get("simulations", 0))


def _tiling(case: Case, launch: dict[str, Any]) -> Tiling:
    tiling = case.parse_tiling({name: launch.get(name) for name in ("tiling_key", "block_dim", "bytes")})
    return replace(tiling, template=str(launch.get("template")), knobs=launch.get("knobs", {}))


def _replayed(lineup: Lineup, options: Options, log: Log) -> tuple[Measurement, bool]:
    """The measurement, and whether the runner came to an end with this problem."""
    tilings = [lineup.finalists.case.rule, *lineup.candidates]
    failed = {run.tiling: RunFailed(run.result) for run in log.runs if run.tiling and isinstance(run.result, str)}
    times_us: dict[Tiling, list[float]] = {tiling: [] for tiling in tilings}
    for run in log.runs:  # a leader that failed takes the runs of its final with it
        if isinstance(run.result, float) and run.stage not in failed:
            times_us[tilings[run.tiling]].append(run.result)

    def next_time_us(tiling: Tiling) -> float:
        if not times_us[tiling]:
            raise _OutOfRuns
        return times_us[tiling].pop(0)

    race = Race(tilings[0], next_time_us, lambda *_: None)
    race.failures = {tilings[number]: failure for number, failure in failed.items()}
    race.timed_a_candidate = any(times_us[tiling] for tiling in lineup.candidates)
    sound = [tiling for tiling in lineup.candidates if tiling not in race.failures]
    try:
        outcome = race.decide(sound, log.repeats, lineup.margin(options), options.seed)
    except _OutOfRuns:
        last = log.runs[-1]
        if not last.tiling and isinstance(last.result, str):
            return without_baseline(lineup, race, RunFailed(last.result)), True
        return no_verdict(lineup, race, f"stopped after {len(log.runs)} runs"), False
    return conclude(lineup, options, race, outcome, log.cann), True
