"""The rows of a comparison's spreadsheet."""

from collections.abc import Mapping

from ....tiling.operator import Tiling
from ...results import Comparison, Result
from .overview import ranked

_PROBLEM = ("name", "op", "shapes", "dtype", "attrs", "platform", "calls")
COLUMNS = (
    *_PROBLEM,
    *("evidence", "rule_time_us", "best_time_us", "speedup", "speedup_low", "speedup_high", "saved_us"),
    *("simulated_bound_us", "reason", "verified", "rule_harm", "unconfirmed", "notes"),
    *(f"{side}_{part}" for side in ("rule", "best") for part in ("tiling_key", "block_dim", "template", "knobs")),
    *("error", "context", "baseline", "bit_change", "profile_us", "profile_error", "disagrees", "projected_saved_us"),
    *("projected_saved_low_us", "projected_saved_high_us", "other_bits_speedup"),
)


def rows(comparison: Comparison) -> list[dict[str, object]]:
    failed = [_problem(failure.problem) | {"error": failure.error} for failure in comparison.failures]
    return [*map(_result, ranked(comparison.results)), *failed]


def _problem(problem: Mapping[str, object]) -> dict[str, object]:
    return {column: problem.get(column) for column in (*_PROBLEM, "context", "profile_us")}


def _result(result: Result) -> dict[str, object]:
    low_us, high_us = result.projected_saved_range_us or (None, None)
    row = {
        **_problem(result.problem.to_json()),
        "evidence": result.evidence,
        "rule_time_us": result.rule_time_us,
        "best_time_us": result.time_us,
        "speedup": result.speedup,
        "speedup_low": result.speedup_range[0],
        "speedup_high": result.speedup_range[1],
        "saved_us": result.saved_us,
        "simulated_bound_us": result.bound_us,
        "reason": result.reason,
        "verified": result.verified,
        "rule_harm": result.rule_harm,
        "unconfirmed": "; ".join(result.unconfirmed),
        "notes": "; ".join(result.problem.notes),
        "baseline": result.baseline,
        "bit_change": result.bit_change,
        "profile_error": result.profile_error,
        "disagrees": result.disagrees if result.problem.profile_us else None,
        "projected_saved_us": result.projected_saved_us,
        "projected_saved_low_us": low_us,
        "projected_saved_high_us": high_us,
        "other_bits_speedup": result.other_bits_speedup,
        **_tiling("rule", result.rule),
        **_tiling("best", result.best),
    }
    return {column: round(value, 4) if isinstance(value, float) else value for column, value in row.items()}


def _tiling(side: str, tiling: Tiling) -> dict[str, object]:
    parts = {"tiling_key": tiling.key, "block_dim": tiling.block_dim, "template": tiling.template}
    return {f"{side}_{part}": value for part, value in (parts | {"knobs": dict(tiling.knobs)}).items()}
