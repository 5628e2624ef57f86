"""`db list`, `db merge` and `db prune`."""

import json as json_module
import sys
from typing import Annotated

import typer

from ...db.location import locate
from ...db.reader import open_reader
from ...db.record import Evidence
from ...tiling.problem import Problem
from ..records.listing import Listed, State, listing
from .inputs import Db, Json, Kernels, declare_kernels
from .output import emit, microseconds, printable, say, table

app = typer.Typer(help="List, merge and prune stores.", no_args_is_help=True)
Op = Annotated[str | None, typer.Option(help="Only this operator.")]
Chip = Annotated[str | None, typer.Option(help="Only this chip.")]


def _show(listed: list[Listed]) -> None:
    def row(entry: Listed) -> tuple[str, ...]:
        record, problem = entry.record, Problem.parse(entry.record.problem)
        policy = f"{record.policy.min_gain:g}%, {record.policy.verified}" + ", same key" * record.policy.same_key
        gain = f"{record.rule_time_us / record.time_us:.2f}x {record.stamp.evidence}"
        state = ": ".join(filter(None, (entry.state, entry.why)))
        return f"{problem.op} {problem.describe()}", problem.platform, microseconds(record.time_us), gain, policy, state

    table(["Problem", "Chip", ">µs", ">Speed-up", "Policy", "State"], map(row, listed))
    print(f"\n{len(listed):,} record(s)")


@app.command("list")
def list_records(
    db: Db = None,
    op: Op = None,
    platform: Chip = None,
    evidence: Annotated[Evidence | None, typer.Option(help="Only records of this kind.")] = None,
    state: Annotated[State | None, typer.Option(help="Only records in this state.")] = None,
    kernel: Kernels = None,
    json: Json = False,
) -> None:
    """List the records, and say which are stale."""
    declare_kernels(kernel)
    with open_reader(db) as store:
        listed = (entry for entry in listing(store, op, platform, evidence) if state in (None, entry.state))
        if json:
            emit(listed, True, _show)
        else:
            _show(list(listed))


@app.command()
def merge(
    sources: Annotated[list[str], typer.Argument(help="Stores or JSON exports. They are not changed.")],
    db: Db = None,
    json: Json = False,
) -> None:
    """Add other stores' records to this one. The better record wins; merging twice changes nothing."""
    from ...db.interchange import read_records
    from ...db.store import Store

    opened = [(str(locate(source)), read_records(source)) for source in sources]
    with Store(db) as store:
        for name, records in opened:
            counts = store.merge(records)
            words = f"{name}: {counts.added:,} added, {counts.improved:,} improved, {counts.kept:,} already as good"
            print(json_module.dumps({"source": name, **counts._asdict()}) if json else printable(words))


@app.command()
def prune(
    db: Db = None,
    op: Op = None,
    platform: Chip = None,
    yes: Annotated[bool, typer.Option("--yes", help="Remove them without asking.")] = False,
    kernel: Kernels = None,
    json: Json = False,
) -> None:
    """List the stale records, and remove them once you agree."""
    from ...db.store import Store

    declare_kernels(kernel)
    with Store(db, create=False) as store:
        stale = [entry for entry in listing(store, op, platform, None) if entry.state == "stale"]
        emit(stale, json, _show)
        if not stale:
            say("nothing is stale")
        elif yes or (sys.stdin.isatty() and not json and typer.confirm(f"Remove these {len(stale):,} record(s)?")):
            say(f"removed {store.remove(entry.record for entry in stale):,} record(s)")
        else:
            say(f"removed nothing; --yes removes these {len(stale):,} record(s)")
