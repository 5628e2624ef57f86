"""The public Python functions. Each does what the command of the same name does, and loads only what it needs."""

from collections.abc import Iterable, Mapping
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict, Unpack, overload

from ...db.location import Db
from ...db.record import Verified
from ...tiling import registry
from ...tiling.case import resolve
from ...tiling.errors import InputError, ProblemError
from ...tiling.operator import Tiling
from ...tiling.problem import Problem
from ..lookup import forget
from ..options import Options, SamplerName
from ..results import Comparison, Failure, Result, Simulation, Verdict
from ..workload import read
from ..workload.items import item_of, items_of

if TYPE_CHECKING:
    from ..calibration import Calibration
    from ..export import Exported

File: TypeAlias = str | PathLike[str]
AnyProblem: TypeAlias = Problem | Mapping[str, Any]
Problems: TypeAlias = Iterable[AnyProblem | Failure]


class TuneOptions(TypedDict, total=False):
    """The flags of `tiletune tune`."""

    seed: int
    trials: int | None
    timeout: float | None
    sampler: SamplerName
    verify: Verified | None
    same_key: bool
    min_gain: float
    force: bool
    jobs: int | None
    cluster: str | None
    measure: str | None


def problems(*files: File, platform: str | None = None) -> list[Problem | Failure]:
    """Read workloads, profiles and test lists. A line that cannot be served comes back as a `Failure`."""
    items = map(item_of, read(files, platform).entries)
    return [item if isinstance(item, Failure) else item.problem for item in items]


def declare(file: File) -> str:
    """Make the elementwise kernel of a TOML file known by its name, and return that name."""
    forget()
    return registry.declare(fspath(file)).name


def rule(problem: AnyProblem) -> Tiling:
    """The vendor's tiling, byte for byte, whether or not it is safe."""
    return resolve(Problem.of(problem)).rule


def check(problem: AnyProblem, tiling: Tiling | Mapping[str, Any], *, verify: Verified | None = None) -> Verdict:
    """Run a tiling on the simulated chip and say whether it is safe."""
    from .check import check_row

    row = tiling.to_json() if isinstance(tiling, Tiling) else tiling
    return check_row(resolve(Problem.of(problem)), row, Options(verify=verify).verify)


def simulate(
    problem: AnyProblem,
    tiling: Tiling | Mapping[str, Any] | None = None,
    *,
    knobs: Mapping[str, int] | None = None,
    template: str | None = None,
    trace: File | None = None,
) -> Simulation:
    """Time a tiling, or some knobs with the rest as the rule sets them, or else the rule. `trace` is for Perfetto."""
    from .check import simulate_tiling

    case = resolve(Problem.of(problem))
    if tiling is not None and (knobs or template):
        raise InputError("give a tiling or knobs, not both")
    row = tiling.to_json() if isinstance(tiling, Tiling) else tiling or {"knobs": knobs, "template": template}
    return simulate_tiling(case, case.tiling_in(row), trace)


@overload
def tune(problems: AnyProblem, db: Db = None, **options: Unpack[TuneOptions]) -> Result: ...
@overload
def tune(problems: Problems, db: Db = None, **options: Unpack[TuneOptions]) -> list[Result | Failure]: ...
def tune(problems: AnyProblem | Problems, db: Db = None, **options: Any) -> Result | list[Result | Failure]:
    """Tune what the store lacks, and store it.

    One problem gives its `Result` or raises `ProblemError`. Several give a `Result` or a `Failure` each, in order.
    """
    from ..jobs import run_job
    from ..measure import device_tuner

    single = isinstance(problems, Problem | Mapping)
    items = [resolve(Problem.of(problems))] if isinstance(problems, Problem | Mapping) else items_of(problems)
    jobs, cluster, command = (options.pop(name, None) for name in ("jobs", "cluster", "measure"))
    tuner = None if command is None else device_tuner(command)
    try:
        outcomes = list(run_job(items, Options(**options), db, jobs=jobs, cluster=cluster, tuner=tuner))
    finally:
        forget()
    if not single:
        return outcomes
    if isinstance(outcomes[0], Failure):
        raise ProblemError(outcomes[0].error)
    return outcomes[0]


def compare(
    problems: AnyProblem | Problems,
    db: Db = None,
    *,
    html: File | None = None,
    csv: File | None = None,
    **options: Unpack[TuneOptions],
) -> Comparison:
    """Tune what the store lacks, and rank the problems by the time that tuning saves."""
    from ..report import write_csv, write_html

    comparison = Comparison.of(tune([problems] if isinstance(problems, Problem | Mapping) else problems, db, **options))
    for write, path in ((write_html, html), (write_csv, csv)):
        if path is not None:
            write(comparison, path)
    return comparison


def export(
    problems: Problems | None = None,
    db: Db = None,
    *,
    format: Literal["cpp", "bin", "msprof", "json", "csv"],
    out: File,
    same_key: bool = False,
    variants: Mapping[str, str] | None = None,
) -> "list[Exported | Failure]":
    """Check stored tilings again and write them out: those of `problems`, or else the whole store."""
    from ..export import export as write

    items = None if problems is None else items_of(problems)
    return write(items, db, format, out, same_key=same_key, variants=variants or {})


def calibrate(
    platform: str | None = None, *, timings: File | None = None, out: File | None = None, fresh: bool = False
) -> "Calibration":
    """Fit the cost model to the machine; or with `timings`, the machine to measured times, writing a platform file."""
    from ..calibration import calibrate as fit

    return fit(platform, timings, out, fresh)
