"""`collect`."""

from typing import TYPE_CHECKING, Annotated

import typer

from ..api.collect import collect as collect_kit
from ..results import Result
from .inputs import Db, Json
from .output import emit, microseconds, problem_cell, table

if TYPE_CHECKING:
    from ..measure.collect import Unmeasured


def collect(
    kit: Annotated[str, typer.Argument(help="A folder from `export --format kit`, after its run.sh has run.")],
    db: Db = None,
    json: Json = False,
) -> None:
    """Judge the times that a kit brings back from a chip, and store them as measured records."""
    emit(collect_kit(kit, db), json, _show)


def _show(outcomes: "list[Result | Unmeasured]") -> None:
    results = [outcome for outcome in outcomes if isinstance(outcome, Result)]
    rows = (
        (problem_cell(r.problem), microseconds(r.rule_time_us), microseconds(r.time_us), f"{r.speedup:.2f}x", r.reason)
        for r in results
    )
    table(["Problem", ">Baseline µs", ">Best µs", ">Speed-up", "Why"], rows)
    print(f"\n{len(results):,} problem(s) measured on a device and stored")
    if waiting := len(outcomes) - len(results):
        print(f"{waiting:,} not finished: run the kit's run.sh again, then collect again")
