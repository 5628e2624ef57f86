"""Find each problem's records, pick one, and check its tiling again."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from ...db.reader import Reader
from ...db.record import Record
from ...kernels.check import harm
from ...tiling.case import Case
from ...tiling.errors import ProblemError, TiletuneError
from ..options import default_verification
from ..records import by_preference, case_of, key_of, policy_note, staleness
from ..results import Failure, result_of
from .outcome import Exported


class Stored(NamedTuple):
    item: Case | Failure
    records: list[Record]  # a Failure has some if their operator or platform is not at hand


class Pick(NamedTuple):
    """A record that has passed the check."""

    case: Case
    record: Record
    outcome: Exported
    improves: bool  # it beats the vendor's tiling, or replaces an unsafe one


def of_items(reader: Reader, items: Sequence[Case | Failure]) -> list[Stored]:
    return [Stored(item, reader.get(key_of(item)) if isinstance(item, Case) else []) for item in items]


def whole_store(reader: Reader) -> list[Stored]:
    """A problem for each key, or several where users' files of one name differ."""
    found: dict[object, Stored] = {}
    for key, records in groupby(reader.records(), lambda record: record.key):
        for record in records:
            item = _resolve(record)
            source = item.error if isinstance(item, Failure) else (item.operator.revision, item.platform.calibration)
            found.setdefault((key, source), Stored(item, [])).records.append(record)
    return list(found.values())


def _resolve(record: Record) -> Case | Failure:
    try:
        case = case_of(record)
    except TiletuneError as error:
        return Failure(record.problem, f"its operator or platform is not at hand: {error}")
    if key_of(case) != record.key:
        return Failure(record.problem, "its operator or platform has changed since it was tuned; tune it again")
    return case


def picks(stored: Iterable[Stored], same_key: bool) -> Iterator[Pick | Failure]:
    for item, records in stored:
        yield item if isinstance(item, Failure) else first_safe(item, verdicts(item, records, same_key), same_key)


def verdicts(case: Case, records: Iterable[Record], same_key: bool) -> Iterator[Pick | str]:
    """Each record that may answer, in order of preference, or what is wrong with it."""
    for record in by_preference(case, records, same_key):
        try:
            yield _checked(case, record, same_key)
        except ProblemError as error:
            yield str(error)


def first_safe(case: Case, candidates: Iterable[Pick | str], same_key: bool) -> Pick | Failure:
    fault = None
    for candidate in candidates:
        if isinstance(candidate, Pick):
            note = fault and f"a preferred record fails the check: {fault}"
            return candidate._replace(outcome=candidate.outcome.noting(note))
        fault = fault or candidate
    if fault:
        return Failure(case.problem.to_json(), f"the stored tiling fails the check: {fault}")
    how, flag = (" under the vendor's key", " --same-key") if same_key else ("", "")
    return Failure(case.problem.to_json(), f"not tuned{how} yet; run `tiletune tune{flag}` on it first")


def _checked(case: Case, record: Record, same_key: bool) -> Pick:
    try:
        result = result_of(case, record)
        low, high = map(float, result.speedup_range)
        speedup = result.speedup
    except ProblemError:
        raise
    except (KeyError, TypeError, ValueError, ZeroDivisionError):
        raise ProblemError("its record lacks the evidence for it") from None
    stale, best = staleness(case, record), result.best
    check = default_verification(case.form) if stale else "addresses"
    if fault := harm(case, best, check):
        raise ProblemError(fault)
    # The check reads the bytes, but the knobs are what the user of such a kernel takes.
    if not case.operator.vendor and case.parse_knobs(record.knobs, record.template) != best:
        raise ProblemError("its knobs do not give its tiling data")
    outcome = Exported(
        problem=case.problem,
        tiling=best,
        evidence=result.evidence,
        speedup=speedup,
        speedup_range=(low, high),
        time_us=result.time_us,
        rule_time_us=result.rule_time_us,
        verified=check if stale else result.verified,
        unconfirmed=result.unconfirmed,
        stale=stale is not None,
        workspace_bytes=case.operator.workspace_bytes(case.form),
    )
    for note in (
        policy_note(case, record, same_key),
        stale and f"stale: its times come from {stale}; tune it again",
        result.rule_harm and f"the vendor's tiling is unsafe: {result.rule_harm}",
        None if case.operator.vendor else "the tiling data is tiletune's own layout: take the knobs",
    ):
        outcome = outcome.noting(note)
    return Pick(case, record, outcome, best != case.rule and (speedup > 1 or result.rule_harm is not None))
