"""The commands that read the store: `lookup` and `export`."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ...tiling.errors import InputError
from ..lookup import lookup as find
from ..results import Found
from .inputs import Db, Given, Json, SameKey, takes_problems
from .output import emit, problem_cell, table, tiling_cell

if TYPE_CHECKING:
    from ..export import Exported


@takes_problems
def lookup(
    given: Given,
    db: Db = None,
    same_key: SameKey = False,
    nearest: Annotated[bool, typer.Option(help="On a miss, adapt the tilings of the nearest stored shapes.")] = True,
    json: Json = False,
) -> None:
    """Serve the stored tiling, else one adapted from nearby shapes, else the vendor's. Never writes."""

    def row(found: Found) -> tuple[str, ...]:
        gain = "" if found.speedup is None else f"{found.speedup:.2f}x\n{found.evidence}"
        notes = [*found.notes, *(f"Unconfirmed: {choice}" for choice in found.unconfirmed)]
        return problem_cell(found.problem), found.source, "\n".join([tiling_cell(found.tiling), *notes]), gain

    answers = given.each(lambda case, _: find(case.problem, db, same_key=same_key, nearest=nearest))
    emit(answers, json, lambda found: table(["Problem", ">Source", "Tiling", ">Speed-up"], map(row, found)))


@takes_problems
def export(
    given: Given,
    format: Annotated[Literal["cpp", "bin", "msprof", "json", "csv"], typer.Option(help="What to write.")],
    out: Annotated[str, typer.Option(help="A file, or for bin and msprof a folder.")],
    db: Db = None,
    same_key: SameKey = False,
    variant: Annotated[
        list[str] | None, typer.Option(help="NAME=VALUE: for cpp, the value of an attribute that the host cannot see.")
    ] = None,
    json: Json = False,
) -> None:
    """Check stored tilings again and write them out. With no problems given, exports the whole store."""
    from ..export import export as write

    if not all("=" in text for text in variant or ()):
        raise InputError("--variant takes NAME=VALUE")
    variants = {name: value for name, _, value in (text.partition("=") for text in variant or ())}

    def show(exported: "list[Exported]") -> None:
        rows = (
            (problem_cell(e.problem), f"{e.speedup:.2f}x\n{e.evidence}", "yes" if e.included else "no", e.note or "")
            for e in exported
        )
        table(["Problem", ">Speed-up", ">Written", "Note"], rows)
        print(f"\n{sum(e.included for e in exported)} of {len(exported)} tilings written to {out}")

    items = None if given.entries is None else given.items()
    emit(write(items, db, format, out, same_key=same_key, variants=variants), json, show)
