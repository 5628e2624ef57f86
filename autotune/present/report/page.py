"""Put the HTML report together: markup, style, scripts and data in one file that may load nothing else."""

import base64
import hashlib
import json
from collections import Counter
from collections.abc import Iterable

from ...results import Comparison, Failure
from ...wording import counted, listed
from ...workload import Summary
from ..pages import asset, fill
from .advice import next_steps, same_flags
from .charts import BINS, LEVELS, charts
from .families import series_among
from .overview import PARTS, SUBJECTS, Overview, author
from .rows import row

MOST_FIELD_LISTS, MOST_FAILURES = 300, 500
_SCRIPTS = ("dom.js", "chart.js", "detail.js", "table.js")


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
