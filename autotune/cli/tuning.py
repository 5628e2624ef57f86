"""`tune` and `compare`: one job, shown in two ways."""

import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...db.record import Verified
from ..options import DEFAULT_MIN_GAIN, Options, SamplerName
from ..results import Comparison, Failure, Result
from .inputs import Db, Given, Json, SameKey, takes_problems
from .output import console, emit, microseconds, problem_cell, say, table, tiling_cell

if TYPE_CHECKING:
    from ..jobs import Progress


def _flag(panel: str, text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel=panel, **more)


@takes_problems
def tune(
    context: typer.Context,
    given: Given,
    db: Db = None,
    seed: Annotated[int, _flag("Search", "Makes the search repeatable.")] = 0,
    trials: Annotated[int | None, _flag("Search", "The most trials. Default: the sampler's own.")] = None,
    timeout: Annotated[float | None, _flag("Search", "Seconds for each problem; gives the best so far.")] = None,
    sampler: Annotated[SamplerName, _flag("Search", "What proposes the trials.")] = "screen",
    verify: Annotated[Verified | None, _flag("Search", "How winners are checked. Default: data up to 64 MiB.")] = None,
    min_gain: Annotated[
        float,
        _flag("Search", "The percent that a gain must pass. 0 returns the simulated best, with no safety margin."),
    ] = DEFAULT_MIN_GAIN,
    same_key: SameKey = False,
    force: Annotated[bool, _flag("Job", "Tune stored problems again.", "--force")] = False,
    jobs: Annotated[int | None, _flag("Job", "Worker processes. Default: one for each core.", min=1)] = None,
    cluster: Annotated[str | None, _flag("Job", "The address of a Dask scheduler.")] = None,
    measure: Annotated[str | None, _flag("Device", "A command that times a tiling on your chip.")] = None,
    repeats: Annotated[int, _flag("Device", "Runs of that command for each tiling.", min=1)] = 5,
    measure_timeout: Annotated[float, _flag("Device", "Seconds after which a run is ended.")] = 120,
    html: Annotated[str | None, _flag("Report", "Write a self-contained page.")] = None,
    csv: Annotated[str | None, _flag("Report", "Write a table for a spreadsheet.")] = None,
    json: Json = False,
) -> None:
    from ..jobs import run_job
    from ..measure import device_tuner
    from ..report import write_csv, write_html

    options, items = Options(seed, trials, timeout, sampler, verify, same_key, min_gain, force), given.items()
    tuner = None if measure is None else device_tuner(measure, repeats=repeats, run_timeout=measure_timeout, warn=say)

    def outcomes() -> Generator[Result | Failure, None, None]:
        kept = []
        with (
            _progress_bar(len(items), sys.stderr.isatty() and not (json and sys.stdout.isatty())) as progress,
            closing(run_job(items, options, db, jobs=jobs, cluster=cluster, tuner=tuner, progress=progress)) as job,
        ):
            for outcome, entry, item in zip(job, given.required(), items):
                if isinstance(outcome, Failure) and outcome is not item:
                    outcome = Failure(outcome.problem, f"{entry.where}: {outcome.error}")
                kept += [outcome] if html or csv else []
                yield outcome
        for write, path in ((write_html, html), (write_csv, csv)):
            if path:
                write(Comparison.of(kept), path)
                say(f"wrote {path}")

    try:
        with closing(outcomes()) as each:
            emit(each, json, _show_comparison if context.info_name == "compare" else _show_job)
    except KeyboardInterrupt:
        say("stopped. What was tuned is stored: run the same command to go on")
        raise typer.Exit(130) from None


@contextmanager
def _progress_bar(total: int, shown: bool) -> Iterator["Callable[[Progress], None] | None"]:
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
