"""`tune` and `compare`: one job, shown in two ways."""

import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from ...db.location import locate
from ..api.tuning import stream, write_reports
from ..options import JobOptions
from ..report import claim_reports
from ..results import Comparison, Failure, Result
from .inputs import Db, Given, Json, takes_problems
from .options import takes_options
from .output import console, emit, microseconds, problem_cell, say, table, tiling_cell

if TYPE_CHECKING:
    from ..jobs import Progress


@takes_problems
@takes_options()
def tune(
    invoked: typer.Context,
    given: Given,
    options: JobOptions,
    db: Db = None,
    html: Annotated[str | None, typer.Option(help="Write a self-contained page.", rich_help_panel="Report")] = None,
    csv: Annotated[str | None, typer.Option(help="Write a table for a spreadsheet.", rich_help_panel="Report")] = None,
    json: Json = False,
) -> None:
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
                kept += [outcome] if html or csv else []
                yield outcome
        write_reports(Comparison.of(kept), html, csv)
        for path in filter(None, (html, csv)):
            say(f"wrote {path}")

    try:
        with closing(outcomes()) as each:
            emit(each, json, _show_comparison if invoked.info_name == "compare" else _show_job)
    except KeyboardInterrupt:
        say("stopped. What was tuned is stored: run the same command to go on")
        raise typer.Exit(130) from None


@contextmanager
def progress_bar(total: int, shown: bool) -> Iterator["Callable[[Progress], None] | None"]:
    if not shown:
        yield None
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        "tuning",
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        "{task.description}",
        bars.TimeRemainingColumn(),
        "left",
    )
    with bars.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=total)
        # Stored problems take no time, so they are left out of the bar and of its estimate.
        yield lambda now: bar.update(
            task,
            completed=now.done - now.cached,
            total=now.total - now.cached,
            description=f"({now.cached} cached, {now.failed} failed)",
        )


def _range(result: Result) -> str:
    low, high = result.speedup_range
    return "" if result.best == result.rule else f"{low:.2f} to {high:.2f}"


def _show_job(results: list[Result]) -> None:
    def row(result: Result) -> tuple[str, ...]:
        state = "cached" if result.cached else "timed out" if result.timed_out else "tuned"
        flags = ["vendor's is unsafe"] * bool(result.rule_harm) + ["unconfirmed"] * bool(result.unconfirmed)
        flags += ["input guessed"] * bool(result.problem.notes)
        about = f"{result.problem.platform}: {', '.join([state, *flags])}"
        problem = f"{result.problem.op} {result.problem.describe()}\n{about}"
        times = map(microseconds, (result.rule_time_us, result.time_us))
        return problem, *times, f"{result.speedup:.2f}x\n{_range(result)}"

    table(["Problem", ">Rule µs", ">Tuned µs", ">Speed-up"], map(row, results))
    _show_totals(Comparison.of(results))


def _show_comparison(results: list[Result]) -> None:
    def row(result: Result) -> tuple[str, ...]:
        tuned = "the same" if result.best == result.rule else tiling_cell(result.best)
        why = [f"Why: {result.reason}", *(f"Unconfirmed: {choice}" for choice in result.unconfirmed)]
        times = {"rule": result.rule_time_us, "tuned": result.time_us, "saved": result.saved_us}
        return (
            "\n".join([problem_cell(result.problem), *why]),
            f"Rule: {tiling_cell(result.rule)}\nTuned: {tuned}",
            "\n".join([*(f"{name} {microseconds(us):>8}" for name, us in times.items()), result.evidence]),
            f"{result.speedup:.2f}x\n{_range(result)}\n{result.time_us / result.bound_us:.1f}x bound".replace(
                "\n\n", "\n"
            ),
        )

    comparison = Comparison.of(results)
    table(["Problem", "Tilings", ">Time, µs", ">Speed-up"], map(row, comparison.results))
    _show_totals(comparison)


def _show_totals(comparison: Comparison) -> None:
    out = console()
    out.print()
    for evidence, caveat in (
        ("simulated", "Ranges are over perturbed chips. None of these tilings has run on an NPU."),
        ("measured", "Ranges are over repeated runs; the bound is simulated."),
    ):
        if part := Comparison.of([result for result in comparison.results if result.evidence == evidence]).results:
            saved, faster = sum(result.saved_us for result in part), sum(result.speedup > 1 for result in part)
            out.print(
                f"Geometric mean {Comparison(part, ()).geometric_mean:.2f}x, {evidence}: {faster} of {len(part)} "
                f"problems faster, {microseconds(saved)} µs saved over all calls.\n{caveat}"
            )
