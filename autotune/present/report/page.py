"""Put the HTML report together: markup, style, scripts and data in one file that may load nothing else."""

import base64
import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from ....tiling.operator import Tiling
from ...results import Comparison, Failure, Result
from ...wording import counted, listed
from ...workload import Summary
from ..pages import asset, fill
from .advice import next_steps, same_flags
from .charts import BINS, LEVELS, charts
from .families import series_among
from .flags import flags_of
from .overview import BASELINES, PARTS, SUBJECTS, ChipContext, Overview, author

MOST_FIELD_LISTS, MOST_FAILURES = 300, 500
_SCRIPTS = ("dom.js", "chart.js", "detail.js", "table.js")

_ABSENT = "\N{EN DASH}"


def render(comparison: Comparison, summaries: Iterable[Summary] = ()) -> str:
    overview = Overview(comparison.results, summaries)
    results, side_by_side = overview.results, overview.side_by_side
    drawn = charts(results)
    rows = [row(result, drawn.get(n), n < MOST_FIELD_LISTS) for n, result in enumerate(results)]
    style, script = asset("report/page.css"), "".join(asset(f"report/{name}") for name in _SCRIPTS)
    only_vendor = all(author(result) == "vendor" for result in results)
    return fill(
        "report/page.html.j2",
        policy=f"default-src 'none'; img-src data:; style-src {_digest(style)}; script-src {_digest(script)}",
        style=style,
        script=script,
        data={"bins": BINS, "levels": LEVELS, "rows": rows},
        title="Tuned tilings against " + ("the vendor's" if only_vendor else "their baselines"),
        subtitle=_subtitle(overview),
        overview=overview,
        steps=next_steps(overview),
        same_flags=same_flags(overview),
        flags=Counter((tone, label) for each in rows for tone, label, _ in each.get("flags", ())),
        side_by_side=side_by_side,
        settings=sorted({setting for each in side_by_side for setting in each}),
        families=series_among(results),
        drawn=len(drawn),
        failures=comparison.failures,
        failure_title=_failure_title,
        PARTS=PARTS,
        SUBJECTS=SUBJECTS,
        MOST_FAILURES=MOST_FAILURES,
        MOST_FIELD_LISTS=MOST_FIELD_LISTS,
    )


def _subtitle(overview: Overview) -> str:
    chips, contexts = (sorted({setting[part] for setting in overview.totals}) for part in range(2))
    where = f" on {listed(chips, 4)}; {' and '.join(contexts)}" if chips else ""
    return counted(len(overview.results), "problem") + where


def _failure_title(failure: Failure) -> str:
    parts = (failure.problem.get(key) for key in ("name", "op", "shapes", "dtype", "attrs", "platform"))
    words = (
        part if isinstance(part, str) else json.dumps(part, ensure_ascii=False, default=str) for part in parts if part
    )
    return " \N{MIDDLE DOT} ".join(words) or "(unreadable)"


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def row(result: Result, chart: Mapping[str, Any] | None, with_fields: bool) -> dict[str, Any]:
    """What the page's script is told. Empty entries are left out, as there may be thousands of rows."""
    problem, rule, best = result.problem, result.rule, result.best
    entries = {
        "name": problem.name,
        "op": problem.op,
        "shape": problem.describe(),
        "chip": str(ChipContext.of(problem)),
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
