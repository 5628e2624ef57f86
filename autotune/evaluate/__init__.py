"""Time and check the tilings of one problem. The rest of `autotune` runs kernels only through `evaluator(case)`.

Importing this loads no simulator.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from ...db.record import Verified
from ...tiling.case import Case
from ...tiling.operator import Tiling

if TYPE_CHECKING:
    from ...costmodel.model import CostModel
    from ...kernels.sim.timing import Schedule

MAX_REPLAY_BYTES = 2**30  # a replay and its reference take about ten times the output in memory


@dataclass(frozen=True)
class KernelChange:
    """What another kernel would take. No tiling can bring this about."""

    change: str
    simulated_us: float
    speedup: float  # over the winner
    knobs: Mapping[str, int]
    needs: str = "a new kernel"

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


class Evaluator(ABC):
    def __init__(self, case: Case) -> None:
        self.case = case

    @abstractmethod
    def schedule(self, tiling: Tiling) -> "Schedule":
        """What the simulator runs, on any chip and in any context. Raises `Fault` if the kernel cannot run."""

    @abstractmethod
    def violation(self, tiling: Tiling, verify: Verified = "addresses") -> str | None:
        """What the tiling would do wrong, or None if it is safe."""

    @abstractmethod
    def checked(self, tiling: Tiling, verify: Verified) -> str:
        """What is known of a tiling that has no violation."""

    @abstractmethod
    def bound_us(self) -> float:
        """A floor under the time of every tiling."""

    @property
    def model(self) -> "CostModel | None":
        """Predicts the times of a whole batch of tilings. Without one, the search simulates every trial."""
        return None

    def rival_schedule(self, tiling: Tiling) -> "Schedule":
        """As `schedule`, for a search: it may also give up a tiling that does far more work than the baseline."""
        return self.schedule(tiling)

    def sketch(self, tiling: Tiling) -> "Schedule":
        """As `schedule`, for a fit that runs it hundreds of times: it may be rougher, to be quicker."""
        return self.schedule(tiling)

    def bit_change(self, tiling: Tiling) -> str | None:
        """Why a safe tiling's output can differ from the baseline's, or None if no bit can."""
        return self.case.bit_change(tiling)

    def cautions(self, tiling: Tiling) -> list[str]:
        """The choices in a tiling that no chip is known to have run, and what its check had to assume."""
        return list(self.case.operator.unconfirmed(self.case.form, tiling, self.case.rule))

    def loses_on_other_data(self, tiling: Tiling) -> bool:
        """Whether it is slower than the baseline on other inputs than those that were timed."""
        return False

    def require_tunable(self) -> None:  # noqa: B027 (optional)
        """Raise `ProblemError` if nothing could show that a winner is right."""

    def time_us(self, tiling: Tiling) -> float:
        """Simulated."""
        return self.schedule(tiling).run(self.case.platform).time_us

    def warm_up(self) -> None:  # noqa: B027 (optional)
        """Load or compile what the first call would, so that it does not count against a timeout."""

    def kernel_changes(self, winner: Tiling, nearby: Iterable[Tiling]) -> Iterator[KernelChange]:
        """What changes to the kernel itself would gain. `nearby` are legal tilings to try them with."""
        yield from ()


def evaluator(case: Case) -> Evaluator:
    if case.operator.author == "source":
        from .source import SourceEvaluator

        return SourceEvaluator(case)
    from .port import PortEvaluator

    return PortEvaluator(case)


def bit_change(case: Case, tiling: Tiling) -> str | None:
    """As the evaluator says. A port knows it without running anything, so no simulator loads for one."""
    return evaluator(case).bit_change(tiling) if case.form.always_replayed else case.bit_change(tiling)
