"""What an export says about one problem, and the words in which it states the evidence."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...db.record import Evidence, Verified
from ...tiling.operator import Tiling
from ...tiling.problem import Context, Problem
from ..families.family import Family
from ..results import Backing

NOTICE = "Simulated tilings have not run on an NPU: their times and checks come from tiletune's simulator."


@dataclass(frozen=True, kw_only=True)
class Exported(Backing):
    """A problem whose record was found. `included` is False if the output has no place for it, and `note` says why."""

    problem: Problem
    tiling: Tiling
    evidence: Evidence = "simulated"
    timed_in: Context  # the context of its times, which need not be the problem's
    speedup_range: tuple[float, float]
    time_us: float
    rule_time_us: float
    verified: Verified | None = None  # None if it could not be checked again
    stale: bool = False
    workspace_bytes: int | None = None  # None if the operator is not at hand
    included: bool = True
    note: str | None = None
    path: Path | None = None  # the file that holds it

    @property
    def speedup(self) -> float:
        return self.rule_time_us / self.time_us

    def noting(self, note: str | None) -> "Exported":
        return replace(self, note="; ".join(filter(None, (self.note, note))) or None)

    @property
    def label(self) -> str:
        if self.evidence == "simulated":
            return "simulated"
        return "measured on a device" if self.output_compared else "measured on a device, output not compared"

    @property
    def statement(self) -> str:
        """The evidence on one line."""
        low, high = self.speedup_range
        checks = {"data": "addresses and data checked", "addresses": "addresses checked, data not", None: "not checked"}
        parts = [
            "simulated, not run on an NPU" if self.evidence == "simulated" else self.label,
            f"context: {self.timed_in}",
            f"{self.rule_time_us:.2f} -> {self.time_us:.2f} us, {self.speedup:.2f}x ({low:.2f} to {high:.2f})",
            checks[self.verified],
            *(f"unconfirmed: {choice}" for choice in self.unconfirmed),
        ]
        return "; ".join(parts)

    def to_json(self) -> dict[str, Any]:
        return {
            **self.problem.to_json(),
            **self.tiling.to_json(),
            "workspace_bytes": self.workspace_bytes,
            **super().to_json(),
            "timed_in": self.timed_in,
            "time_us": self.time_us,
            "rule_time_us": self.rule_time_us,
            "speedup": self.speedup,
            "speedup_range": list(self.speedup_range),
            "verified": self.verified,
            "stale": self.stale,
            "statement": self.statement,
            "included": self.included,
            "note": self.note,
            "path": None if self.path is None else str(self.path),
        }


@dataclass(frozen=True)
class ExportedRule:
    """A distilled rule that was found. Only a C++ header has a place for one."""

    family: Family
    speedup: float  # simulated, and the geometric mean over shapes that it did not learn from
    checked: str  # how its safety was checked
    included: bool = True
    note: str | None = None
    path: Path | None = None
    evidence: Evidence = "simulated"

    @property
    def problem(self) -> Problem:
        """Its largest shape."""
        return self.family.case.problem

    def left_out(self, why: str) -> "ExportedRule":
        return replace(self, included=False, note="; ".join(filter(None, (self.note, why))))

    @property
    def statement(self) -> str:
        gain = f"{self.speedup:.2f}x on average"
        return f"simulated, not run on an NPU; context: {self.problem.context}; {gain}; {self.checked}"

    def to_json(self) -> dict[str, Any]:
        return {
            **self.family.to_json(),
            "source": "distilled",
            "evidence": self.evidence,
            "speedup": self.speedup,
            "statement": self.statement,
            "included": self.included,
            "note": self.note,
            "path": None if self.path is None else str(self.path),
        }
