"""Write a comparison for a reviewer: as one self-contained page, or as a spreadsheet."""

import re
from collections.abc import Iterable

from ....tiling.writing import File, claim, write_file
from ...results import Comparison, Result
from ...spreadsheet import REPORT_OPENING, csv_text
from ...workload import Summary
from .overview import ranked

_PAGE_OPENING = re.compile(r'<!doctype html>\n<html lang="en">\n<head>\n(<(meta|link) .*\n)*<title>tiletune: ')

COLUMNS = (
    *("name", "op", "shapes", "dtype", "attrs", "platform", "calls"),
    *("evidence", "rule_time_us", "best_time_us", "speedup", "speedup_low", "speedup_high", "saved_us"),
    *("simulated_bound_us", "reason", "verified", "rule_harm", "unconfirmed", "notes"),
    *(f"{side}_{part}" for side in ("rule", "best") for part in ("tiling_key", "block_dim", "template", "knobs")),
    *("error", "context", "baseline", "bit_change", "profile_us", "profile_error", "disagrees", "projected_saved_us"),
    *("projected_saved_low_us", "projected_saved_high_us", "other_bits_speedup", "output_compared"),
)


def claim_reports(html: File | None, csv: File | None, in_use: Iterable[File | None] = ()) -> None:
    """Call this before the job, so that a wrong path is refused at once. `in_use` holds the store."""
    in_use = list(in_use)
    if html is not None:
        claim(html, _PAGE_OPENING, [*in_use, csv])
    if csv is not None:
        claim(csv, REPORT_OPENING, in_use)


def write_reports(
    comparison: Comparison, html: File | None = None, csv: File | None = None, summaries: Iterable[Summary] = ()
) -> None:
    """The page opens with the whole of each profile in `summaries`. Its timelines load the simulator."""
    claim_reports(html, csv)
    if html is not None:
        from .page import render

        write_file(html, render(comparison, summaries))
    if csv is not None:
        write_file(csv, csv_text(sheet_rows(comparison), COLUMNS))


def sheet_rows(comparison: Comparison) -> list[dict[str, object]]:
    return [*map(_row, ranked(comparison.results)), *(failure.to_json() for failure in comparison.failures)]


def _row(result: Result) -> dict[str, object]:
    row = result.to_json()
    row |= {f"{side}_{key}": value for side in ("rule", "best") for key, value in row[side].items()}
    row["speedup_low"], row["speedup_high"] = result.speedup_range
    row["projected_saved_low_us"], row["projected_saved_high_us"] = result.projected_saved_range_us or (None, None)
    row |= {
        "simulated_bound_us": result.bound_us,
        "rule_harm": result.rule_harm,
        "unconfirmed": "; ".join(result.unconfirmed),
        "notes": "; ".join(result.problem.notes),
        "disagrees": result.disagrees if result.problem.profile_us else None,
    }
    return {column: round(value, 4) if isinstance(value, float) else value for column, value in row.items()}
