"""Judge the times that a kit brings back, by replaying them through the race that `--measure` runs live."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ...db.fields import WrongField
from ...db.location import Db
from ...db.record import Record
from ...db.store import Store
from ...tiling.case import Case
from ...tiling.errors import ProblemError
from ...tiling.operator import Tiling
from ..evaluate import evaluator
from ..records import options_of, tiling_of
from ..records.measured import Measurement, store_measurement
from ..records.origin import case_from
from ..records.select import check
from ..results import Failure, Result, result_of
from ..search.finalists import Finalists
from .command import reported_us
from .judge import believed, floor_us, judge, no_verdict, without_baseline
from .kit import Kit, Log, LoggedRun, Packed
from .lineup import Lineup
from .process import RunFailed
from .race import Race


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
    with Store(db) as store:
        for packed in kit.problems:
            try:
                log = kit.log(packed)
                yield _collected(store, kit, packed, log) if log else Unmeasured(packed.problem, "not run yet")
            except (ProblemError, WrongField) as error:
                yield Failure(packed.problem, f"{packed.folder}: {error}")


def _collected(store: Store, kit: Kit, packed: Packed, log: Log) -> Result | Unmeasured:
    case, options = case_from(packed.problem, packed.files, as_stored=True), options_of(packed.policy)
    rule, *candidates = [_tiling(case, kit.launch(packed, number)) for number in range(packed.count)]
    if case.operator.revision != packed.revision or rule != case.rule:
        raise ProblemError("tiletune's model of this operator has changed since the export; export a new kit")
    verify = options.verification(case.form)
    violation = evaluator(case).violation(case.rule, verify)
    lineup = Lineup(Finalists(case), options, candidates, candidates[: packed.incumbents], violation)
    measurement, finished = _replayed(lineup, log)
    if isinstance(record := measurement.outcome, Record) and (winner := tiling_of(case, record)) != case.rule:
        check(case, winner, verify)  # the kit has been out of our hands

    # The other host's clock may be wrong, and it counts whole seconds.
    date = max(packed.not_before, min(log.runs[-1].ended + timedelta(seconds=1), datetime.now(UTC)))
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


def _replayed(lineup: Lineup, log: Log) -> tuple[Measurement, bool]:
    """The measurement, and whether the runner came to an end with this problem.

    The runner has timed every tiling in every round. The race takes each tiling's times in turn, so the first rounds
    are its heats, and the later ones its final.
    """
    rule, least_us = lineup.case.rule, floor_us(lineup.case)
    tilings = [rule, *lineup.candidates]
    times_us: dict[Tiling, list[float]] = {tiling: [] for tiling in tilings}
    failures: dict[Tiling, RunFailed] = {}
    for run in log.runs:
        try:
            times_us[tilings[run.tiling]].append(believed(_time_us(run), least_us))
        except RunFailed as failure:
            failures.setdefault(tilings[run.tiling], failure)

    def next_time_us(tiling: Tiling) -> float:
        if tiling != rule and tiling in failures:  # in whichever round
            raise failures[tiling]
        if not times_us[tiling]:
            raise _OutOfRuns
        return times_us[tiling].pop(0)

    race = Race(rule, next_time_us, lambda tiling, failure: None)
    compared = {tilings[run.tiling] for run in log.runs if run.state == "compared"}
    try:
        return judge(lineup, race, log.repeats, compared, log.cann), True
    except _OutOfRuns:
        if rule in failures:
            return without_baseline(lineup, race, failures[rule]), True
        return no_verdict(lineup, race, f"stopped after {len(log.runs)} runs"), False


def _time_us(run: LoggedRun) -> float:
    """Read as `--measure` reads it."""
    if run.state == "failed":
        raise RunFailed(run.text)
    last_line, _, profile = run.text.partition("\t")
    with TemporaryDirectory() as folder:
        if profile:
            Path(folder, "OpBasicInfo.csv").write_text(profile.replace("\t", "\n"), encoding="utf-8")
        return reported_us(last_line, Path(folder))
