"""Between cases and stored entries: keys, policies, stamps and staleness. Loads no simulator.

`gate` says whether a tiling may go out, and `select` which record answers. `origin` finds a record's case, `admit`
checks what comes from another store, `measured` stores what a device found, and `listing` states each one's condition.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from ...db.record import Details, Evidence, Key, Policy, Record, Stamp, StoredRule, Verified, tiling_digest
from ...kernels.sim.version import SIMULATOR
from ...tiling.case import Case
from ...tiling.digest import digest
from ...tiling.errors import ProblemError
from ...tiling.operator import Tiling
from ...tiling.problem import Problem
from ..evaluate import bit_change
from ..options import Options
from .origin import case_of as case_of
from .origin import files_of, is_namesakes

if TYPE_CHECKING:
    from ...tiling.source.case import SourceCase

_STAMP_PARTS = {"revision": "template revision", "simulator": "simulator version", "calibration": "calibration"}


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


def policy_of(options: Options, verified: Verified) -> Policy:
    avoided = digest(sorted(options.withdrawn)) if options.withdrawn else ""
    limits = options.same_bits, options.max_cores, tuple(options.pins.items()), avoided, options.cores_only
    return Policy(options.same_key, float(options.min_gain), verified, *limits)


def options_of(policy: Policy) -> Options:
    """The request that a record of this policy answers."""
    alike = {name: value for name, value in policy._asdict().items() if name not in ("verified", "pins", "avoided")}
    return Options(verify=policy.verified, pins=dict(policy.pins), **alike)


def stamp_of(case: Case, evidence: Evidence = "simulated") -> Stamp:
    scorer = ("", "") if evidence == "measured" else (_simulator_of(case), case.calibration)
    return Stamp(evidence, case.operator.revision, *scorer, case.problem.context, case.form.baseline)


def _simulator_of(case: Case) -> str:
    if case.operator.author != "source":
        return SIMULATOR
    from ...kernels.source.version import model_version

    return f"{SIMULATOR}+{model_version(cast('SourceCase', case).operator.folder)}"


def staleness(case: Case, entry: Record | StoredRule) -> str | None:
    """What has changed since the entry was scored, or None if it is current."""
    then = entry.stamp
    now = stamp_of(case.in_context(then.context), then.evidence)
    if then == now:
        return None
    changed = [words for part, words in _STAMP_PARTS.items() if getattr(then, part) != getattr(now, part)]
    return f"another {' and '.join(changed)}" if changed else None


def make_record(
    case: Case, policy: Policy, evidence: Evidence, best: Tiling, times_us: tuple[float, float], details: Details
) -> Record:
    """`times_us` are the winner's and the rule's."""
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
        stored_problem(case),
        cast(Details, {**details, "bit_change": bit_change(case, best)}),
        datetime.now(UTC).isoformat(),
        files_of(case),
    )


def make_rule(case: Case, policy: Policy, name: str, family: dict[str, Any], body: dict[str, Any]) -> StoredRule:
    """`case` is any member of the family, `name` identifies the family, and `family` is its line in a workload."""
    key, now = key_of(case)._replace(kind=name, sizes=()), datetime.now(UTC).isoformat()
    return StoredRule(key, policy, stamp_of(case), stored_problem(case), family, body, now, files_of(case))


def stored_problem(case: Case) -> dict[str, Any]:
    """The problem without what only one workload says about it."""
    op = case.operator.name if case.operator.author == "source" else case.problem.op  # it follows content, not paths
    return replace(case.problem, op=op, name=None, calls=None, profile_us=None, notes=()).to_json()


def answers(case: Case, record: Record) -> bool:
    """Whether a record is one of this case's."""
    return record.key == key_of(case) and not is_namesakes(case.operator, record)


def digest_of(case: Case, tiling: Tiling) -> str:
    return tiling_digest(tiling.key, tiling.block_dim, case.storable(tiling))


def tiling_of(case: Case, record: Record) -> Tiling:
    return case.restore(record.template, record.tiling_key, record.block_dim, record.data, record.knobs)


def hints(case: Case, neighbours: Iterable[Record]) -> list[Hint]:
    """One for each stored shape, nearest first. A shape gives a free winner of the case's context if it has one."""
    by_shape: dict[tuple[int, ...], list[Record]] = {}
    for record in neighbours:
        if record.stamp.revision == case.operator.revision:
            by_shape.setdefault(record.key.sizes, []).append(record)
    found = []
    for sizes, records in by_shape.items():
        record = min(records, key=lambda each: (each.policy.is_limited, each.stamp.context != case.problem.context))
        try:
            form = case.operator.canonical(Problem.parse(record.problem))
            layouts = case.template(record.template).layouts(form, case.platform)
        except ProblemError:
            continue
        own = (layout for layout in layouts if layout.fixed.items() <= record.knobs.items())
        extents = {knob.name: knob.extent for layout in own for knob in layout.knobs if knob.extent}
        found.append(Hint(sizes, record.template, record.knobs, extents))
    return found
