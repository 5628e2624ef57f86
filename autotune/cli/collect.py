"""`collect`."""

from typing import TYPE_CHECKING

import rich_click as click

from ..api import collect as collect_kit
from ..results import Result
from ..wording import counted, microseconds
from .flags import db_flag, json_flag, kernel_flag
from .output import emit, problem_cell, table

if TYPE_CHECKING:
    from ..device.collect import Unmeasured


@click.command()
@click.argument("kit", help="A folder from `export --format kit`, after its run.sh has run.")
@db_flag
@kernel_flag
@json_flag
def collect(kit: str, db: str | None, json: bool) -> None:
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
