"""Find each problem's records, pick one, and check its tiling again."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

from ...db.reader import Held, Reader
from ...db.record import Damaged, Details, Entry, Record
from ...db.rows import RECORDS, RULES, RUNS
from ...tiling.case import Case
from ...tiling.errors import ProblemError, TiletuneError
from ...tiling.operator import Operator, Tiling
from ...tiling.problem import Context, Problem
from ...tiling.struct import Struct
from ..evaluate import evaluator
from ..families.stored import holding
from ..options import Options
from ..records import answers, case_of, key_of, make_record, options_of, policy_of
from ..records.gate import record_bit_change
from ..records.select import USUAL, Refused, Usable, judged, notes
from ..results import Failure, backing_of
from .outcome import Exported


class Stored(NamedTuple):
    item: Case | Failure
    held: Held  # a Failure has records if their operator or platform is not at hand
    context: Context | None = None  # the one to prefer, if not the case's own


class Pick(NamedTuple):
    """A record that has passed the check."""

    case: Case
    record: Record
    outcome: Exported
    improves: bool  # it beats the vendor's tiling, or replaces one that is unsafe or breaks the user's limits
    held_back: bool = False  # the vendor's tiling stands in for a record that the gate has refused

    def left_out(self, why: str | None) -> Exported:
        return replace(self.outcome, included=False).noting(why)


def of_items(reader: Reader, items: Sequence[Case | Failure], for_host: bool = False) -> list[Stored]:
    """`for_host` is for headers and banks. They run in a model, so that is the context of a problem that names none."""
    return [
        Stored(item, reader.held(key_of(item)), "in model" if for_host and item.problem.context == "isolated" else None)
        if isinstance(item, Case)
        else Stored(item, Held())
        for item in items
    ]


def whole_store(
    reader: Reader,
    for_host: bool = False,
    op: str | None = None,
    source: Operator[Any] | None = None,
    ports_only: bool = False,
) -> list[Stored]:
    """A problem for each key and context, or several where users' files of one name differ.

    With `for_host` the contexts of a problem count as one, and a record from inside a model is preferred.
    `source` gives only the records of that very code, and `ports_only` none that was tuned from source.
    """

    def is_wanted(entry: Entry | Damaged) -> bool:
        if not isinstance(entry, Record):
            return True
        return entry.stamp.revision == source.revision if source else not (ports_only and "source" in entry.files)

    found: dict[object, Stored] = {}
    scanned = filter(is_wanted, reader.scan(RECORDS, source.name if source else op))
    for key, entries in groupby(scanned, lambda each: each.key if isinstance(each, Record) else None):
        held = reader.held(key) if key else Held()
        for entry in entries:
            if isinstance(entry, Damaged):
                found[entry.place] = Stored(Failure(entry.problem, f"its record is damaged: {entry.why}"), Held())
                continue
            assert isinstance(entry, Record)
            item = _resolve(entry, source)
            if isinstance(item, Failure):
                _, unchecked, _ = found.get((key, item.error), Stored(item, Held()))
                found[key, item.error] = Stored(item, held._replace(records=[*unchecked.records, entry]))
            else:
                context = None if for_host else item.problem.context
                origin = key_of(item), item.operator.revision, item.platform.calibration, item.form.baseline, context
                if origin not in found or item.problem.context == "in model":
                    own = held if key == key_of(item) else reader.held(key_of(item))
                    found[origin] = Stored(item, own, "in model" if for_host else None)
    return list(found.values())


def _resolve(record: Record, source: Operator[Any] | None) -> Case | Failure:
    try:
        case = case_of(record, source=source)
    except TiletuneError as error:
        return Failure(record.problem, f"its operator or platform is not at hand: {error}")
    if not answers(case, record):
        return Failure(record.problem, "its operator or platform has changed since it was tuned; tune it again")
    return case


def picks(stored: Iterable[Stored], wanted: Options) -> Iterator[Pick | Failure]:
    for item, held, context in stored:
        if isinstance(item, Failure):
            yield item
        else:
            yield first_safe(item, held, judged(item, held, wanted, context, deploying=True), wanted)


def first_safe(case: Case, held: Held, verdicts: Iterable[Usable | Refused], wanted: Options) -> Pick | Failure:
    refused: list[Refused] = []
    for verdict in verdicts:
        if isinstance(verdict, Usable):
            return _pick(case, verdict, wanted, f"a preferred record {refused[0].why}" if refused else None)
        refused.append(verdict)
    is_sound = refused and (refused[0].sound or held.withdrawal(refused[0].record))
    if is_sound and not evaluator(case).violation(case.rule):
        return _vendor_pick(case, refused[0])
    if refused:
        error = f"the stored tiling {refused[0].why}"
    elif held.damaged:
        error = f"its record is damaged ({held.damaged[0].why}); run `tiletune tune` on it again"
    else:
        error = "not tuned yet; run `tiletune tune` on it first"
    problem = case.problem
    return Failure(problem.to_json(), f"{problem.op} {problem.describe()} on {problem.platform}: {error}")


def _vendor_pick(case: Case, refused: Refused) -> Pick:
    """As if the vendor's tiling had won."""
    details: Details = {"rule_harm": None, "speedup_range": [1, 1], "bound_us": 0, "reason": "", "unconfirmed": []}
    times_us = refused.record.rule_time_us, refused.record.rule_time_us
    record = make_record(case, policy_of(USUAL, "data"), "simulated", case.rule, times_us, details)
    usable = Usable(replace(record, stamp=refused.record.stamp), case.rule, None, "addresses")
    return _pick(case, usable, USUAL, f"the tuned tiling {refused.why}")._replace(held_back=refused.sound)


def _pick(case: Case, usable: Usable, wanted: Options, remark: str | None) -> Pick:
    record, best, stale, verified = usable
    violation, has_own_layout = record.details["rule_harm"], case.operator.author not in ("vendor", "source")
    outcome = replace(
        _exported(record, case.problem, best, record_bit_change(case, record, best)),
        verified=verified,
        stale=stale is not None,
        workspace_bytes=case.operator.deployment.workspace_bytes(case.form, best),
    )
    for note in (
        *notes(case, record, wanted),
        stale and f"stale: its times come from {stale}; tune it again",
        violation and f"{case.baseline_name} is unsafe: {violation}",
        outcome.bit_change and f"changes bits: {outcome.bit_change}",
        "the tiling data is tiletune's own layout: take the knobs" if has_own_layout else None,
        remark,
    ):
        outcome = outcome.noting(note)
    rule_may_stay = not violation and options_of(record.policy).admits(case, case.rule)
    return Pick(case, record, outcome, best != case.rule and (record.speedup > 1 or not rule_may_stay))


def unchecked(record: Record, note: str, included: bool = True) -> Exported | Failure:
    """What a record says of itself, without its operator."""
    try:
        problem = Problem.parse(record.problem)
    except ProblemError:
        return Failure(record.problem, note)
    opaque = Struct(f"int8 unparsed[{len(record.data)}]")
    tiling = Tiling(record.tiling_key, record.block_dim, record.data, record.template, record.knobs, opaque)
    return replace(_exported(record, problem, tiling, record.details.get("bit_change")), included=included, note=note)


def _exported(record: Record, problem: Problem, tiling: Tiling, bit_change: str | None) -> Exported:
    low, high = record.details["speedup_range"]
    return Exported(
        problem=problem,
        tiling=tiling,
        timed_in=record.stamp.context,
        speedup_range=(float(low), float(high)),
        time_us=record.time_us,
        rule_time_us=record.rule_time_us,
        **vars(backing_of(record, bit_change)),
    )


def left_to_patch(reader: Reader, note: str) -> list[Exported | Failure]:
    """An outcome for each problem that was tuned from source, for which nothing is compiled."""
    records = (each for each in reader.scan(RECORDS) if isinstance(each, Record) and "source" in each.files)
    return [unchecked(record, note, included=False) for record in {each.key: each for each in records}.values()]


def companions(reader: Reader, items: Sequence[Case | Failure] | None) -> list[Entry]:
    """What a copy of these problems' records needs beside them: their device runs, and their families' rules."""
    if items is None:
        return [entry for table in (RUNS, RULES) for entry in reader.scan(table) if not isinstance(entry, Damaged)]
    cases = [item for item in items if isinstance(item, Case)]
    runs = [run for key in dict.fromkeys(map(key_of, cases)) for run in reader.runs(key)]
    return [*runs, *(rule for rule, _ in holding(reader.rules(), cases))]
