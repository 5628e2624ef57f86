"""`distil`. The command of that name calls `gather` and `stream`, as the function does."""

from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import closing
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeAlias, overload

from ...db.location import Db
from ...tiling.case import Case
from ...tiling.errors import InputError, ProblemError
from ...tiling.problem import Problem
from ..families.family import Family, has_sweep
from ..options import JobOptions, option_fields
from ..results import Failure, Result
from ..workload import Entry
from ..workload.items import failure_of, item_of
from ..workload.sweeps import Reading
from . import tuning
from .given import Problems, cases, takes_options

if TYPE_CHECKING:
    from ..distil.result import Distilled

Outcome: TypeAlias = "Distilled | Result | Failure"
Item: TypeAlias = Family | Case | Failure

# A rule speaks for shapes that no device has run, and an offered tiling or a core limit is for one shape only.
_FOR_ONE_SHAPE = "offers", "cores_only", "measure", "repeats", "measure_timeout"
OPTIONS = [option.name for option in option_fields() if option.name not in _FOR_ONE_SHAPE]


@overload
def distil(
    families: Mapping[str, Any], db: Db = None, *, context: str | None = None, **options: Any
) -> "Distilled": ...
@overload
def distil(families: Problems, db: Db = None, *, context: str | None = None, **options: Any) -> list[Outcome]: ...
@takes_options(*OPTIONS)
def distil(
    families: Mapping[str, Any] | Problems,
    db: Db = None,
    *,
    context: str | None = None,
    typical: bool = False,
    **options: Any,
) -> "Distilled | list[Outcome]":
    """Learn, check and store a rule for each family: a problem with axes such as "n=1..8192".

    One family gives its `Distilled` or raises `ProblemError`. Several give a `Distilled` or a `Failure` each, in order.
    Problems without a range, such as those of a profile, are gathered into families. One that is like no other is
    tuned, and gives a `Result`. A profile's typical kernels are left out, unless `typical`.
    """
    job, reading = JobOptions.of(options, OPTIONS), Reading.of(None, context, expand=False)
    if isinstance(families, str | PathLike):
        raise InputError("give families, not a file's name; `tiletune.problems` reads profiles and logs")
    if isinstance(families, Problem | Mapping):
        row = families.to_json() if isinstance(families, Problem) else families
        (outcome,) = stream([Family.parse({**row, "context": row.get("context") or reading.context})], db, job)
        if isinstance(outcome, Failure):
            raise ProblemError(outcome.error)
        assert not isinstance(outcome, Result)
        return outcome
    items: list[Item] = []
    for number, given in enumerate(tuning.worth_tuning(families, typical), 1):
        if isinstance(given, Mapping):
            items += map(family_of, reading.entries(given, f"problem {number}"))
        else:
            items += cases([given], context)
    return list(stream(gather(items), db, job))


def family_of(entry: Entry) -> Item:
    """Or the case of a row that has no sweep."""
    try:
        return Family.parse(entry.row) if has_sweep(entry.row.get("shapes")) and not entry.error else item_of(entry)
    except ProblemError as error:
        failure = failure_of(entry, error)
        return Failure({**failure.problem, "shapes": entry.row["shapes"]}, failure.error)


def gather(items: Iterable[Item]) -> list[Item]:
    """Replace plain problems by the families found among them, each in the place of its first member."""
    from ..families.finding import find_families

    items = list(items)
    homes = iter(find_families([item for item in items if isinstance(item, Case)]))
    placed = (next(homes) if isinstance(item, Case) else item for item in items)
    return list({id(item): item for item in placed}.values())


def stream(
    items: Sequence[Item], db: Db, options: JobOptions, report: Callable[[Family, str], None] = lambda *_: None
) -> Generator[Outcome, None, None]:
    """An outcome for each item, in order, as soon as it is stored."""
    from ..distil.job import distil_families

    lone = [item for item in items if isinstance(item, Case)]
    results = iter(list(tuning.stream(lone, db, options)))
    families = [item for item in items if isinstance(item, Family)]
    with closing(distil_families(families, db, options, report)) as rules:
        for item in items:
            yield next(rules) if isinstance(item, Family) else next(results) if isinstance(item, Case) else item
