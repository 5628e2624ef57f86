"""Store what a device found: the measured record, and which tilings ran and which failed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, NamedTuple

from ...db.record import DeviceRun, Record
from ...tiling.case import Case
from ...tiling.operator import Tiling
from . import digest_of, key_of, stored_problem
from .origin import files_of

if TYPE_CHECKING:
    from ...db.store import Store


class Measurement(NamedTuple):
    """One problem's session on a device. The vendor's tiling is in neither list: it is never withdrawn."""

    outcome: Record | str  # the text says why there is no record
    ran: Sequence[Tiling] = ()
    failed: Mapping[Tiling, str] = {}


def next_date(known: Iterable[Record | DeviceRun]) -> datetime:
    """Now, or just after the last known measurement if that came from a host whose clock is ahead."""
    measured = (each for each in known if isinstance(each, DeviceRun) or each.stamp.evidence == "measured")
    dates = (datetime.fromisoformat(each.created) + timedelta(microseconds=1) for each in measured)
    return max([datetime.now(UTC), *dates])


def store_measurement(store: "Store", case: Case, measurement: Measurement, date: datetime) -> Record | str:
    """In one commit. Returns the record that stands, or why there is none."""
    outcome, created = measurement.outcome, date.isoformat()
    fates = dict.fromkeys(measurement.ran, "") | dict(measurement.failed)
    runs = [
        DeviceRun(key_of(case), digest_of(case, tiling), failure, stored_problem(case), created, files_of(case))
        for tiling, failure in fates.items()
    ]
    if isinstance(outcome, str):
        store.merge(runs)
        return outcome
    return store.put(replace(outcome, created=created), runs)
