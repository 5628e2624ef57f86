"""`distil`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from textwrap import fill
from typing import TYPE_CHECKING

import rich_click as click

from ..api.distil import OPTIONS, family_of, gather, stream
from ..families.family import Family
from ..options import JobOptions
from ..results import Result
from .flags import db_flag, json_flag
from .inputs import Given, takes_families
from .options import takes_options
from .output import emit, printable, say
from .tuning import typical_flag, worth_tuning

if TYPE_CHECKING:
    from ..distil.result import Distilled, Findings

_WIDTH = 80


@click.command()
@takes_families
@takes_options(*OPTIONS)
@db_flag
@typical_flag
@json_flag
def distil(given: Given, options: JobOptions, db: str | None, typical: bool, json: bool) -> None:
    """Learn a checked rule for every shape of a family, such as --shape n=1..8192,1536, or of those in a profile."""
    items = gather(map(family_of, worth_tuning(given, typical).required()))
    try:
        with (
            _status(sys.stderr.isatty() and not (json and sys.stdout.isatty())) as report,
            closing(stream(items, db, options, report)) as outcomes,
        ):
            if json:
                return emit(outcomes, True, _show)
            served = list(outcomes)  # shown once the status line has gone
    except KeyboardInterrupt:
        say("stopped. The finished rules are stored: run the same command to go on")
        raise
    emit(served, False, _show)


@contextmanager
def _status(shown: bool) -> Iterator[Callable[[Family, str], None]]:
    if not shown:
        yield lambda *_: None
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("") as status:
        yield lambda family, doing: status.update(Text(printable(f"{_title(family)}: {doing}")))


def _title(family: Family) -> str:
    return f"{family.case.problem.op} {family.describe()}"


def _show(outcomes: "list[Distilled | Result]") -> None:
    for outcome in outcomes:
        if not isinstance(outcome, Result):
            print(printable("\n".join(_lines(outcome))), end="\n\n")
    if lone := [outcome for outcome in outcomes if isinstance(outcome, Result)]:
        print(f"In no family, and so tuned as {'it is' if len(lone) == 1 else 'they are'}:")
        for result in lone:
            problem = result.problem
            print(printable(f"  {problem.op} {problem.describe()}: {result.speedup:.2f}x, {result.evidence}"))
        print()
    print("The rules' times are simulated. None of their tilings has run on an NPU.")


def _lines(distilled: "Distilled") -> Iterator[str]:
    family, problem = distilled.rule.family, distilled.rule.family.case.problem
    yield from filter(None, (problem.name, _title(family)))
    yield f"{problem.platform}, {problem.context}, {family.count:,} shapes" + (", cached" if distilled.cached else "")
    yield ""
    for line in distilled.text.splitlines():
        indent = " " * (2 + len(line) - len(line.lstrip()))
        # A long leaf is broken between its knobs.
        pieces = line.strip().replace(" ", "\0").replace(";\0", "; ")
        text = fill(pieces, _WIDTH, initial_indent=indent, subsequent_indent=indent + "  ", break_long_words=False)
        yield text.replace("\0", " ")
    yield ""
    for label, sentence in _findings(distilled.findings):
        yield fill(sentence, _WIDTH, initial_indent=f"  {label:<13}", subsequent_indent=" " * 15)


def _findings(found: "Findings") -> Iterator[tuple[str, str]]:
    shapes = f"{found.held_out} shapes that it was not" if found.held_out else "the shapes that it was"
    low, high = found.speedup_range
    yield "Speed-up", f"{found.speedup:.2f}x on {shapes} learnt from; {low:.2f}x to {high:.2f}x on perturbed chips"
    if found.gain_kept is None:
        yield "Gain kept", "tuning each of them gains nothing"
    else:
        yield "Gain kept", f"{found.gain_kept:.0%}; tuning each of them gives {found.tuned_speedup:.2f}x"
    if found.worst > 0:
        where = ", ".join(f"{name} = {size}" for name, size in found.worst_at.items())
        yield "Worst case", f"{found.worst:.1%} slower than the vendor's, at {where}"
    else:
        yield "Worst case", "no checked shape is slower than the vendor's"
    closed = f"; {found.handed_back:,} that failed now keep the vendor's" if found.handed_back else ""
    yield "Safety", found.checked + closed
    if unfit := found.vendor_unfit:
        yield "Warning", f"{unfit:,} checked shapes keep a vendor's tiling that is unsafe or over your limits"
    if found.bit_change:
        yield "Output bits", found.bit_change
    for choice in found.unconfirmed:
        yield "Unconfirmed", choice
