"""Which stored record may answer: the one place that lookups, exports, jobs and listings ask.

A request is an `Options`, of which only the limits count. The simulator loads only for a record that needs a check.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple, TypeVar

from ...db.reader import Held
from ...db.record import Record, StoredRule, Verified
from ...tiling.case import Case
from ...tiling.errors import ProblemError
from ...tiling.operator import Tiling
from ...tiling.problem import Context
from ..evaluate import evaluator
from ..options import DEFAULT_MIN_GAIN, Options, Search, default_verification
from . import policy_of, staleness, stamp_of, tiling_of
from .gate import record_objection
from .origin import is_namesakes

S = TypeVar("S", Record, StoredRule)

USUAL = Options()
_STAND_INS: tuple[Context, ...] = ("in model", "isolated", "back to back")  # for a context that has no record


class Usable(NamedTuple):
    record: Record
    tiling: Tiling
    stale: str | None  # what has changed since it was scored
    verified: Verified


class Refused(NamedTuple):
    record: Record
    why: str
    sound: bool = False  # nothing is wrong with it, but it is not for this request


def request(same_key: bool = False, same_bits: bool = True, max_cores: int | None = None) -> Options:
    if same_key or not same_bits or max_cores is not None:
        return Options(same_key=same_key, same_bits=same_bits, max_cores=max_cores)
    return USUAL


def judged(
    case: Case, held: Held, wanted: Options = USUAL, context: Context | None = None, deploying: bool = False
) -> Iterator[Usable | Refused]:
    """Each record, the preferred one first, held to the gate. `context` is preferred to the case's own.

    A record that is being deployed has its addresses checked again.
    """
    for record in preferred(case, held, wanted, context):
        verdict = judge(case, record, held, recheck=deploying)
        if isinstance(verdict, Usable):
            why = record_objection(case, record, verdict.tiling, wanted, verdict.stale is not None, deploying)
            verdict = Refused(record, why, sound=True) if why else verdict
        yield verdict


def preferred(case: Case, held: Held, wanted: Options, context: Context | None = None) -> list[Record]:
    return ranked(case, _own(case, held.records), wanted, context)


def judge(case: Case, record: Record, held: Held, recheck: bool = False) -> Usable | Refused:
    """`recheck` checks the addresses even of a record that is current and was checked as it entered the store."""
    if failure := held.withdrawal(record):
        return Refused(record, f"was withdrawn after it failed on a device: {failure}")
    if case.operator.author == "source" and record.stamp.revision != case.operator.revision:
        return Refused(record, "is stale: the source has changed since it was tuned; tune it again", sound=True)
    stale, verified = staleness(case, record), record.policy.verified
    try:
        tiling = tiling_of(case, record)
        if stale or record.admission != "checked":
            verified = default_verification(case.form)
            check(case, tiling, verified)
        elif recheck:
            check(case, tiling, "addresses")
    except ProblemError as error:
        return Refused(record, f"fails the check: {error}")
    return Usable(record, tiling, stale, verified)


def check(case: Case, tiling: Tiling, verify: Verified) -> None:
    """Raises `ProblemError` unless the tiling is safe."""
    if fault := evaluator(case).violation(tiling, verify):
        raise ProblemError(fault)
    # The check reads the bytes, but the knobs are what the user of such a kernel takes.
    if case.operator.author != "vendor" and tiling.knobs and not _is_derived(case, tiling):
        raise ProblemError("its knobs do not give its tiling data")


def _is_derived(case: Case, tiling: Tiling) -> bool:
    """Whether the bytes are those that the knobs give. Damage to either parts them."""
    with suppress(ArithmeticError, LookupError, ProblemError, ValueError):
        return case.tiling(tiling.template, dict(tiling.knobs)) == tiling
    return False


def _own(case: Case, records: Iterable[Record]) -> list[Record]:
    """Without the records of a namesake, and without measurements that a later one of the same search overtook."""
    own = [record for record in records if not is_namesakes(case.operator, record)]
    if len(own) < 2:
        return own
    measured = sorted((record for record in own if record.stamp.evidence == "measured"), key=lambda r: r.created)
    newest = {(record.stamp, record.policy.limits): record for record in measured}
    return [*newest.values(), *(record for record in own if record.stamp.evidence != "measured")]


def ranked(case: Case, entries: Iterable[S], wanted: Options = USUAL, context: Context | None = None) -> list[S]:
    """The preferred entry first."""
    entries = list(entries)
    if len(entries) < 2:
        return entries
    asked, baseline = policy_of(wanted, "data"), case.form.baseline
    contexts = (context or case.problem.context, *_STAND_INS)

    def rank(entry: S) -> tuple[object, ...]:
        policy, stamp = entry.policy, entry.stamp
        return (
            policy.is_limited and (policy.max_cores, policy.pins) != (asked.max_cores, asked.pins),
            staleness(case, entry) is not None,
            stamp.baseline != baseline,
            stamp.evidence != "measured",
            [own != other for own, other in zip(policy.limits, asked.limits)],
            contexts.index(stamp.context),
            abs(policy.min_gain - DEFAULT_MIN_GAIN),
            bool(policy.avoided),
            policy.verified != "data",
        )

    return sorted(sorted(entries, key=lambda entry: entry.created, reverse=True), key=rank)


def reusable(case: Case, held: Held, options: Options, measured: bool = False) -> Record | None:
    """The record that spares a search, if there is one. A damaged row beside it calls for a new one."""
    asked = policy_of(options, options.verification(case.form))

    def satisfies(record: Record) -> bool:
        hurried, searches = record.details.get("timed_out", False), record.details.get("searches")
        # A measured record from before searches were noted still holds a device's word.
        whole = any(Search(*each).covers(options.search) for each in searches or ()) or (
            searches is None and record.stamp.evidence == "measured" and not hurried
        )
        # A search among all tilings answers for one among those with the same bits, if its winner is one of them.
        kept_bits = record.details.get("bit_change", "unknown") is None and asked.same_bits
        policy = record.policy._replace(same_bits=True) if kept_bits else record.policy
        thorough = record.policy.verified == "data" or asked.verified == "addresses"
        return (
            (policy.min_gain, policy.limits) == (asked.min_gain, asked.limits)
            and record.stamp == stamp_of(case, "measured" if measured else record.stamp.evidence)
            and (whole or (hurried and options.timeout is not None))
            and (thorough or (hurried and options.verify is None))
        )

    fitting = () if held.damaged else ranked(case, filter(satisfies, _own(case, held.records)), options)
    return next((record for record in fitting if isinstance(judge(case, record, held), Usable)), None)


def notes(case: Case, entry: Record | StoredRule, wanted: Options = USUAL) -> list[str]:
    """Where an entry answers another question than the one that was asked."""
    policy, stamp, found = entry.policy, entry.stamp, []
    flags = [
        policy.same_key != wanted.same_key and ("--same-key" if policy.same_key else "any key"),
        policy.same_bits and not wanted.same_bits and case.operator.can_change_bits and "--same-bits",
        policy.cores_only and not wanted.cores_only and "--cores-only",
        policy.max_cores not in (None, wanted.max_cores) and f"--max-cores {policy.max_cores}",
        *(f"--pin {name}={value}" for name, value in policy.pins if wanted.pins.get(name) != value),
        policy.min_gain != DEFAULT_MIN_GAIN and f"--min-gain {policy.min_gain:g}",
        policy.verified == "addresses" and default_verification(case.form) == "data" and "--verify addresses",
    ]
    if any(flags):
        found.append(f"not the default policy: tuned with {', '.join(flag for flag in flags if flag)}")
    if stamp.context != case.problem.context:
        found.append(f"{stamp.evidence} in the context '{stamp.context}', not '{case.problem.context}'")
    if isinstance(entry, Record) and stamp.evidence == "measured" and not entry.details.get("output_compared"):
        found.append("its output was not compared on the device")
    if stamp.baseline != case.form.baseline:
        then = (
            "a bank record that is not in force here" if stamp.baseline else "the vendor's rule, not the bank's record"
        )
        found.append(f"its baseline was {then}")
    return found
