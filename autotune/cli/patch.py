"""`patch`."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .inputs import Db, Json, MaxCores, SameBits, SameKey
from .output import emit, say

if TYPE_CHECKING:
    from ..deploy.patch.checkout import Patched

_STATES = {  # of a patch, and of its undoing
    "written": ("patched", "restored"),
    "to be written": ("would be patched", "would be restored"),
    "unchanged": ("is up to date", "is not patched"),
}


def patch(
    checkout: Annotated[str, typer.Argument(help="A checkout of the vendor's operators, or a folder of several.")],
    db: Db = None,
    header: Annotated[str | None, typer.Option(help="An exported header to use. Default: the whole store's.")] = None,
    op: Annotated[list[str] | None, typer.Option(help="Only this operator. Repeatable.")] = None,
    write: Annotated[bool, typer.Option("--write", help="Make the change, in place of printing it.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="The reverse change: back to the vendor's files.")] = False,
    same_key: SameKey = False,
    same_bits: SameBits = True,
    max_cores: MaxCores = None,
    json: Json = False,
) -> None:
    """Print the diff that makes the vendor's host code use the tuned tilings, or with --write make it."""
    from ..api.patch import patch as plan

    limits: dict[str, Any] = {"same_key": same_key, "same_bits": same_bits, "max_cores": max_cores}
    emit(plan(checkout, db, header=header, ops=op or (), write=write, undo=undo, warn=say, **limits), json, _show)


def _show(outcomes: "list[Patched]") -> None:
    """Standard output has the diff alone."""
    from ..deploy.patch.source import as_bytes

    due = [outcome for outcome in outcomes if outcome.state == "to be written"]
    for change in (*(outcome.source for outcome in due), *(outcome.header for outcome in due)):  # the long part last
        sys.stdout.buffer.write(as_bytes(change.diff()))
    sys.stdout.buffer.flush()
    for outcome in outcomes:
        say(f"{outcome.op}: {outcome.source.path} {_STATES[outcome.state][outcome.restores]}")
        for item in sorted(outcome.installs, key=lambda item: -item.speedup):
            gain = f"{item.speedup:.2f}x" if item.tiling else f"{item.speedup:.2f}x on average"
            bits = ", changes bits" if item.changes_bits else ""
            say(f"  {gain}, {item.evidence}{bits}: {item.op} {item.problem} on {item.platform}")
        if not (outcome.installs or outcome.restores):
            say("  no tiling: it keeps the vendor's, and can log its shapes")
    if due:
        say("--write makes this change")
    elif any(outcome.state == "written" for outcome in outcomes):
        say("now rebuild and install the operators, run your accuracy tests, and restart what uses them")
