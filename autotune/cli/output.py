"""Print outcomes: JSON Lines for programs, tables for people. Users' text is never taken for markup."""

import json
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

import typer

from ...tiling.operator import Tiling
from ...tiling.problem import Problem
from ..results import Failure

if TYPE_CHECKING:
    from rich.console import Console

_PIPED_WIDTH = 150


class Outcome(Protocol):
    def to_json(self) -> dict[str, Any]: ...


T = TypeVar("T", bound=Outcome)


def printable(text: str) -> str:
    """Escape control characters, which a terminal would obey."""
    return text if text.isprintable() else "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def console() -> "Console":
    from rich.console import Console

    return Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else _PIPED_WIDTH)


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A header that starts with `>` marks a column of numbers."""
    from rich import box
    from rich.table import Table
    from rich.text import Text

    cells = [[printable(str(cell)) for cell in row] for row in rows]
    tall = any("\n" in cell for row in cells for cell in row)
    grid = Table(box=box.HORIZONTALS if tall else box.SIMPLE_HEAD, show_lines=tall, show_edge=False, pad_edge=False)
    grid.padding = (0, 1, 0, 0)
    for header in headers:
        numeric = header.startswith(">")
        grid.add_column(header.lstrip(">"), justify="right" if numeric else "left", no_wrap=numeric, overflow="fold")
    for row in cells:
        grid.add_row(*map(Text, row))
    if cells:
        console().print(grid)


def emit(outcomes: Iterable[T | Failure], as_json: bool, show: Callable[[list[T]], None]) -> None:
    """Print every outcome, and exit with 1 if one failed or is unsafe."""
    served, failures, bad = [], [], False
    for outcome in outcomes:
        bad = bad or isinstance(outcome, Failure) or not getattr(outcome, "ok", True)
        if as_json:
            print(json.dumps(outcome.to_json()), flush=True)
        if isinstance(outcome, Failure):
            failures.append(outcome)
        elif not as_json:
            served.append(outcome)
    if served:
        show(served)
    for failure in () if as_json else failures:
        say(f"error: {failure.error}")
    if failures and len(failures) + len(served) > 1:
        say(f"{len(failures)} problem(s) could not be served")
    if bad:
        raise typer.Exit(1)


def problem_cell(problem: Problem) -> str:
    calls = f", {problem.calls:,} calls" if problem.calls not in (None, 1) else ""
    lines = problem.name, f"{problem.op} {problem.describe()}", problem.platform + calls, *problem.notes
    return "\n".join(filter(None, lines))


def knobs_text(tiling: Tiling) -> str:
    return " ".join(f"{name}={value}" for name, value in tiling.knobs.items())


def tiling_cell(tiling: Tiling) -> str:
    launch = f"{tiling.template}, key {tiling.key}, {tiling.block_dim} block{'s' * (tiling.block_dim != 1)}"
    return f"{launch}\n{knobs_text(tiling)}".strip()


def microseconds(value: float) -> str:
    return f"{value:,.2f}" if value < 100 else f"{value:,.1f}" if value < 10_000 else f"{value:,.0f}"
