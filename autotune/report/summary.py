"""The parts of the page that need no script: totals, warnings and failures. Every text from a user is escaped here."""

import json
from collections.abc import Sequence
from html import escape
from statistics import geometric_mean

from ..results import Comparison, Failure, Result
from .rows import is_declared

MOST_FAILURES = 500
_MOST_CHARACTERS = 400  # of one cell: a failure repeats whatever was in the input
_TIMES = "\N{MULTIPLICATION SIGN}"
_CAVEATS = {
    "measured": "Medians of repeated runs on a device, interleaved with the vendor's tiling.",
    "simulated": "These times come from a simulator and have not run on an NPU. "
    "Confirm them on a device before you quote them.",
}


def count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"


def subtitle(comparison: Comparison) -> str:
    chips = sorted({result.problem.platform for result in comparison.results})
    where = f" on {', '.join(chips) if len(chips) <= 4 else count(len(chips), 'chip')}" if chips else ""
    return escape(f"{count(len(comparison.results), 'problem')}{where}")


def totals(results: Sequence[Result]) -> str:
    """One panel for each kind of evidence: simulated and measured times are never added up."""
    groups = {evidence: [result for result in results if result.evidence == evidence] for evidence in _CAVEATS}
    panels = "".join(_panel(evidence, group) for evidence, group in groups.items() if group)
    return panels or '<p class="panel">No problem was tuned.</p>'


def _panel(evidence: str, results: Sequence[Result]) -> str:
    calls = [1 if result.problem.calls is None else result.problem.calls for result in results]
    before_us = sum(result.rule_time_us * number for result, number in zip(results, calls))
    saved_us, speedups = sum(result.saved_us for result in results), [result.speedup for result in results]
    share = f"{saved_us / before_us:.1%} of the vendor's {_duration(before_us)}, over " if before_us else "over "
    figures = (
        ("Time saved", _duration(saved_us), share + count(sum(calls), "call")),
        (
            "Geometric mean speed-up",
            f"{geometric_mean(speedups):.2f}{_TIMES}",
            f"from {min(speedups):.2f}{_TIMES} to {max(speedups):.2f}{_TIMES}, not weighted by calls",
        ),
        (
            "Faster than the vendor's",
            f"{sum(speedup > 1 for speedup in speedups):,} of {len(results):,}",
            f"the vendor's tiling stays for {sum(result.best == result.rule for result in results):,}",
        ),
    )
    cells = "".join(
        f'<div><dt>{name}</dt><dd class="figure">{figure}</dd><dd>{remark}</dd></div>'
        for name, figure, remark in figures
    )
    heading = f'<h2 class="tag {evidence}">{evidence}</h2><p>{_CAVEATS[evidence]}</p>'
    return f'<section class="panel" id="{evidence}"><header>{heading}</header><dl>{cells}</dl></section>'


def _duration(time_us: float) -> str:
    scale, unit = next((pair for pair in ((1e6, "s"), (1e3, "ms")) if abs(time_us) >= pair[0]), (1, "\N{MICRO SIGN}s"))
    return f"{time_us / scale:,.2f} {unit}"


def flags(comparison: Comparison) -> str:
    results = comparison.results
    kinds = (
        ("bad", "unsafe vendor tiling", sum(bool(result.rule_harm) for result in results)),
        ("warn", "unconfirmed", sum(bool(result.unconfirmed) for result in results)),
        ("warn", "guessed", sum(bool(result.problem.notes) for result in results)),
        ("warn", "declared kernel", sum(map(is_declared, results))),
    )
    items = [
        f'<button type="button" class="tag {tone}" data-filter="{label}">{label}: {number:,}</button>'
        for tone, label, number in kinds
        if number
    ]
    if comparison.failures:
        items.append(f'<a class="tag bad" href="#failures">failed: {len(comparison.failures):,}</a>')
    return f'<p id="flags">Needs a look: {" ".join(items)}</p>' if items else ""


def failures(failed: Sequence[Failure]) -> str:
    if not failed:
        return ""
    lines = "".join(
        f"<tr><td>{_cell(_title(failure))}</td><td>{_cell(failure.error)}</td></tr>"
        for failure in failed[:MOST_FAILURES]
    )
    cut = f" The first {MOST_FAILURES} are listed; the CSV report has them all." * (len(failed) > MOST_FAILURES)
    return (
        f'<section id="failures"><h2>{count(len(failed), "problem")} failed</h2>'
        f'<p class="aside">Failures are in none of the totals.{cut}</p><div class="sheet"><table>'
        f"<thead><tr><th>Problem</th><th>Cause</th></tr></thead><tbody>{lines}</tbody></table></div></section>"
    )


def _title(failure: Failure) -> str:
    parts = (failure.problem.get(key) for key in ("name", "op", "shapes", "dtype", "attrs", "platform"))
    words = (
        part if isinstance(part, str) else json.dumps(part, ensure_ascii=False, default=str) for part in parts if part
    )
    return " \N{MIDDLE DOT} ".join(words) or "(unreadable)"


def _cell(text: str) -> str:
    return escape(text[:_MOST_CHARACTERS] + "\N{HORIZONTAL ELLIPSIS}" * (len(text) > _MOST_CHARACTERS))
