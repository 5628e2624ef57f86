"""Print outcomes: JSON Lines for programs, tables for people. Users' text is never taken for markup."""

import json
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeVar

import typer

from ...tiling.operator import Tiling
from ...tiling.problem import Problem
from ..results import Failure
from ..wording import microseconds as microseconds

if TYPE_CHECKING:
    from rich.console import Console

_GAP = 2  # between columns


class Outcome(Protocol):
    def to_json(self) -> dict[str, Any]: ...


T = TypeVar("T", bound=Outcome)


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
    """A header that starts with `>` marks a column of numbers."""
    from rich import box
    from rich.cells import cell_len
    from rich.table import Table
    from rich.text import Text

    cells = [[printable(str(cell)) for cell in row] for row in rows]
    if not cells:
        return
    out = console()
    widths = _widths(headers, cells, out.width - _GAP * (len(headers) - 1))
    tall = any("\n" in cell or cell_len(cell) > width for row in cells for cell, width in zip(row, widths))
    grid = Table(box=box.HORIZONTALS if tall else box.SIMPLE_HEAD, show_lines=tall, show_edge=False, pad_edge=False)
    grid.padding = (0, 1, 0, 0)
    for header, width in zip(headers, widths):
        justify: Literal["left", "right"] = "right" if header.startswith(">") else "left"
        grid.add_column(header.lstrip(">"), justify=justify, width=width, overflow="fold")
    for row in cells:
        grid.add_row(*map(Text, row))
    with out.capture() as drawn:
        out.print(grid)
    print("\n".join(line.rstrip() for line in drawn.get().splitlines()))


def _widths(headers: Sequence[str], cells: Sequence[Sequence[str]], room: int) -> list[int]:
    """Share out the room so that no name, shape or number is cut in two. rich narrows all wide columns alike."""
    from rich.cells import cell_len

    def longest(texts: Iterable[str], separator: str | None) -> int:
        return max((cell_len(piece) for text in texts for piece in text.split(separator)), default=1)

    needed, wanted = [], []
    for header, column in zip(headers, zip(*cells)):
        numeric, title = header.startswith(">"), header.lstrip(">")
        needed.append(max(longest([title], None), longest(column, "\n" if numeric else None)))
        wanted.append(max(needed[-1], longest([title, *column], "\n")))
    widths = [min(width, room) for width in needed]
    while sum(widths) > max(room, len(widths)):  # a word must be cut after all: the longest
        widths[widths.index(max(widths))] -= 1
    for _ in range(min(room, sum(wanted)) - sum(widths)):
        widths[max(range(len(widths)), key=lambda n: min(wanted[n], room) / widths[n])] += 1
    return widths


def wrapped(text: str, indent: str = "", hanging: str | None = None) -> str:
    """Broken between words, to the terminal's width."""
    return textwrap.fill(
        printable(text),
        shutil.get_terminal_size().columns,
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
        say(f"{len(failures)} problem(s) could not be served")
    if bad:
        raise typer.Exit(1)


def problem_cell(problem: Problem, notes: bool = True) -> str:
    calls = f", {problem.calls:,} calls" if problem.calls not in (None, 1) else ""
    lines = (
        None if problem.name == problem.op else problem.name,
        f"{problem.op} {problem.describe()}",
        f"{problem.platform}, {problem.context}{calls}",
        *problem.notes * notes,
    )
    return "\n".join(filter(None, lines))


def knobs_text(tiling: Tiling) -> str:
    return " ".join(f"{name}={value}" for name, value in tiling.knobs.items())


def tiling_cell(tiling: Tiling) -> str:
    launch = f"{tiling.template}, key {tiling.key}, {tiling.block_dim} block{'s' * (tiling.block_dim != 1)}"
    return f"{launch}\n{knobs_text(tiling)}".strip()
