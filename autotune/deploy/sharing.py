"""Hold a tiling to the gate for everything that will run it. An entry of a header or of a bank serves many problems."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple, TypeVar

from ...db.reader import Reader
from ...db.record import DeviceRun, Key, Record
from ...db.rows import RECORDS, RUNS
from ...tiling.case import Case
from ...tiling.errors import TiletuneError
from ...tiling.operator import Operator, Tiling
from ..evaluate import evaluator
from ..options import Options
from ..records import case_of, digest_of, gate
from .selection import Pick

K = TypeVar("K", bound=Hashable)
Launch = Callable[[Case], Tiling]  # what a problem runs once the entry is deployed


class DeviceVerdict(NamedTuple):
    """What a device has found for one problem."""

    case: Case
    withdrawn: frozenset[str]
    winner: Record | None  # of the latest measurement without limits


def device_verdicts(
    reader: Reader, ops: Iterable[str], unit_of: Callable[[Case], K], source: Operator[Any] | None = None
) -> dict[K, list[DeviceVerdict]]:
    """All that the store holds for these operators, whichever problems an export names."""
    by_key: dict[Key, list[Record | DeviceRun]] = defaultdict(list)
    for entry in chain.from_iterable(reader.scan(table, op) for op in sorted(ops) for table in (RUNS, RECORDS)):
        measured = isinstance(entry, Record) and entry.stamp.evidence == "measured" and not entry.policy.is_limited
        if isinstance(entry, Record | DeviceRun) and (measured or (isinstance(entry, DeviceRun) and entry.failure)):
            by_key[entry.key].append(entry)
    found: dict[K, list[DeviceVerdict]] = defaultdict(list)
    for key, entries in by_key.items():
        records = (entry for entry in entries if isinstance(entry, Record))
        winner = max(records, key=lambda record: record.created, default=None)
        with suppress(TiletuneError):  # nothing is exported for an operator or a chip that is not at hand
            case = case_of(entries[-1], source=source if "source" in entries[-1].files else None)
            found[unit_of(case)].append(DeviceVerdict(case, frozenset(reader.held(key).withdrawn), winner))
    return found


def refutation(verdicts: Sequence[DeviceVerdict], launch: Launch, measured: bool, own: Key | None = None) -> str | None:
    """What a device has against an entry. `own` is the problem whose record the gate has already judged."""
    for case, withdrawn, winner in verdicts:
        tiling = launch(case)
        if digest_of(case, tiling) in withdrawn:
            return f"it would also serve {described(case)}, where it has failed on a device"
        outdone = winner and winner.key != own and winner.tiling != digest_of(case, tiling)
        if winner and outdone and (not measured or _measured_slower(case, tiling, winner)):
            return f"it would also serve {described(case)}, for which a device chose another tiling"
    return None


def objection(
    pick: Pick, others: Iterable[Case], verdicts: Sequence[DeviceVerdict], launch: Launch, wanted: Options
) -> str | None:
    """Why the pick's tiling may not serve `others` too."""
    if refuted := refutation(verdicts, launch, pick.outcome.evidence == "measured", pick.record.key):
        return refuted
    for case in others:
        tiling = launch(case)
        why = gate.objection(case, tiling, wanted)
        if why and gate.objection(pick.case, pick.outcome.tiling, wanted):
            # The record's own evidence has overruled the simulator's times, so only the other tests count.
            violation = evaluator(case).violation(tiling)
            why = f"is unsafe: {violation}" if violation else wanted.objection(case, tiling)
        if why:
            return f"it would also serve {described(case)}, where it {why}"
    return None


def described(case: Case) -> str:
    problem = case.problem
    attrs = {name: value for name, value in problem.attrs.items() if name != "bank_record"}
    return f"{replace(problem, attrs=attrs).describe()} on {case.platform.name}"


def _measured_slower(case: Case, tiling: Tiling, record: Record) -> bool:
    return any(
        (run["tiling_key"], run["block_dim"]) == (tiling.key, tiling.block_dim)
        and case.storable(replace(tiling, data=bytes.fromhex(run["bytes"]))) == case.storable(tiling)
        and run["time_us"] > record.rule_time_us
        for run in record.details.get("measurements", ())
    )
