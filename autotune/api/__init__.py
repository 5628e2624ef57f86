"""The public Python functions. Each does what the command of the same name does, and loads only what it needs.

The short ones are here. The others have a module each, which `tiletune/__init__.pyi` names.
"""

from collections.abc import Callable, Mapping, Sequence
from os import fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...db.location import Db
from ...db.record import Verified
from ...tiling import registry
from ...tiling.case import Case
from ...tiling.errors import InputError
from ...tiling.operator import Tiling
from ...tiling.problem import Problem
from ...tiling.writing import File
from ..options import Options
from ..records.select import request
from ..results import Failure, Result, Simulation, Verdict
from ..workload import read
from ..workload.bank.installed import InstalledBank
from ..workload.items import ReadProblems
from .given import AnyProblem, Problems, cases, one_case, row_of

if TYPE_CHECKING:
    from ..deploy import Exported, ExportedRule, Format
    from ..deploy.patch.checkout import Patched
    from ..device.calibration import Calibration
    from ..device.collect import Unmeasured


def problems(
    *files: File,
    platform: str | Sequence[str] | None = None,
    context: str | None = None,
    attrs: Mapping[str, Mapping[str, Any]] | None = None,
) -> list[Problem | Failure]:
    """Read workloads, profiles and test lists. A line that cannot be served comes back as a `Failure`.

    `platform` and `context` fill in where a file names none. With several platforms, such a problem comes for each.
    `attrs` are what a profile does not record, by the type of an operator whose source has been declared.
    """
    return ReadProblems(read(files, platform, context, attrs=attrs))


def with_bank(problem: AnyProblem, bank: File | Sequence[File]) -> Problem:
    """The problem with its record in this knowledge bank, if it has one, as its baseline: what `--bank` does."""
    return InstalledBank(bank).applied_to(one_case(problem)).problem


def declare(file: File) -> str:
    """Make the kernel of a TOML file known by its name, and return that name.

    A folder declares every operator whose source is at or below it, as `--kernel` does, and gives the first one's name.
    """
    return registry.declare_any(fspath(file))


def rule(problem: AnyProblem, *, patched: bool = False) -> Tiling:
    """The vendor's tiling, byte for byte, whether or not it is safe.

    `patched` runs the host as it stands, with tiletune's patch. For a port, `declare` its checkout first.
    """
    return rule_of_case(one_case(problem), patched)


def rule_of_case(case: Case, patched: bool) -> Tiling:
    if not patched:
        return case.rule
    from ..deploy.source.ports import patched_tiling  # loads the compiler's side

    return patched_tiling(case)


def check(
    problem: AnyProblem, tiling: Tiling | Mapping[str, Any] | None = None, *, verify: Verified | None = None
) -> Verdict:
    """Run a tiling, or else the baseline, and say whether it is safe."""
    from .tilings import check_row

    return check_row(one_case(problem), row_of(tiling), Options(verify=verify).verify)


def simulate(
    problem: AnyProblem,
    tiling: Tiling | Mapping[str, Any] | None = None,
    *,
    knobs: Mapping[str, int] | None = None,
    template: str | None = None,
    trace: File | None = None,
) -> Simulation:
    """Time a tiling, or some knobs with the rest as the rule sets them, or else the rule. `trace` is for Perfetto."""
    from .tilings import simulate_tiling

    case = one_case(problem)
    if tiling is not None and (knobs or template):
        raise InputError("give a tiling or knobs, not both")
    row = row_of(tiling) or {"knobs": knobs, "template": template}
    return simulate_tiling(case, case.tiling_in(row), trace)


def export(
    problems: Problems | None = None,
    db: Db = None,
    *,
    format: "Format",
    out: File,
    same_key: bool = False,
    variants: Mapping[str, str] | None = None,
    same_bits: bool = True,
    max_cores: int | None = None,
    bank: File | Sequence[File] | None = None,
) -> "Sequence[Exported | ExportedRule | Failure]":
    """Check stored tilings again and write them out: those of `problems`, or else the whole store."""
    from ..deploy import export as write

    items = None if problems is None else cases(problems, bank=bank)
    limits: dict[str, Any] = {"same_key": same_key, "same_bits": same_bits, "max_cores": max_cores}
    return write(items, db, format, out, variants=variants or {}, bank=bank, **limits)


def calibrate(
    platform: str | None = None, *, timings: File | None = None, out: File | None = None, fresh: bool = False
) -> "Calibration":
    """Fit the cost model to the simulator; or with `timings`, the simulator to a device, writing a platform file."""
    from ..device.calibration import calibrate as fit

    return fit(platform, timings, out, fresh)


def collect(kit: File, db: Db = None) -> "list[Result | Unmeasured | Failure]":
    """Judge the times in a kit that has been run, and store them as measured records.

    Gives an outcome for each problem, in the order of the export. One that the kit has not finished has only a
    `problem` and a `reason`. One with a damaged file is a `Failure`, and the others are stored.
    """
    from ..device.collect import collect as judge

    return list(judge(Path(kit).expanduser(), db))


def msprof_case(
    problem: AnyProblem, tiling: Tiling | Mapping[str, Any], folder: File, *, kernel_name: str, kernel_path: File
) -> Path:
    """Write a case into `folder`, and return the file for `msprof op --config=FILE`. The tiling is not checked.

    The `case.json` that `tune --measure` gives its command is both a problem and a tiling.
    """
    from ..deploy.files.msprof import write_case

    case = one_case(problem)
    parsed = tiling if isinstance(tiling, Tiling) else case.parse_tiling(tiling)
    return write_case(case, parsed, folder, kernel_name=kernel_name, kernel_path=fspath(kernel_path))


def patch(
    checkout: File,
    db: Db = None,
    *,
    header: File | None = None,
    ops: str | Sequence[str] = (),
    write: bool = False,
    undo: bool = False,
    same_key: bool = False,
    same_bits: bool = True,
    max_cores: int | None = None,
    warn: Callable[[str], None] = lambda _: None,
) -> "list[Patched | Failure]":
    """Work out the change that makes a checkout's host functions use the store's tilings. `write` makes it.

    There is one outcome for each of `ops`, or else for every port found and every operator whose source has records,
    with its `diff` and what it `installs`. A `Failure` is an operator that is left alone. The limits are those of
    `export`. `header` is an exported header for the ports, in place of the store's, and `undo` gives the author's files
    back. `warn` hears what is left out.
    """
    from ..deploy.patch.checkout import patch as change
    from ..deploy.patch.finding import find_sites
    from ..deploy.patch.table import Tables

    folder, names = Path(checkout).expanduser().resolve(), [ops] if isinstance(ops, str) else ops
    tables = Tables(db, None if header is None else Path(header), request(same_key, same_bits, max_cores), warn)
    return change(folder, find_sites(folder, names, tables, undo), undo, write)
