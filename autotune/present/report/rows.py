"""What the page's script is told about each result. Empty entries are left out, as there may be thousands of rows."""

from collections.abc import Mapping
from typing import Any

from ....tiling.operator import Tiling
from ...results import Result
from .flags import flags_of
from .overview import BASELINES, Setting, author

_ABSENT = "\N{EN DASH}"


def row(result: Result, chart: Mapping[str, Any] | None, with_fields: bool) -> dict[str, Any]:
    problem, rule, best = result.problem, result.rule, result.best
    entries = {
        "name": problem.name,
        "op": problem.op,
        "shape": problem.describe(),
        "chip": str(Setting.of(problem)),
        "baseline": BASELINES[author(result)],
        "calls": result.calls,
        "evidence": result.evidence,
        "rule_us": _short(result.rule_time_us),
        "best_us": _short(result.time_us),
        "speedup": _short(result.speedup),
        "range": [_short(end) for end in result.speedup_range],
        "saved_us": _short(result.saving_us),
        "saved_range": [_short(end) for end in result.saving_range_us],
        "profile_us": problem.profile_us or None,
        "profile_error": result.profile_error and _short(result.profile_error),
        "bound_us": _short(result.bound_us),
        "reason": result.reason,
        "verified": result.verified,
        "kept": best == rule or None,
        "flags": flags_of(result) or None,
        "launch": _pairs(_launch(rule), _launch(best)),
        "knobs": _pairs(_knobs(rule), _knobs(best)),
        "fields": [pair for pair in _pairs(rule.fields, best.fields) if len(pair) == 3] if with_fields else None,
        "chart": chart,
    }
    return {name: value for name, value in entries.items() if value is not None}


def _short(number: float) -> float:
    return float(f"{number:.7g}")


def _launch(tiling: Tiling) -> dict[str, object]:
    return {"template": tiling.template, "tiling key": tiling.key, "block dim": tiling.block_dim}


def _knobs(tiling: Tiling) -> dict[str, object]:
    return {"cores (upper limit)" if name == "cores" else name: value for name, value in tiling.knobs.items()}


def _pairs(old: Mapping[str, object], new: Mapping[str, object]) -> list[list[str]]:
    """A name and its value, or both values if they differ. As text, since JavaScript would round 64-bit fields."""
    return [[name, *dict.fromkeys((_text(old.get(name)), _text(new.get(name))))] for name in {**old, **new}]


def _text(value: object) -> str:
    if not isinstance(value, list):
        return _ABSENT if value is None else str(value)
    used = max((n + 1 for n, item in enumerate(value) if item), default=0)
    shown = value if len(value) - used < 3 else [*value[:used], "0\N{HORIZONTAL ELLIPSIS}"]
    return f"[{', '.join(map(str, shown))}]"
