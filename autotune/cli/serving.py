"""`lookup`."""

from typing import Annotated

import typer

from ..lookup import find
from ..records.select import request
from ..results import Found
from .inputs import Db, Given, Json, MaxCores, SameBits, SameKey, takes_problems
from .output import emit, problem_cell, table, tiling_cell


@takes_problems
def lookup(
    given: Given,
    db: Db = None,
    same_key: SameKey = False,
    same_bits: SameBits = True,
    max_cores: MaxCores = None,
    nearest: Annotated[bool, typer.Option(help="On a miss, adapt the tilings of the nearest stored shapes.")] = True,
    json: Json = False,
) -> None:
    """Serve the stored tiling, else a distilled rule's, else one adapted from nearby shapes, else the vendor's."""

    def row(found: Found) -> tuple[str, ...]:
        gain = "" if found.speedup is None else f"{found.speedup:.2f}x\n{found.evidence}"
        notes = [*found.notes, *(f"Unconfirmed: {choice}" for choice in found.unconfirmed)]
        notes += [f"Changes bits: {found.bit_change}"] if found.bit_change else []
        return problem_cell(found.problem), found.source, "\n".join([tiling_cell(found.tiling), *notes]), gain

    wanted = request(same_key, same_bits, max_cores)
    answers = given.each(lambda case, _: find(case, db, wanted, nearest))
    emit(answers, json, lambda found: table(["Problem", ">Source", "Tiling", ">Speed-up"], map(row, found)))
