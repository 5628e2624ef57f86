"""Put the HTML report together: markup, style, scripts and data in one file that may load nothing else."""

import base64
import hashlib
import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from jinja2 import Environment

from ...results import Comparison, Failure
from ...wording import counted, listed, microseconds, share
from ...workload import Summary
from .advice import next_steps
from .charts import BINS, LEVELS, charts
from .families import families
from .overview import PARTS, SUBJECTS, Overview, author
from .rows import plotted, row

MOST_FIELD_LISTS, MOST_FAILURES, MOST_FAMILIES, MOST_SIDE_BY_SIDE = 300, 500, 12, 50
_SCRIPTS = ("dom.js", "chart.js", "family.js", "detail.js", "table.js")


def render(comparison: Comparison, summaries: Iterable[Summary] = ()) -> str:
    overview = Overview(comparison.results, summaries)
    results, side_by_side = overview.results, overview.side_by_side
    drawn, found = charts(results), families(results)
    rows = [row(result, drawn.get(n), n < MOST_FIELD_LISTS) for n, result in enumerate(results)]
    style, script = _asset("page.css"), "".join(map(_asset, _SCRIPTS))
    only_vendor = all(author(result) == "vendor" for result in results)
    return (
        _environment()
        .from_string(_asset("page.html.j2"))
        .render(
            policy=f"default-src 'none'; img-src data:; style-src {_digest(style)}; script-src {_digest(script)}",
            style=style,
            script=script,
            data={"bins": BINS, "levels": LEVELS, "rows": rows, "families": list(map(plotted, found[:MOST_FAMILIES]))},
            title="Tuned tilings against " + ("the vendor's" if only_vendor else "their baselines"),
            subtitle=_subtitle(overview),
            overview=overview,
            steps=next_steps(overview, found),
            flags=Counter((tone, label) for each in rows for tone, label, _ in each.get("flags", ())),
            side_by_side=side_by_side,
            settings=sorted({setting for each in side_by_side for setting in each}),
            families=len(found),
            limit=_limit(len(drawn), len(results)),
            failures=comparison.failures,
        )
    )


def _environment() -> Environment:
    """Every value is escaped, unless the template marks it safe."""
    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True)
    environment.filters |= {"counted": counted, "microseconds": microseconds, "share": share}
    environment.filters |= {"times": "{:.2f}\N{MULTIPLICATION SIGN}".format, "failure_title": _failure_title}
    environment.globals |= {"PARTS": PARTS, "SUBJECTS": SUBJECTS, "MOST_FAILURES": MOST_FAILURES}
    environment.globals |= {"MOST_FAMILIES": MOST_FAMILIES, "MOST_SIDE_BY_SIDE": MOST_SIDE_BY_SIDE}
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment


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


def _limit(drawn: int, problems: int) -> str:
    if drawn == problems:
        return ""
    fields = f" Tiling data is compared for the top {MOST_FIELD_LISTS}." * (problems > MOST_FIELD_LISTS)
    return f"Timelines are drawn for {drawn:,} of the {problems:,} problems, the largest savings first.{fields}"


def _asset(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
