"""What a launch did wrong, or dangerously, and where."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from pathlib import Path

from .lines import place_of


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

    @property
    def is_error(self) -> bool:
        return self.severity == Severity.ERROR

    @cached_property
    def place(self) -> str | None:
        return place_of(self.program, self.stack)

    @cached_property
    def other_place(self) -> str | None:
        """Of the other party to a race or a deadlock."""
        return place_of(self.program, self.other_stack)

    @property
    def message(self) -> str:
        return self.text.replace(" @", f" {self.other_place or 'another line'}")

    @property
    def hazard(self) -> tuple[str, bool, frozenset[str | None]]:
        """Equal for the same fault under two tilings."""
        return self.kind, self.is_error, frozenset((self.place, self.other_place))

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
