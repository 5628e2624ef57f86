"""Put a task's answer into the store."""

from typing import TYPE_CHECKING

from ...db.fields import WrongField
from ...db.reader import Held
from ...db.record import Record
from ...tiling.case import Case
from ...tiling.errors import blame
from ..records import key_of, options_of
from ..records.measured import Measurement, next_date, store_measurement
from ..records.select import Refused, judged
from .task import Answer

if TYPE_CHECKING:
    from ...db.store import Store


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
