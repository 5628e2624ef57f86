"""`lookup`."""

from typing import Any

import rich_click as click

from ..lookup import find
from ..records.select import request
from ..results import Found
from .flags import db_flag, json_flag, limit_flags
from .inputs import Given, takes_problems
from .output import emit, problem_cell, table, tiling_cell


@click.command()
@takes_problems
@db_flag
@limit_flags
@click.option(
    "--nearest/--no-nearest",
    default=True,
    show_default=True,
    help="On a miss, adapt the tilings of the nearest stored shapes.",
)
@json_flag
def lookup(given: Given, db: str | None, nearest: bool, json: bool, **limits: Any) -> None:
    """Serve the stored tiling, else a distilled rule's, else one adapted from nearby shapes, else the vendor's."""

    def row(found: Found) -> tuple[str, ...]:
        gain = "" if found.speedup is None else f"{found.speedup:.2f}x\n{found.evidence}"
        notes = [*found.notes, *(f"Unconfirmed: {choice}" for choice in found.unconfirmed)]
        notes += [f"Changes bits: {found.bit_change}"] if found.bit_change else []
        return problem_cell(found.problem), found.source, "\n".join([tiling_cell(found.tiling), *notes]), gain

    wanted = request(**limits)
    answers = given.each(lambda case, _: find(case, db, wanted, nearest))
    emit(answers, json, lambda found: table(["Problem", ">Source", "Tiling", ">Speed-up"], map(row, found)))
