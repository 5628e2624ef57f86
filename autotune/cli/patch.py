"""`patch`."""

import sys
from typing import TYPE_CHECKING, Any

import rich_click as click

from .. import api
from .flags import db_flag, json_flag, limit_flags
from .output import emit, say

if TYPE_CHECKING:
    from ..deploy.patch.checkout import Patched

_MOST_LISTED = 12  # tilings of one operator
_STATES = {  # of a patch, and of its undoing
    "written": ("patched", "restored"),
    "to be written": ("would be patched", "would be restored"),
    "unchanged": ("is up to date", "is not patched"),
}


@click.command()
@click.argument("checkout", help="A checkout, a folder of several, or one operator's folder.")
@db_flag
@click.option("--header", help="An exported header, in place of the store's.")
@click.option("--op", "ops", multiple=True, help="Only this operator. Repeatable.")
@click.option("--write", is_flag=True, help="Make the change, in place of printing it.")
@click.option("--undo", is_flag=True, help="The reverse change: back to the author's files.")
@limit_flags
@json_flag
def patch(undo: bool, json: bool, **flags: Any) -> None:
    """Print the diff that makes the operators' host code use the tuned tilings, or with --write make it."""
    outcomes = api.patch(undo=undo, warn=say, **flags)
    emit(outcomes, json, lambda done: _show(done, undo), show_empty=not outcomes)


def _show(outcomes: "list[Patched]", undo: bool) -> None:
    """Standard output has the diff alone."""
    from ..deploy.patch.source import as_bytes

    due = [outcome for outcome in outcomes if outcome.state == "to be written"]
    for change in (*(outcome.source for outcome in due), *(outcome.header for outcome in due)):  # the long part last
        sys.stdout.buffer.write(as_bytes(change.diff()))
    sys.stdout.buffer.flush()
    for outcome in outcomes:
        say(f"{outcome.op}: {outcome.source.path} {_STATES[outcome.state][outcome.restores]}")
        installs = sorted(outcome.installs, key=lambda item: -item.speedup)
        for item in installs[:_MOST_LISTED]:
            gain = f"{item.speedup:.2f}x" if item.tiling else f"{item.speedup:.2f}x on average"
            bits = ", changes bits" if item.changes_bits else ""
            say(f"  {gain}, {item.evidence}{bits}: {item.op} {item.problem} on {item.platform}")
        if rest := installs[_MOST_LISTED:]:
            bits = ", some with other bits" if any(item.changes_bits for item in rest) else ""
            say(f"  {rest[-1].speedup:.2f}x to {rest[0].speedup:.2f}x{bits}: {len(rest):,} more, which --json lists")
        if outcome.proof:
            say(f"  {outcome.proof}")
        if not (outcome.installs or outcome.restores):
            say("  no tiling: it keeps its own, and can log its shapes")
        elif outcome.restores and not undo:
            say("  the store has no gain to install")
    if not outcomes:
        say("no operator is patched")
    elif due:
        say("--write makes this change")
    elif any(outcome.state == "written" for outcome in outcomes):
        say("now rebuild and install the operators, run your accuracy tests, and restart what uses them")
