"""Put the HTML report together: markup, style, scripts and data in one file that may load nothing else."""

import base64
import hashlib
import json
from pathlib import Path
from string import Template

from ..results import Comparison
from . import summary
from .charts import BINS, LEVELS, charts
from .rows import row

MOST_FIELD_LISTS = 300


def render(comparison: Comparison) -> str:
    results = comparison.results
    drawn = charts(results)
    rows = [row(result, drawn.get(n), n < MOST_FIELD_LISTS) for n, result in enumerate(results)]
    data = {"bins": BINS, "levels": LEVELS, "rows": rows}
    style, script = _asset("page.css"), "".join(map(_asset, ("dom.js", "chart.js", "detail.js", "table.js")))
    return Template(_asset("page.html")).substitute(
        policy=f"default-src 'none'; img-src data:; style-src {_digest(style)}; script-src {_digest(script)}",
        style=style,
        script=script,
        # With no "<" left in it, no name can close the element that holds the data.
        data=json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"),
        subtitle=summary.subtitle(comparison),
        totals=summary.totals(results),
        flags=summary.flags(comparison),
        hidden="" if results else "hidden",
        limit=_limit(len(drawn), len(results)),
        failures=summary.failures(comparison.failures),
    )


def _limit(drawn: int, problems: int) -> str:
    if drawn == problems:
        return ""
    fields = f" Tiling data is compared for the top {MOST_FIELD_LISTS}." * (problems > MOST_FIELD_LISTS)
    return f"Timelines are drawn for {drawn:,} of the {problems:,} problems, the largest savings first.{fields}"


def _asset(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
