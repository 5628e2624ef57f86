"""What any worker can run, near or far."""

import pickle
from typing import TYPE_CHECKING, Any, Protocol

from ...tiling.case import Case
from .task import blame

if TYPE_CHECKING:
    from ...costmodel.model import CostModel


class Work(Protocol):
    """A picklable task. Its case and model tell which compiled code it will need."""

    @property
    def case(self) -> Case: ...

    @property
    def model(self) -> "CostModel": ...

    def run(self) -> Any: ...


def run_pickled(task: bytes) -> Any:
    """What a worker does. Errors return as text, because not every exception survives pickling."""
    try:
        return pickle.loads(task).run()
    except Exception as error:
        return blame(error)
