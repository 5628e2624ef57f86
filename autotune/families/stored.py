"""Rules in the store: their entries, which may answer, and in what order. A lookup and a header both ask here."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from ...db.record import Policy, StoredRule
from ...tiling.case import Case
from ...tiling.errors import ProblemError
from ..options import OTHER_BITS, Options
from ..records import case_of, make_rule, staleness, stored_problem
from ..records.select import notes, ranked
from .family import Family
from .rule import Rule


def entry_of(rule: Rule, policy: Policy) -> StoredRule:
    family = rule.family
    row: dict[str, Any] = stored_problem(family.case) | {"shapes": family.to_json()["shapes"]}
    return make_rule(family.case, policy, family.key, row, rule.to_json() | {"family": row})


def rule_of(stored: StoredRule, like: Case | None = None) -> Rule:
    """Raises `ProblemError` if the entry is damaged. `like` is a case of its operator and chip."""
    try:
        family = Family.parse(stored.family, like or case_of(stored))
    except (LookupError, ValueError) as error:
        raise ProblemError(f"the distilled rule's family cannot be read: {error}") from None
    if family.key != stored.key.kind or stored.body.get("family") != stored.family:
        raise ProblemError("the distilled rule is damaged: it was made for another family")
    return Rule.parse(stored.body, family)


class Offered(NamedTuple):
    stored: StoredRule
    family: Family
    stale: str | None

    def notes(self, case: Case, wanted: Options) -> list[str]:
        stale = [f"stale: its gain comes from {self.stale}; distil it again"] if self.stale else []
        return [*notes(case, self.stored, wanted), *stale]


def family_of(stored: StoredRule, like: Case) -> Family | None:
    """None unless the rule was made for the kernel and the chip of this case, as they are now."""
    made_for = stored.key.op, stored.key.platform, stored.stamp.revision
    if made_for == (like.operator.name, like.platform.digest, like.operator.revision):
        with suppress(LookupError, ValueError, ProblemError):
            return Family.parse(stored.family, like)
    return None


def holding(rules: Iterable[StoredRule], cases: Sequence[Case]) -> list[tuple[StoredRule, Family]]:
    """The rules whose families hold any of these cases."""
    found = []
    for stored in rules:
        family = next(filter(None, (family_of(stored, case) for case in cases)), None)
        if family and any(family.values_of(case) is not None for case in cases):
            found.append((stored, family))
    return found


def in_precedence(rules: Iterable[tuple[StoredRule, Family]], wanted: Options) -> list[Offered]:
    """One rule for each family, preferring one from inside a model. Where families overlap, the smaller goes first."""
    rivals: dict[object, tuple[Family, list[StoredRule]]] = {}
    for stored, family in rules:
        if not objection(stored, family.case, wanted):
            rivals.setdefault((stored.key, stored.stamp.revision), (family, []))[1].append(stored)
    offered = []
    for family, entries in rivals.values():
        best = ranked(family.case, entries, wanted, "in model")[0]
        offered.append(Offered(best, family, staleness(family.case, best)))
    return sorted(offered, key=lambda each: (each.family.count, each.stored.key))


def objection(stored: StoredRule, case: Case, wanted: Options) -> str | None:
    """Why a rule may not go out. It has too many tilings to judge here, so `distil` must have judged them."""
    policy, evidence = stored.policy, stored.body.get("evidence") or {}
    if "forced" not in evidence:
        return "was not checked against the baseline in every context: distil it again"
    if wanted.same_bits and not policy.same_bits and case.operator.can_change_bits:
        return OTHER_BITS
    if wanted.same_key and not policy.same_key:
        return "was distilled without --same-key"
    if wanted.max_cores is not None and (policy.max_cores or math.inf) > wanted.max_cores:
        return f"was distilled without --max-cores {wanted.max_cores}"
    if evidence["forced"] and (policy.max_cores, dict(policy.pins)) != (wanted.max_cores, wanted.pins):
        return "was distilled under --max-cores or --pin, and is slower than the baseline on some shapes"
    return None
