"""`db list`, `db merge`, `db prune` and `db remove`."""

import json as json_module
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...db.location import locate
from ...db.reader import open_reader
from ...db.record import Damaged, Entry, Evidence, Record, StoredRule
from ...tiling.case import Case
from ...tiling.errors import InputError, ProblemError
from ...tiling.problem import Context, Problem, context_named
from ..records.listing import Filter, Listed, State, listing, listing_of
from ..workload import from_flags, read
from ..workload.items import item_of
from .inputs import Db, Json, Kernels, declare_kernels
from .output import emit, microseconds, printable, say, table

if TYPE_CHECKING:
    from ...db.store import Store

app = typer.Typer(help="List, merge and prune stores, and remove records.", no_args_is_help=True)
Op = Annotated[str | None, typer.Option(help="Only this operator.")]
Chip = Annotated[str | None, typer.Option(help="Only this chip.")]
OfEvidence = Annotated[Evidence | None, typer.Option(help="Only records of this kind.")]
InState = Annotated[State | None, typer.Option(help="Only records in this state.")]
InContext = Annotated[str | None, typer.Option(help="Only this context: isolated, 'in model' or 'back to back'.")]
NotCann = Annotated[
    str | None,
    typer.Option(
        metavar="VERSION", help="Only records that were measured under another CANN release, or an unknown one."
    ),
]
Rules = Annotated[bool, typer.Option("--rules", help="Only distilled rules.")]
Yes = Annotated[bool, typer.Option("--yes", help="Remove them without asking.")]


@app.command("list")
def list_records(
    db: Db = None,
    op: Op = None,
    platform: Chip = None,
    evidence: OfEvidence = None,
    state: InState = None,
    context: InContext = None,
    not_cann: NotCann = None,
    rules: Rules = False,
    kernel: Kernels = None,
    json: Json = False,
) -> None:
    """List the records and distilled rules, and say which are stale, withdrawn or damaged."""
    declare_kernels(kernel)
    with open_reader(db) as store:
        listed = listing(store, Filter(op, platform, evidence, state, _context(context), not_cann, rules))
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
    from ..records.admit import admitted

    declare_kernels(kernel)
    opened = [(str(locate(source)), read_entries(source)) for source in sources]
    refusals: list[str] = []
    any_refused = False

    def refuse(entry: Entry | Damaged, why: str) -> None:
        refusals.append(f"{_title(entry.problem)}: {why}")

    with Store(db) as store:
        for name, entries in opened:
            counts = store.merge(admitted(entries, store, refuse, _rule_fault))
            words = f"{name}: {counts.added:,} added, {counts.improved:,} improved, {counts.kept:,} already as good"
            words += f", {len(refusals):,} refused" if refusals else ""
            line = {"source": name, **counts._asdict(), "refused": len(refusals), "reasons": refusals}
            print(json_module.dumps(line) if json else printable(words))
            for refusal in refusals:
                say(f"error: {name}: refused {refusal}")
            any_refused = any_refused or bool(refusals)
            refusals.clear()
    if any_refused:
        raise typer.Exit(1)


def _rule_fault(rule: StoredRule) -> str | None:
    from ..distil.safety import fault  # loads the simulator

    return fault(rule)


@app.command()
def prune(
    db: Db = None, op: Op = None, platform: Chip = None, yes: Yes = False, kernel: Kernels = None, json: Json = False
) -> None:
    """List the stale records and rules, and remove them once you agree."""
    from ...db.store import Store

    declare_kernels(kernel)
    with Store(db, create=False) as store:
        _remove(store, list(listing(store, Filter(op, platform, state="stale"))), yes, json, "nothing is stale")


@app.command()
def remove(
    files: Annotated[list[str] | None, typer.Argument(help="The problems whose records are to go.")] = None,
    db: Db = None,
    op: Annotated[str | None, typer.Option(help="Only this operator; with --shape, one problem of it.")] = None,
    shape: Annotated[list[str] | None, typer.Option(help="One for each input of that problem.")] = None,
    dtype: Annotated[str | None, typer.Option(help="Of that problem.")] = None,
    attr: Annotated[list[str] | None, typer.Option(help="NAME=VALUE, of that problem. Repeatable.")] = None,
    platform: Annotated[str | None, typer.Option(help="Only this chip. Fills in where files name none.")] = None,
    evidence: OfEvidence = None,
    state: InState = None,
    context: InContext = None,
    not_cann: NotCann = None,
    rules: Rules = False,
    yes: Yes = False,
    kernel: Kernels = None,
    json: Json = False,
) -> None:
    """Remove the records of some problems, or those that filters pick, once you agree. Withdrawals stay."""
    from ...db.store import Store

    declare_kernels(kernel)
    only, by_flags = Filter(op, platform, evidence, state, _context(context), not_cann, rules), shape or dtype or attr
    if files and by_flags:
        raise InputError("give problems in files, or by --op, --shape, --dtype and --attr, but not both")
    if not (files or by_flags) and only == Filter():
        raise InputError("name the problems whose records are to go, or a filter such as --op or --state")
    cases = []
    if files or by_flags:
        given = (
            read(files, platform, context).entries
            if files
            else from_flags(op, shape or [], dtype, attr or [], platform, context)
        )
        for entry in given:
            if not isinstance(item := item_of(entry), Case):
                raise InputError(f"{item.error}; removed nothing")
            cases.append((item, bool(entry.row.get("context"))))
    with Store(db, create=False) as store:
        listed = listing_of(store, cases, only) if files or by_flags else list(listing(store, only))
        _remove(store, listed, yes, json, "no record matches")


def _remove(store: "Store", listed: list[Listed], yes: bool, json: bool, if_none: str) -> None:
    emit(listed, json, _show)
    if not listed:
        say(if_none)
    elif yes or (sys.stdin.isatty() and not json and typer.confirm(f"Remove these {len(listed):,} record(s)?")):
        say(f"removed {store.remove(each.entry for each in listed):,} record(s)")
    else:
        say(f"removed nothing; --yes removes these {len(listed):,} record(s)")


def _context(given: str | None) -> Context | None:
    try:
        return None if given is None else context_named(given)
    except ProblemError as error:
        raise InputError(str(error)) from None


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
    policy, place = entry.policy, f"{chip}, {entry.stamp.context}"
    terms: list[object] = [
        f"{policy.min_gain:g}%",
        policy.verified,
        policy.same_key and "same key",
        not policy.same_bits and "any bits",
    ]
    terms += [policy.max_cores and f"at most {policy.max_cores} cores", *(f"{k}={value}" for k, value in policy.pins)]
    terms_text = ", ".join(map(str, filter(None, terms)))
    if not isinstance(entry, Record):
        shapes = " ".join(f"[{','.join(map(str, shape))}]" for shape in entry.family.get("shapes", ()))
        return f"{entry.key.op} {shapes} {entry.problem.get('dtype')}\n{place}", "", "distilled", terms_text, state
    place += f", CANN {entry.details['cann']}" if "cann" in entry.details else ""
    gain = f"{entry.speedup:.2f}x\n{entry.stamp.evidence}"
    return f"{_title(entry.problem)}\n{place}", microseconds(entry.time_us), gain, terms_text, state
