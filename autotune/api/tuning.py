"""`tune` and `compare`. The commands of these names call `stream` and `write_reports`, as the functions do."""

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, overload

from ...db.location import Db, locate
from ...tiling.case import Case
from ...tiling.errors import InputError, ProblemError
from ...tiling.problem import Problem
from ..lookup import forget
from ..options import JobOptions
from ..present.report import claim_reports, write_csv, write_html
from ..results import Comparison, Failure, Result
from ..workload import Summary
from ..workload.items import ReadProblems
from .given import AnyProblem, File, Problems, cases, one_case
from .keywords import takes_options

if TYPE_CHECKING:
    from ..jobs import Progress


@overload
def tune(problems: AnyProblem, db: Db = None, *, context: str | None = None, **options: Any) -> Result: ...
@overload
def tune(
    problems: Problems, db: Db = None, *, context: str | None = None, **options: Any
) -> list[Result | Failure]: ...
@takes_options()
def tune(
    problems: AnyProblem | Problems, db: Db = None, *, context: str | None = None, **options: Any
) -> Result | list[Result | Failure]:
    """Tune what the store lacks, and store it.

    One problem gives its `Result` or raises `ProblemError`. Several give a `Result` or a `Failure` each, in order.
    `context` fills in for problems that name none: "isolated", "in model" or "back to back".
    """
    job = JobOptions.of(options)
    if not isinstance(problems, Problem | Mapping):
        return list(stream(cases(problems, context), db, job))
    (outcome,) = stream([one_case(problems, context)], db, job)
    if isinstance(outcome, Failure):
        raise ProblemError(outcome.error)
    return outcome


@takes_options()
def compare(
    problems: AnyProblem | Problems,
    db: Db = None,
    *,
    context: str | None = None,
    html: File | None = None,
    csv: File | None = None,
    **options: Any,
) -> Comparison:
    """Tune what the store lacks, and rank the problems by the time that tuning saves.

    `html` is a self-contained page to write, and `csv` a table for a spreadsheet.
    """
    job = JobOptions.of(options)
    claim_reports(html, csv, [locate(db).path])
    comparison = Comparison.of(list(stream(cases(problems, context), db, job)))
    write_reports(comparison, html, csv, problems.summaries if isinstance(problems, ReadProblems) else ())
    return comparison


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
        from ..search.storage import storage_at

        storage_at(options.storage)
    jobs = 1 if options.needs_this_process else options.jobs
    if options.offers:
        _check_offers(items, options)
        options = replace(options, force=True)
    job = run_job(items, options, db, jobs=jobs, cluster=options.cluster, tuner=tuner, progress=progress)
    try:
        with closing(job):
            for outcome, item in zip(job, items):
                if options.offers and isinstance(outcome, Result) and isinstance(item, Case):
                    from ..present.explain.offers import with_offers

                    outcome = with_offers(replace(item), outcome, options)
                yield outcome
    finally:
        forget()


def _check_offers(items: Sequence[Case | Failure], options: JobOptions) -> None:
    """Refuse offers that would all be ignored. One that does not fit its problem fails that problem alone."""
    valid = [item for item in items if isinstance(item, Case)]
    with suppress(ProblemError):
        if valid and not any(options.offered(case) for case in valid):
            raise InputError("every offer names a problem that is not among those given")


def write_reports(
    comparison: Comparison, html: File | None, csv: File | None, summaries: Sequence[Summary] = ()
) -> None:
    if html is not None:
        write_html(comparison, html, summaries)
    if csv is not None:
        write_csv(comparison, csv)
