"""`tune` and `compare`. The commands of these names call `stream`, as the functions do."""

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar, overload

from ...db.location import Db, locate
from ...tiling.case import Case
from ...tiling.errors import InputError, ProblemError
from ...tiling.problem import Problem
from ...tiling.registry import author_of
from ...tiling.writing import File
from ..options import JobOptions
from ..present.report import claim_reports, write_reports
from ..present.report.overview import launches
from ..results import Comparison, Failure, Result
from ..workload import Summary
from ..workload.items import ReadProblems
from ..workload.launches import NO_SHAPES
from .given import AnyProblem, Problems, cases, one_case, takes_options

if TYPE_CHECKING:
    from ..jobs import Progress

Given = TypeVar("Given", bound=AnyProblem | Problems)


@overload
def tune(problems: AnyProblem, db: Db = None, **options: Any) -> Result: ...
@overload
def tune(problems: Problems, db: Db = None, **options: Any) -> list[Result | Failure]: ...
@takes_options()
def tune(
    problems: AnyProblem | Problems,
    db: Db = None,
    *,
    platform: File | None = None,
    context: str | None = None,
    typical: bool = False,
    **options: Any,
) -> Result | list[Result | Failure]:
    """Tune what the store lacks, and store it.

    One problem gives its `Result` or raises `ProblemError`. Several, or a DataFrame of them, give a `Result` or a
    `Failure` each, in order. `platform` and `context` ("isolated", "in model" or "back to back") fill in for problems
    that name none. The rows of a profile that are only modelled as typical kernels are left out, unless `typical`.
    """
    job = JobOptions.of(options)
    if not isinstance(problems, Problem | Mapping):
        return list(stream(cases(worth_tuning(problems, typical), context, platform), db, job))
    (outcome,) = stream([one_case(problems, context, platform)], db, job)
    if isinstance(outcome, Failure):
        raise ProblemError(outcome.error)
    return outcome


@takes_options()
def compare(
    problems: AnyProblem | Problems,
    db: Db = None,
    *,
    platform: File | None = None,
    context: str | None = None,
    typical: bool = False,
    html: File | None = None,
    csv: File | None = None,
    **options: Any,
) -> Comparison:
    """As `tune`, but rank the problems by the time that tuning saves.

    `html` is a self-contained page to write, and `csv` a table for a spreadsheet.
    """
    job = JobOptions.of(options)
    claim_reports(html, csv, [locate(db).path])
    comparison = Comparison.of(list(stream(cases(worth_tuning(problems, typical), context, platform), db, job)))
    write_reports(comparison, html, csv, problems.summaries if isinstance(problems, ReadProblems) else ())
    return comparison


def worth_tuning(problems: Given, typical: bool) -> Given | Problems:
    if not isinstance(problems, ReadProblems):
        return problems
    wanted = profile_filter(problems.summaries, typical)
    return [problem for problem in problems if wanted(problem)]


def profile_filter(summaries: Sequence[Summary], typical: bool) -> Callable[[object], bool]:
    """Passes all but a profile's typical kernels, whose tilings nobody can deploy. Refuses a profile without shapes."""
    for summary in summaries:
        unshaped = summary.skipped.get(NO_SHAPES)
        rows = sum(skipped.count for skipped in summary.skipped.values())
        if unshaped and not summary.used and (unshaped.names or 2 * unshaped.count > rows):
            raise InputError(f"{summary.source}: nothing can be tuned: {NO_SHAPES}")
    found = (problem for summary in summaries for problem in summary.found)
    unwanted = {launches(problem) for problem in found if not typical and author_of(problem.op) == "typical"}
    return lambda problem: not isinstance(problem, Problem) or launches(problem) not in unwanted


def stream(
    items: Sequence[Case | Failure],
    db: Db,
    options: JobOptions,
    progress: "Callable[[Progress], None] | None" = None,
    warn: Callable[[str], None] | None = None,
) -> Generator[Result | Failure, None, None]:
    """Run a job: an outcome for each item, in order, as soon as it is stored. `warn` hears what a device dropped."""
    from ..device import device_tuner
    from ..jobs import run_job

    tuner = None
    if options.measure is not None:
        tuner = device_tuner(options.measure, repeats=options.repeats, run_timeout=options.measure_timeout, warn=warn)
    if isinstance(options.storage, str):
        from ..search.study import storage_at

        storage_at(options.storage)
    jobs = 1 if options.needs_this_process else options.jobs
    if options.offers:
        _check_offers(items, options)
        options = replace(options, force=True)
    job = run_job(items, options, db, jobs=jobs, cluster=options.cluster, tuner=tuner, progress=progress)
    with closing(job):
        for outcome, item in zip(job, items):
            if options.offers and isinstance(outcome, Result) and isinstance(item, Case):
                from ..present.explain.gather import with_offers

                outcome = with_offers(replace(item), outcome, options)
            yield outcome


def _check_offers(items: Sequence[Case | Failure], options: JobOptions) -> None:
    """Refuse offers that would all be ignored. One that does not fit its problem fails that problem alone."""
    valid = [item for item in items if isinstance(item, Case)]
    with suppress(ProblemError):
        if valid and not any(options.offered(case) for case in valid):
            raise InputError("every offer names a problem that is not among those given")
