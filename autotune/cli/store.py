"""`db list`, `db merge`, `db prune` and `db remove`."""

import json as json_module
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, get_args

import rich_click as click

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
from .flags import db_flag, gathered, json_flag, kernel_flag, together
from .output import emit, printable, say, table

if TYPE_CHECKING:
    from ...db.store import Store


def _filter(context: str | None, **others: Any) -> Filter:
    with raised_as(InputError):
        return Filter(context=None if context is None else context_named(context), **others)


_op_flag = click.option("--op", help="Only this operator.")
_platform_flag = click.option("--platform", help="Only this chip.")
_yes_flag = click.option("--yes", is_flag=True, help="Remove them without asking.")
_store_flags = together(db_flag, kernel_flag, json_flag)
_takes_filter = gathered(
    "only",
    _filter,
    op=_op_flag,
    platform=_platform_flag,
    evidence=click.option("--evidence", type=click.Choice(get_args(Evidence)), help="Only records of this kind."),
    state=click.option("--state", type=click.Choice(get_args(State)), help="Only records in this state."),
    context=click.option("--context", help="Only isolated, 'in model' or 'back to back'."),
    not_cann=click.option(
        "--not-cann", metavar="VERSION", help="Only records measured under another or an unknown CANN."
    ),
    rules=click.option("--rules", is_flag=True, help="Only distilled rules."),
)
db = click.RichGroup(name="db", help="List, merge and prune stores, and remove records.")


@db.command("list")
@_takes_filter
@_store_flags
def list_records(only: Filter, db: str | None, json: bool) -> None:
    """List the records and distilled rules, and say which are stale, withdrawn or damaged."""
    with open_reader(db, required=True) as store:
        listed = listing(store, only)
        if json:
            emit(listed, True, _show)
        else:
            _show(list(listed))


@db.command()
@click.argument("sources", nargs=-1, required=True, help="Stores or JSON exports. They are not changed.")
@_store_flags
def merge(sources: Sequence[str], db: str | None, json: bool) -> None:
    """Check other stores' records and add them to this one. Merging twice changes nothing."""
    from ...db.interchange import read_entries
    from ...db.store import Store

    opened = [(str(locate(source)), read_entries(source)) for source in sources]
    with Store(db) as store:
        refused = sum(_merge(store, name, entries, json) for name, entries in opened)
    if refused:
        sys.exit(1)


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


@db.command()
@together(_op_flag, _platform_flag, _yes_flag, _store_flags)
def prune(db: str | None, op: str | None, platform: str | None, yes: bool, json: bool) -> None:
    """List the stale records and rules, and remove them once you agree."""
    from ...db.store import Store

    with Store(db, create=False) as store:
        _remove(store, list(listing(store, Filter(op, platform, state="stale"))), yes, json, "nothing is stale")


@db.command()
@click.argument("files", nargs=-1, help="The problems whose records are to go.")
@_takes_filter
@click.option("--shape", multiple=True, help="With --op, one problem: a shape for each input.")
@click.option("--dtype", help="Of that problem.")
@click.option("--attr", multiple=True, help="NAME=VALUE, of that problem. Repeatable.")
@_yes_flag
@_store_flags
def remove(
    only: Filter,
    files: Sequence[str],
    shape: Sequence[str],
    dtype: str | None,
    attr: Sequence[str],
    db: str | None,
    yes: bool,
    json: bool,
) -> None:
    """Remove the records of some problems, or those that filters pick, once you agree. Withdrawals stay."""
    from ...db.store import Store

    if shape or dtype or attr:
        if files:
            raise InputError("give problems in files, or by --op, --shape, --dtype and --attr, but not both")
        entries = from_flags(only.op, shape, dtype, attr, only.platform, only.context)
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
    elif yes or (sys.stdin.isatty() and not json and click.confirm(f"Remove these {len(listed):,} record(s)?")):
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
        "cores only": policy.cores_only,
    }
    pins = (f"{knob}={value}" for knob, value in policy.pins)
    return ", ".join([f"{policy.min_gain:g}%", policy.verified, *filter(limits.get, limits), *pins])
