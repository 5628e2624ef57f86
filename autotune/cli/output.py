"""Print outcomes: JSON Lines for programs, tables for people. Users' text is never taken for markup."""

import json
import re
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, TypeVar

from ...tiling.operator import Tiling
from ...tiling.problem import Problem
from ..results import Failure, Outcome
from ..wording import counted, knobs_text, launch_text

if TYPE_CHECKING:
    from rich.console import Console

T = TypeVar("T", bound=Outcome)
_LONGEST_NAME = 24


def printable(text: str) -> str:
    """Escape control characters, which a terminal would obey."""
    return (
        text if text.isprintable() else "".join(c if c.isprintable() or c in "\n\xa0" else repr(c)[1:-1] for c in text)
    )


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def console() -> "Console":
    from rich.console import Console

    return Console(markup=False, highlight=False, emoji=False)


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A header that starts with `>` marks a column of numbers. Numbers and short names are never wrapped."""
    from rich import box
    from rich.table import Table
    from rich.text import Text

    cells = [[printable(str(cell)) for cell in row] for row in rows]
    if not cells:
        return
    ruled = any(re.search(r"\n\S", cell) for row in cells for cell in row)  # nothing else would tell such rows apart
    grid = Table(box=box.HORIZONTALS if ruled else box.SIMPLE_HEAD, show_lines=ruled, show_edge=False, pad_edge=False)
    grid.padding = (0, 1, 0, 0)
    filled = [(header, column) for header, column in zip(headers, zip(*cells)) if any(column)]
    for header, column in filled:
        if header.startswith(">"):
            grid.add_column(header[1:], justify="right", no_wrap=True)
        elif all(" " not in cell and len(cell) <= _LONGEST_NAME for cell in column):
            grid.add_column(header, no_wrap=True)
        else:  # where room is short, each gets a share by its longest word, so that shapes stay whole
            longest = max(map(len, " ".join([header, *column]).split()))
            grid.add_column(header, ratio=min(longest, _LONGEST_NAME) + 2, overflow="fold")
    for row in zip(*(column for _, column in filled)):
        grid.add_row(*map(Text, row))
    out = console()
    grid.expand = out.measure(grid).maximum >= out.width
    with out.capture() as drawn:
        out.print(grid)
    print("\n".join(line.rstrip() for line in drawn.get().splitlines()))


def wrapped(text: str, indent: str = "", hanging: str | None = None, beside: int = 0) -> str:
    """Broken between words, to the terminal's width less the columns that are needed `beside` it."""
    return textwrap.fill(
        printable(text),
        max(20, shutil.get_terminal_size().columns - beside),
        initial_indent=indent,
        subsequent_indent=indent if hanging is None else hanging,
        break_long_words=False,
        break_on_hyphens=False,
    )


def command_lines(pieces: Sequence[str], indent: str) -> str:
    """A shell command that can still be pasted: it is broken only between its pieces."""
    lines = [indent + pieces[0]]
    for piece in map(printable, pieces[1:]):
        if len(f"{lines[-1]} {piece} \\") > shutil.get_terminal_size().columns:
            lines.append(f"{indent}   ")
        lines[-1] += f" {piece}"
    return " \\\n".join(lines)


def emit(
    outcomes: Iterable[T | Failure], as_json: bool, show: Callable[[list[T]], None], show_empty: bool = False
) -> None:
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
    if served or (show_empty and not as_json):
        show(served)
    for failure in () if as_json else failures:
        say(f"error: {failure.error}")
    if failures and len(failures) + len(served) > 1:
        say(f"{counted(len(failures), 'problem')} could not be served")
    if bad:
        sys.exit(1)


def problem_cell(problem: Problem, notes: bool = True) -> str:
    calls = f", {problem.calls:,} calls" if problem.calls not in (None, 1) else ""
    lines = (
        None if problem.name == problem.op else problem.name,
        f"{problem.op} {problem.describe()}",
        f"{problem.platform}, {problem.context}{calls}",
        *(problem.notes if notes else ()),
    )
    return "\n".join(filter(None, lines))


def tiling_cell(tiling: Tiling) -> str:
    return f"{launch_text(tiling)}\n{knobs_text(tiling.knobs, tiling.block_dim)}".strip()
