"""`tune` and `compare`: one job, shown in two ways."""

import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import rich_click as click

from ...db.location import locate
from ..api.tuning import profile_filter, stream
from ..options import JobOptions
from ..present.report import claim_reports, write_reports
from ..results import Comparison, Failure, Result
from ..wording import counted
from ..workload import Summary
from .comparison import show_comparison, show_job
from .flags import db_flag, json_flag, together
from .inputs import Given, takes_problems
from .options import takes_options
from .output import emit, say

if TYPE_CHECKING:
    from ..jobs import Progress

typical_flag = click.option(
    "--typical", is_flag=True, help="Also tune a profile's rows as typical kernels, which cannot be deployed."
)
_job_flags = together(
    takes_problems,
    takes_options(),
    db_flag,
    typical_flag,
    click.option("--html", panel="Report", help="Write a self-contained page."),
    click.option("--csv", panel="Report", help="Write a table for a spreadsheet."),
    json_flag,
)


def worth_tuning(given: Given, typical: bool) -> Given:
    wanted = profile_filter(given.summaries, typical)
    entries = [entry for entry in given.required() if wanted(entry.problem)]
    if left_out := len(given.required()) - len(entries):
        say(f"  left out {counted(left_out, 'problem')} of typical kernels, which only --typical tunes")
    return replace(given, entries=entries)


@click.command()
@_job_flags
def tune(**flags: Any) -> None:
    """Search for better tilings and store them. Skips what is stored."""
    _run_job(show_job, **flags)


@click.command()
@_job_flags
def compare(**flags: Any) -> None:
    """Rank the vendor's tilings against the tuned ones. Tunes what is missing."""
    _run_job(show_comparison, **flags)


def _run_job(
    show: Callable[[Sequence[Result], Sequence[Summary]], None],
    given: Given,
    options: JobOptions,
    db: str | None,
    typical: bool,
    html: str | None,
    csv: str | None,
    json: bool,
) -> None:
    given = worth_tuning(given, typical)
    items = given.items()
    claim_reports(html, csv, [locate(db).path])

    def outcomes() -> Generator[Result | Failure, None, None]:
        kept = []
        with (
            progress_bar(len(items), sys.stderr.isatty() and not (json and sys.stdout.isatty())) as progress,
            closing(stream(items, db, options, progress, say)) as job,
        ):
            for outcome, entry, item in zip(job, given.required(), items):
                if isinstance(outcome, Failure) and outcome is not item:
                    outcome = Failure(outcome.problem, f"{entry.where}: {outcome.error}")
                for fate in outcome.offers if isinstance(outcome, Result) and not json else ():
                    say(f"{entry.where}: your offer: {fate}")
                kept += [outcome] if html or csv else []
                yield outcome
        write_reports(Comparison.of(kept), html, csv, given.summaries)
        for path in filter(None, (html, csv)):
            say(f"wrote {path}")

    try:
        with closing(outcomes()) as each:
            emit(each, json, lambda results: show(results, given.summaries), show_empty=True)
    except KeyboardInterrupt:
        say("stopped. What was tuned is stored: run the same command to go on")
        raise


@contextmanager
def progress_bar(total: int, shown: bool) -> Iterator["Callable[[Progress], None] | None"]:
    if not shown:
        yield None
        return
    from rich import progress as bars
    from rich.console import Console

    columns = "tuning", bars.BarColumn(), bars.MofNCompleteColumn(), "{task.description}", bars.TimeRemainingColumn()
    with bars.Progress(*columns, "left", console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=total)
        # Stored problems take no time, so they are left out of the bar and of its estimate.
        yield lambda now: bar.update(
            task,
            completed=now.done - now.cached,
            total=now.total - now.cached,
            description=f"({now.cached} cached, {now.failed} failed)",
        )
