"""The rows of a comparison's spreadsheet. Most columns are keys of the JSON output."""

from ...results import Comparison, Result
from .overview import ranked

COLUMNS = (
    *("name", "op", "shapes", "dtype", "attrs", "platform", "calls"),
    *("evidence", "rule_time_us", "best_time_us", "speedup", "speedup_low", "speedup_high", "saved_us"),
    *("simulated_bound_us", "reason", "verified", "rule_harm", "unconfirmed", "notes"),
    *(f"{side}_{part}" for side in ("rule", "best") for part in ("tiling_key", "block_dim", "template", "knobs")),
    *("error", "context", "baseline", "bit_change", "profile_us", "profile_error", "disagrees", "projected_saved_us"),
    *("projected_saved_low_us", "projected_saved_high_us", "other_bits_speedup", "output_compared"),
)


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
