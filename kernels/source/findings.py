"""What a launch did wrong, or dangerously, and where."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from pathlib import Path

from .lines import places_of
from .loops import loops_around


class Severity(IntEnum):
    SUSPECT = 0  # harmless unless it changes a result, which only another run can tell
    WARNING = 1
    ERROR = 2


@dataclass(frozen=True)
class Finding:
    """Places are relative to the operator's folder. They are looked up only when asked for."""

    severity: Severity
    kind: str
    text: str  # `@` stands for the other place
    program: Path
    stack: tuple[int, ...] = ()
    other_stack: tuple[int, ...] = ()
    site: int = 0  # the runtime's name for `stack`
    texts: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)  # by file, to name the loops

    @property
    def is_error(self) -> bool:
        return self.severity == Severity.ERROR

    @cached_property
    def places(self) -> list[str]:
        """The line of the call, and then those of its callers."""
        return places_of(self.program, self.stack)

    @property
    def place(self) -> str | None:
        return next(iter(self.places), None)

    @cached_property
    def other_place(self) -> str | None:
        """Of the other party to a race or a deadlock."""
        return next(iter(places_of(self.program, self.other_stack)), None)

    @property
    def message(self) -> str:
        text = self.text.replace(" @", f" {self.other_place or 'another line'}")
        lines = [place.rpartition(":") for place in self.places]
        loops = [f"{file}:{at}" for file, _, line in lines for at in loops_around(self.texts.get(file, ""), int(line))]
        if loops:
            return f"{text}, within the loop at {' or '.join(loops)}"
        return f"{text} (called from {self.places[1]})" if len(self.places) > 1 else text

    @property
    def hazard(self) -> tuple[str, bool, frozenset[str | None]]:
        """Equal for the same fault under two tilings."""
        return self.kind, self.is_error, frozenset((self.place or self.text, self.other_place))

    def __str__(self) -> str:
        return f"{self.place}: {self.kind}: {self.message}" if self.place else f"{self.kind}: {self.message}"


def distinct(findings: Iterable[Finding]) -> list[Finding]:
    """One for each hazard, with the errors first."""
    first: dict[object, Finding] = {}
    for finding in sorted(findings, key=lambda each: -each.severity):
        first.setdefault(finding.hazard, finding)
    return list(first.values())


def new_hazards(findings: Iterable[Finding], baseline: Iterable[Finding]) -> list[Finding]:
    known = {finding.hazard for finding in baseline}
    return [finding for finding in findings if finding.hazard not in known]
