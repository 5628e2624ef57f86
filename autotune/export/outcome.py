"""What an export says about one problem, and the words in which it states the evidence."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...db.record import Evidence, Verified
from ...tiling.operator import Tiling
from ...tiling.problem import Problem

NOTICE = "Simulated tilings have not run on an NPU: their times and checks come from tiletune's simulator."


@dataclass(frozen=True)
class Exported:
    """A problem whose record was found. `included` is False if the output has no place for it, and `note` says why."""

    problem: Problem
    tiling: Tiling
    evidence: Evidence
    speedup: float
    speedup_range: tuple[float, float]
    time_us: float
    rule_time_us: float
    verified: Verified | None = None  # None if it could not be checked again
    unconfirmed: tuple[str, ...] = ()
    stale: bool = False
    workspace_bytes: int | None = None  # None if the operator is not at hand
    included: bool = True
    note: str | None = None
    path: Path | None = None  # the file that holds it

    def noting(self, note: str | None) -> "Exported":
        return replace(self, note="; ".join(filter(None, (self.note, note))) or None)

    @property
    def statement(self) -> str:
        """The evidence on one line."""
        low, high = self.speedup_range
        checks = {"data": "addresses and data checked", "addresses": "addresses checked, data not", None: "not checked"}
        parts = [
            "measured on a device" if self.evidence == "measured" else "simulated, not run on an NPU",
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
            "evidence": self.evidence,
            "time_us": self.time_us,
            "rule_time_us": self.rule_time_us,
            "speedup": self.speedup,
            "speedup_range": list(self.speedup_range),
            "verified": self.verified,
            "unconfirmed": list(self.unconfirmed),
            "stale": self.stale,
            "statement": self.statement,
            "included": self.included,
            "note": self.note,
            "path": None if self.path is None else str(self.path),
        }
