"""`patch`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from ..results import Failure
from .inputs import Db, Json
from .output import emit, say

if TYPE_CHECKING:
    from ..deploy.patch.checkout import Patched


def patch(
    checkout: Annotated[str, typer.Argument(help="A checkout of the vendor's operators, or a folder of several.")],
    db: Db = None,
    header: Annotated[str | None, typer.Option(help="An exported header to use. Default: the whole store's.")] = None,
    op: Annotated[list[str] | None, typer.Option(help="Only this operator. Repeatable.")] = None,
    write: Annotated[bool, typer.Option("--write", help="Make the change, in place of printing it.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="The reverse change: back to the vendor's files.")] = False,
    json: Json = False,
) -> None:
    """Print the diff that makes the vendor's host code use the tuned tilings, or with --write make it."""
    from ..api.patch import patch as plan

    outcomes = plan(checkout, db, header=header, ops=op or (), write=write, undo=undo, warn=say)
    refused = any(isinstance(outcome, Failure) for outcome in outcomes)
    emit(outcomes, json, _explain_refusal if refused else lambda done: _show(done, undo))


def _explain_refusal(others: "list[Patched]") -> None:
    flags = " ".join(dict.fromkeys(f"--op {other.op}" for other in others))
    say(f"nothing was changed. For the other operators alone, add {flags}")


def _show(outcomes: "list[Patched]", undo: bool) -> None:
    from ..deploy.patch.source import as_bytes

    due = [outcome for outcome in outcomes if outcome.state == "to be written"]
    for change in (*(outcome.source for outcome in due), *(outcome.header for outcome in due)):  # the long part last
        sys.stdout.buffer.write(as_bytes(change.diff()))
    sys.stdout.buffer.flush()
    words = {
        "written": "restored" if undo else "patched",
        "to be written": "would be restored" if undo else "would be patched",
        "unchanged": "is not patched" if undo else "is up to date",
    }
    for outcome in outcomes:
        say(f"{outcome.op}: {outcome.source.path} {words[outcome.state]}")
    if due:
        say("--write makes this change")
    elif any(outcome.state == "written" for outcome in outcomes):
        say("now rebuild and install the operators, run your accuracy tests, and restart what uses them")
