"""The `csv` format: one row per problem, also for those that failed."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from ....tiling.writing import claim, write_file
from ...results import Failure
from ...spreadsheet import EXPORT_OPENING, csv_text
from ..outcome import Exported
from ..selection import Pick

_PROBLEM = ("name", "op", "shapes", "dtype", "attrs", "platform", "calls")
COLUMNS = (
    *_PROBLEM,
    *("evidence", "rule_time_us", "time_us", "speedup", "speedup_low", "speedup_high", "verified", "stale"),
    *("tiling_key", "block_dim", "workspace_bytes", "template", "knobs", "bytes"),
    *("statement", "note", "error", "context", "bit_change"),
)


def write(picks: Iterable[Pick | Failure], out: Path) -> list[Exported | Failure]:
    claim(out, EXPORT_OPENING)
    outcomes = [pick if isinstance(pick, Failure) else replace(pick.outcome, path=out) for pick in picks]
    write_file(out, csv_text([_row(outcome) for outcome in outcomes], COLUMNS))
    return outcomes


def _row(outcome: Exported | Failure) -> dict[str, Any]:
    if isinstance(outcome, Failure):  # its row is the user's, and may have keys that would read as results
        return {name: outcome.problem.get(name) for name in (*_PROBLEM, "context")} | {"error": outcome.error}
    return outcome.to_json() | dict(zip(("speedup_low", "speedup_high"), outcome.speedup_range))
