"""Between rules and the store's entries for them."""

from typing import Any

from ...db.record import Policy, StoredRule
from ...tiling.case import Case
from ...tiling.errors import ProblemError
from ..records import case_of, make_rule, stored_problem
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
