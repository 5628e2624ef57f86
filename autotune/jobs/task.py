"""One problem's work, with everything it needs: whoever runs it reads neither the store nor the user's files."""

import pickle
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...db.record import Record
from ...tiling.case import Case
from ...tiling.errors import StoreError, TiletuneError
from ..options import Options
from ..records import Hint, hints

if TYPE_CHECKING:
    from ...costmodel.model import CostModel

Tuner = Callable[[Case, Options, Sequence[Hint], "CostModel"], Record]
Answer = Record | str  # the text says why there is no record


@dataclass(frozen=True)
class Task:
    case: Case
    options: Options
    neighbours: Sequence[Record]
    model: "CostModel"

    def run(self, tuner: Tuner | None = None) -> Record:
        from ..search.tune import tune_case

        return (tuner or tune_case)(self.case, self.options, hints(self.case, self.neighbours), self.model)


def run_pickled(task: bytes) -> Answer:
    """What a worker does. Errors return as text, because not every exception survives pickling."""
    try:
        record: Record = pickle.loads(task).run()
    except Exception as error:
        return blame(error)
    return record


def blame(error: Exception) -> str:
    """The text of one problem's failure. Ctrl-C and errors of the store are no problem's fault, and are raised."""
    link: BaseException | None = error
    while link is not None:
        if isinstance(link, KeyboardInterrupt):  # inside compiled code, numba wraps it in a SystemError
            raise KeyboardInterrupt from None
        link = link.__cause__
    if isinstance(error, StoreError):
        raise error
    if isinstance(error, TiletuneError):
        return str(error)
    return f"{type(error).__name__}: {error}".removesuffix(": ")
