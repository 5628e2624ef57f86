"""`collect`."""

from typing import TYPE_CHECKING, Annotated

import typer

from ..api import collect as collect_kit
from ..results import Result
from ..wording import counted, microseconds
from .inputs import Db, Json, Kernels
from .output import emit, problem_cell, table

if TYPE_CHECKING:
    from ..device.collect import Unmeasured


def collect(
    kit: Annotated[str, typer.Argument(help="A folder from `export --format kit`, after its run.sh has run.")],
    db: Db = None,
    kernel: Kernels = None,
    json: Json = False,
) -> None:
    """Judge the times that a kit brings back from a chip, and store them as measured records."""
    emit(collect_kit(kit, db), json, _show)


def _show(outcomes: "list[Result | Unmeasured]") -> None:
    from ..present.report.flags import flags_of

    results = [outcome for outcome in outcomes if isinstance(outcome, Result)]

    def row(result: Result) -> tuple[str, ...]:
        why = [result.reason, ", ".join(flag.label for flag in flags_of(result)).capitalize()]
        times = map(microseconds, (result.rule_time_us, result.time_us))
        return problem_cell(result.problem, notes=False), *times, f"{result.speedup:.2f}x", "\n".join(filter(None, why))

    table(["Problem", ">Baseline µs", ">Tuned µs", ">Speed-up", "Why"], map(row, results))
    print(f"\n{counted(len(results), 'problem')} measured on a device and stored")
    if waiting := len(outcomes) - len(results):
        print(f"{waiting:,} not finished: run the kit's run.sh again, then collect again")
