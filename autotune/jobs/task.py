"""One problem's work, with everything it needs: whoever runs it reads neither the store nor the user's files."""

import pickle
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from ...db.record import Record
from ...tiling.case import Case
from ...tiling.errors import blame
from ...tiling.operator import Tiling
from ..options import Options
from ..records import hints
from ..records.measured import Measurement

if TYPE_CHECKING:
    from ...costmodel.model import CostModel

Tuner = Callable[..., Measurement]  # takes the arguments of `tune_case`, and then the incumbents
Answer = Record | str  # the text says why there is no record


class Work(Protocol):
    """A picklable task for any worker. Its case tells which compiled code it will need."""

    @property
    def case(self) -> Case: ...

    def run(self) -> Any: ...


@dataclass(frozen=True)
class Task:
    case: Case
    options: Options
    neighbours: Sequence[Record]
    model: "CostModel | None"
    tuner: Tuner | None = None  # to measure on a device, which only this process does
    incumbents: Sequence[Tiling] = ()  # what the store serves now, for the device to run too

    def run(self) -> Record | Measurement:
        from ..search.tune import tune_case

        search = self.case, self.options, hints(self.case, self.neighbours), self.model
        return self.tuner(*search, self.incumbents) if self.tuner else tune_case(*search)


def run_pickled(task: bytes) -> Any:
    """What a worker does. Errors return as text, because not every exception survives pickling."""
    try:
        return pickle.loads(task).run()
    except Exception as error:
        return blame(error)
