"""What `explain` returns. Times are in microseconds, and their names say whether they are predicted or simulated."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from ...evaluate import KernelChange
from ...results import Result


class _Row:
    def to_json(self: Any) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class Trial(_Row):
    number: int
    origin: str  # as in docs/search.md
    template: str
    knobs: Mapping[str, int]
    predicted_us: float | None
    simulated_us: float | None
    won: bool
    passed_over: str | None  # why it did not win, unless it was only slower


@dataclass(frozen=True)
class Sample(_Row):
    """The winner with one knob changed."""

    value: int
    predicted_us: float | None  # None if the operator has no cost model
    simulated_us: float
    won: bool
    passed_over: str | None  # why it did not win, if it is faster


@dataclass(frozen=True)
class TimeSpent(_Row):
    """Simulated, on the core that finishes last. A tiling's parts add up to its time."""

    part: str
    rule_us: float
    best_us: float


@dataclass(frozen=True)
class Explanation:
    result: Result
    why: str  # where the winner saves its time
    time_spent: Sequence[TimeSpent]
    trials: Sequence[Trial]
    slices: Mapping[str, Sequence[Sample]]  # by knob
    kernel_changes: Sequence[KernelChange]
    notes: Sequence[str]

    @property
    def telling_slices(self) -> dict[str, Sequence[Sample]]:
        """Without the flat ones, and those of a host's constants whose own value is as good as any."""

        def tells(knob: str, samples: Sequence[Sample]) -> bool:
            varies = len({round(sample.simulated_us, 3) for sample in samples}) > 1
            return varies and (knob in self.result.best.knobs or any(sample.passed_over for sample in samples))

        return {knob: samples for knob, samples in self.slices.items() if tells(knob, samples)}

    @property
    def idle_knobs(self) -> list[str]:
        telling = self.telling_slices
        return [knob for knob in self.slices if knob not in telling]

    def to_json(self) -> dict[str, Any]:
        return self.result.to_json() | {
            "why": self.why,
            "time_spent": [part.to_json() for part in self.time_spent],
            "trials": [trial.to_json() for trial in self.trials],
            "slices": {knob: [sample.to_json() for sample in samples] for knob, samples in self.slices.items()},
            "kernel_changes": [change.to_json() for change in self.kernel_changes],
            "notes": [*self.result.problem.notes, *self.notes],
        }
