"""Between cases and stored records: keys, staleness, and which record answers a request. Loads no simulator."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

from ...db.record import Evidence, Key, Policy, Record, Stamp
from ...kernels.version import SIMULATOR
from ...tiling.case import Case, resolve
from ...tiling.errors import ProblemError
from ...tiling.operator import Tiling
from ...tiling.problem import Problem
from ..options import DEFAULT_MIN_GAIN, Options, default_verification


class Hint(NamedTuple):
    """The knobs that won on a nearby shape."""

    sizes: tuple[int, ...]
    template: str
    knobs: Mapping[str, int]
    extents: Mapping[str, int]  # what each knob cut into pieces there


def rule_hint(case: Case) -> Hint:
    """The vendor's knobs, as a place to start from."""
    return Hint(case.form.sizes, case.rule.template, case.rule.knobs, {})


def key_of(case: Case) -> Key:
    return Key(case.operator.name, case.form.kind, case.form.sizes, case.platform.digest)


def stamp_of(case: Case, evidence: Evidence = "simulated") -> Stamp:
    if evidence == "measured":
        return Stamp(evidence, case.operator.revision, "", "")
    return Stamp(evidence, case.operator.revision, SIMULATOR, case.calibration)


def staleness(case: Case, record: Record) -> str | None:
    """What has changed since the record was scored, or None if it is current."""
    now = stamp_of(case, record.stamp.evidence)
    if record.stamp == now:
        return None
    parts = zip(("template revision", "simulator version", "calibration"), record.stamp[1:], now[1:])
    return "another " + " and ".join(name for name, old, new in parts if old != new)


def make_record(
    case: Case, policy: Policy, evidence: Evidence, best: Tiling, times_us: tuple[float, float], details: dict[str, Any]
) -> Record:
    """`times_us` are the winner's and the rule's."""
    problem = replace(case.problem, name=None, calls=None, profile_us=None, notes=())
    return Record(
        key_of(case),
        policy,
        stamp_of(case, evidence),
        *times_us,
        best.key,
        best.block_dim,
        case.storable(best),
        best.template,
        dict(best.knobs),
        problem.to_json(),
        details,
        datetime.now(UTC).isoformat(timespec="seconds"),
    )


def tiling_of(case: Case, record: Record) -> Tiling:
    return case.restore(record.template, record.tiling_key, record.block_dim, record.data, record.knobs)


def case_of(record: Record) -> Case:
    """Raises if the record's operator or platform file is no longer at hand."""
    return resolve(Problem.parse(record.problem))


def reusable(case: Case, records: Iterable[Record], options: Options, measured: bool = False) -> Record | None:
    """The current record that satisfies a request to tune, if there is one. Measured ones outrank simulated ones."""

    def satisfies(record: Record) -> bool:
        hurried = record.details.get("timed_out", False)
        thorough = record.policy.verified == "data" or options.verification(case.form) == "addresses"
        return (
            record.policy[:2] == (options.same_key, options.min_gain)
            and not staleness(case, record)
            and (record.stamp.evidence == "measured" or not measured)
            and (not hurried or options.timeout is not None)
            and (thorough or (hurried and options.verify is None))
        )

    return next(iter(by_preference(case, filter(satisfies, records), options.same_key)), None)


def by_preference(case: Case, records: Iterable[Record], same_key: bool) -> list[Record]:
    """Current before stale, measured before simulated, and then the default policy's first."""
    usable = list(records)
    if same_key:
        usable = [record for record in usable if record.policy.same_key or record.tiling_key == case.rule.key]
    if len(usable) > 1:
        usable.sort(key=lambda record: record.created, reverse=True)
        usable.sort(
            key=lambda record: (
                staleness(case, record) is not None,
                record.stamp.evidence != "measured",
                record.policy.same_key != same_key,
                abs(record.policy.min_gain - DEFAULT_MIN_GAIN),
                record.policy.verified != "data",
            )
        )
    return usable


def policy_note(case: Case, record: Record, same_key: bool) -> str | None:
    """Say so when a record comes from a search with other flags than the default ones."""
    policy, flags = record.policy, []
    if policy.same_key != same_key:
        flags.append("--same-key" if policy.same_key else "any key")
    if policy.min_gain != DEFAULT_MIN_GAIN:
        flags.append(f"--min-gain {policy.min_gain:g}")
    if policy.verified == "addresses" and default_verification(case.form) == "data":
        flags.append("--verify addresses")
    return f"not the default policy: tuned with {', '.join(flags)}" if flags else None


def hints(case: Case, neighbours: Iterable[Record]) -> list[Hint]:
    """One for each stored shape, nearest first."""
    found: dict[tuple[int, ...], Hint] = {}
    for record in neighbours:
        if record.key.sizes not in found and record.stamp.revision == case.operator.revision:
            try:
                form = case.operator.canonical(Problem.parse(record.problem))
                layouts = case.template(record.template).layouts(form, case.platform)
            except ProblemError:
                continue
            own = (layout for layout in layouts if layout.fixed.items() <= record.knobs.items())
            extents = {knob.name: knob.extent for layout in own for knob in layout.knobs if knob.extent}
            found[record.key.sizes] = Hint(record.key.sizes, record.template, record.knobs, extents)
    return list(found.values())
