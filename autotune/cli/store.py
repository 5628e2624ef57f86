"""`db list`, `db merge`, `db prune` and `db remove`."""

import json as json_module
import sys
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...db.location import locate
from ...db.reader import open_reader
from ...db.record import Damaged, Entry, Evidence, Policy, Record, StoredRule
from ...tiling.case import Case
from ...tiling.errors import InputError, ProblemError, raised_as
from ...tiling.problem import Problem, context_named
from ..records.listing import Filter, Listed, State, listing, listing_of
from ..wording import microseconds
from ..workload import from_flags, read
from ..workload.items import item_of
from .inputs import Db, Json, Kernels, with_flags
from .output import emit, printable, say, table

if TYPE_CHECKING:
    from ...db.store import Store

app = typer.Typer(help="List, merge and prune stores, and remove records.", no_args_is_help=True)
Op = Annotated[str | None, typer.Option(help="Only this operator.")]
Chip = Annotated[str | None, typer.Option(help="Only this chip.")]
Yes = Annotated[bool, typer.Option("--yes", help="Remove them without asking.")]


def _filter(
    op: Op = None,
    platform: Chip = None,
    evidence: Annotated[Evidence | None, typer.Option(help="Only records of this kind.")] = None,
    state: Annotated[State | None, typer.Option(help="Only records in this state.")] = None,
    context: Annotated[str | None, typer.Option(help="Only isolated, 'in model' or 'back to back'.")] = None,
    not_cann: Annotated[
        str | None, typer.Option(metavar="VERSION", help="Only records measured under another or an unknown CANN.")
    ] = None,
    rules: Annotated[bool, typer.Option("--rules", help="Only distilled rules.")] = False,
) -> Filter:
    with raised_as(InputError):
        named = None if context is None else context_named(context)
    return Filter(op, platform, evidence, state, named, not_cann, rules)


_takes_filter = partial(with_flags, "only", _filter)


@app.command("list")
@_takes_filter
def list_records(only: Filter, db: Db = None, kernel: Kernels = None, json: Json = False) -> None:
    """List the records and distilled rules, and say which are stale, withdrawn or damaged."""
    with open_reader(db, required=True) as store:
        listed = listing(store, only)
        if json:
            emit(listed, True, _show)
        else:
            _show(list(listed))


@app.command()
def merge(
    sources: Annotated[list[str], typer.Argument(help="Stores or JSON exports. They are not changed.")],
    db: Db = None,
    kernel: Kernels = None,
    json: Json = False,
) -> None:
    """Check other stores' records and add them to this one. Merging twice changes nothing."""
    from ...db.interchange import read_entries
    from ...db.store import Store

    opened = [(str(locate(source)), read_entries(source)) for source in sources]
    with Store(db) as store:
        refused = sum(_merge(store, name, entries, json) for name, entries in opened)
    if refused:
        raise typer.Exit(1)


def _merge(store: "Store", name: str, entries: Iterable[Entry | Damaged], json: bool) -> int:
    """Returns how many were refused."""
    from ..records.admit import admitted

    refused: list[tuple[Entry | Damaged, str]] = []
    counts = store.merge(admitted(entries, store, refused, _rule_fault))
    reasons = [f"{_title(entry.problem)}: {why}" for entry, why in refused]
    words = f"{name}: {counts.added:,} added, {counts.improved:,} improved, {counts.kept:,} already as good"
    words += f", {len(reasons):,} refused" if reasons else ""
    line = {"source": name, **counts._asdict(), "refused": len(reasons), "reasons": reasons}
    print(json_module.dumps(line) if json else printable(words))
    for reason in reasons:
        say(f"error: {name}: refused {reason}")
    return len(reasons)


def _rule_fault(rule: StoredRule) -> str | None:
    from ..distil.safety import fault  # loads the simulator

    return fault(rule)


@app.command()
def prune(
    db: Db = None, op: Op = None, platform: Chip = None, yes: Yes = False, kernel: Kernels = None, json: Json = False
) -> None:
    """List the stale records and rules, and remove them once you agree."""
    from ...db.store import Store

    with Store(db, create=False) as store:
        _remove(store, list(listing(store, Filter(op, platform, state="stale"))), yes, json, "nothing is stale")


@app.command()
@_takes_filter
def remove(
    only: Filter,
    files: Annotated[list[str] | None, typer.Argument(help="The problems whose records are to go.")] = None,
    shape: Annotated[list[str] | None, typer.Option(help="With --op, one problem: a shape for each input.")] = None,
    dtype: Annotated[str | None, typer.Option(help="Of that problem.")] = None,
    attr: Annotated[list[str] | None, typer.Option(help="NAME=VALUE, of that problem. Repeatable.")] = None,
    db: Db = None,
    yes: Yes = False,
    kernel: Kernels = None,
    json: Json = False,
) -> None:
    """Remove the records of some problems, or those that filters pick, once you agree. Withdrawals stay."""
    from ...db.store import Store

    if shape or dtype or attr:
        if files:
            raise InputError("give problems in files, or by --op, --shape, --dtype and --attr, but not both")
        entries = from_flags(only.op, shape or [], dtype, attr or [], only.platform, only.context)
    elif files:
        entries = read(files, only.platform, only.context).entries
    elif only == Filter():
        raise InputError("name the problems whose records are to go, or a filter such as --op or --state")
    else:
        entries = None
    cases = []
    for entry in entries or ():
        if not isinstance(item := item_of(entry), Case):
            raise InputError(f"{item.error}; removed nothing")
        cases.append((item, bool(entry.row.get("context"))))
    with Store(db, create=False) as store:
        listed = list(listing(store, only)) if entries is None else listing_of(store, cases, only)
        _remove(store, listed, yes, json, "no record matches")


def _remove(store: "Store", listed: list[Listed], yes: bool, json: bool, if_none: str) -> None:
    emit(listed, json, _show)
    if not listed:
        say(if_none)
    elif yes or (sys.stdin.isatty() and not json and typer.confirm(f"Remove these {len(listed):,} record(s)?")):
        say(f"removed {store.remove(each.entry for each in listed):,} record(s)")
    else:
        say(f"removed nothing; --yes removes these {len(listed):,} record(s)")


def _title(row: dict[str, Any]) -> str:
    try:
        problem = Problem.parse(row)
    except ProblemError:
        return "an unreadable problem"
    return f"{problem.op} {problem.describe()}"


def _show(listed: list[Listed]) -> None:
    table(["Problem", ">µs", ">Speed-up", "Policy", "State"], map(_row, listed))
    rules = sum(isinstance(each.entry, StoredRule) for each in listed)
    print(f"\n{len(listed) - rules:,} record(s)" + (f" and {rules:,} distilled rule(s)" if rules else ""))


def _row(listed: Listed) -> tuple[str, ...]:
    entry, state = listed.entry, ": ".join(filter(None, (listed.state, listed.why)))
    chip = entry.problem.get("platform", "")
    if isinstance(entry, Damaged):
        return f"{_title(entry.problem)}\n{chip}", "", "", "", state
    place, terms = f"{chip}, {entry.stamp.context}", _terms(entry.policy)
    if not isinstance(entry, Record):
        shapes = " ".join(f"[{','.join(map(str, shape))}]" for shape in entry.family.get("shapes", ()))
        return f"{entry.key.op} {shapes} {entry.problem.get('dtype')}\n{place}", "", "distilled", terms, state
    place += f", CANN {entry.details['cann']}" if "cann" in entry.details else ""
    gain = f"{entry.speedup:.2f}x\n{entry.stamp.evidence}"
    if entry.details.get("output_compared") is False:
        gain += ", output not compared"
    return f"{_title(entry.problem)}\n{place}", microseconds(entry.time_us), gain, terms, state


def _terms(policy: Policy) -> str:
    limits = {
        "same key": policy.same_key,
        "any bits": not policy.same_bits,
        f"at most {policy.max_cores} cores": policy.max_cores,
    }
    pins = (f"{knob}={value}" for knob, value in policy.pins)
    return ", ".join([f"{policy.min_gain:g}%", policy.verified, *filter(limits.get, limits), *pins])
