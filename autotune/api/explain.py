"""`explain`. The command of this name calls `explained` and `write_page`, as the function does."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ...db.location import Db, locate
from ...db.reader import open_reader
from ...tiling.case import Case
from ...tiling.errors import ProblemError
from ...tiling.writing import File, claim, write_file
from ..options import NEIGHBOURS, JobOptions
from ..present.explain.explanation import Explanation
from ..records import hints, key_of
from ..results import Failure
from .given import AnyProblem, one_case, takes_options
from .tuning import stream

OPTIONS = (
    *("seed", "trials", "timeout", "sampler", "verify", "min_gain", "force"),
    *("same_key", "same_bits", "max_cores", "pins", "offers"),
)
_PAGE_OPENING = re.compile(r'<!doctype html>\n<html lang="en">\n<head>\n(<(meta|link) .*\n)*<title>tiletune explain: ')


@takes_options(*OPTIONS)
def explain(
    problem: AnyProblem,
    db: Db = None,
    *,
    platform: File | None = None,
    context: str | None = None,
    html: File | None = None,
    **options: Any,
) -> Explanation:
    """Tune a problem unless it is stored, and say what was tried, why the winner won, and what is left to gain.

    `html` is a self-contained page with plots, to write.
    """
    job = JobOptions.of(options, OPTIONS)
    claim_page(html, db)
    explanation = explained(one_case(problem, context, platform), db, job)
    if html is not None:
        write_page([explanation], html)
    return explanation


def explained(case: Case, db: Db, options: JobOptions) -> Explanation:
    from ..present.explain.gather import explain_case

    (result,) = stream([case], db, options)
    if isinstance(result, Failure):
        raise ProblemError(result.error)
    with open_reader(db) as store:
        withdrawn, near = store.held(key_of(case)).withdrawn, store.neighbours(key_of(case), NEIGHBOURS)
    return explain_case(replace(case), result, replace(options, withdrawn=frozenset(withdrawn)), hints(case, near))


def claim_page(html: File | None, db: Db) -> None:
    if html is not None:
        claim(html, _PAGE_OPENING, [locate(db).path])


def write_page(explanations: Sequence[Explanation], html: File) -> None:
    from ..present.explain.page import render

    write_file(html, render(explanations))
