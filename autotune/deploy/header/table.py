"""Decide which records go into the C++ table, and say why the others do not.

A host function knows less than the store: not the chip's name, and not every attribute. Records that it cannot tell
apart share a slot, and a slot holds one tiling.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ....tiling.case import Case
from ....tiling.errors import InputError, ProblemError
from ....tiling.registry import operators
from ...evaluate import evaluator
from ...results import Failure
from ..outcome import Exported
from ..selection import Pick
from .operators import why_unpatchable

GENERAL = "general"  # as the value of a variant: the problem without that attribute


class Slot(NamedTuple):
    problem: str  # operator|kind|sizes, as `Lookup` in header.h spells it
    cores: int
    ub_bytes: int


def check_variants(variants: Mapping[str, str]) -> None:
    known = [name for operator in operators() for name in operator.deployment.unseen_attrs] if variants else []
    for name, value in variants.items():
        if name not in known:
            raise InputError(f"--variant takes {', '.join(known)}, not {name!r}")
        try:
            if value != GENERAL:
                float(value)
        except (TypeError, ValueError):
            raise InputError(f"--variant {name} must be a number or {GENERAL}, not {value!r}") from None


def variant(case: Case, values: Mapping[str, str]) -> Case:
    """The same call with its unseen attributes set to `values`. It is general where the operator refuses those."""
    unseen = case.operator.deployment.unseen_attrs
    if not unseen:
        return case
    attrs = {name: value for name, value in case.problem.attrs.items() if name not in unseen}
    given = {name: float(values[name]) for name in unseen if values.get(name, GENERAL) != GENERAL}
    problem = replace(case.problem, attrs=attrs | given)
    try:
        return replace(case, problem=problem, form=case.operator.canonical(problem))
    except ProblemError:
        if not given:
            raise
        return variant(case, {})


def arrange(
    picks: Sequence[Pick | Failure], variants: Mapping[str, str]
) -> tuple[dict[Slot, Pick], list[Exported | Failure]]:
    """The holder of each slot in sorted order, whether or not it improves on the vendor, and each pick's outcome."""
    picks = [pick if isinstance(pick, Failure) else _safe_for_any_call(pick) for pick in picks]
    rivals: dict[Slot, list[Pick]] = {}
    for pick in picks:
        if (
            isinstance(pick, Pick)
            and pick.case.operator.deployment.route == "header"
            and standing(pick.case, variants) is not None
        ):
            rivals.setdefault(_slot(pick.case), []).append(pick)
    for group in rivals.values():
        group.sort(key=lambda pick: _precedence(pick, variants))
    table = {
        slot: group[0]._replace(outcome=_judge(group[0], group, variants)) for slot, group in sorted(rivals.items())
    }
    return table, [
        pick if isinstance(pick, Failure) else _judge(pick, rivals.get(_slot(pick.case), []), variants)
        for pick in picks
    ]


def _slot(case: Case) -> Slot:
    problem = f"{case.operator.name}|{variant(case, {}).form.kind}|{'x'.join(map(str, case.form.sizes))}"
    return Slot(problem, case.platform.vector_cores, case.platform.ub_bytes)


def _safe_for_any_call(pick: Pick) -> Pick | Failure:
    """An entry also serves calls whose unseen attributes differ, so it must hold on the general path too."""
    general = variant(pick.case, {})
    if general.form != pick.case.form and (fault := evaluator(general).violation(pick.outcome.tiling)):
        return Failure(pick.case.problem.to_json(), f"the stored tiling fails the check on the general path: {fault}")
    return pick


def standing(case: Case, variants: Mapping[str, str]) -> int | None:
    """0 for the variant that was asked for, 1 for the general one in its stead, and None for any other."""
    wanted = [variant(case, values).form for values in (variants, {})]
    return wanted.index(case.form) if case.form in wanted else None


def _precedence(pick: Pick, variants: Mapping[str, str]) -> tuple[object, ...]:
    """Among equal evidence the smallest gain leads, so a chip on which the vendor's tiling won is never slowed."""
    outcome, case = pick.outcome, pick.case
    trust = standing(case, variants), outcome.stale, outcome.evidence != "measured"
    return *trust, outcome.speedup, case.platform.name, _launch(pick), case.problem.describe(), str(case.problem.name)


def _launch(pick: Pick) -> tuple[int, int, bytes]:
    return pick.record.tiling_key, pick.record.block_dim, pick.record.data


def _judge(pick: Pick, rivals: Sequence[Pick], variants: Mapping[str, str]) -> Exported:
    """`rivals` are the candidates for the pick's slot, its holder first."""
    case, rank = pick.case, standing(pick.case, variants)
    unseen = case.operator.deployment.unseen_attrs
    hidden = f"the host cannot see {' or '.join(unseen)}"
    own = " ".join(f"--variant {name}={case.problem.attrs.get(name)}" for name in unseen)
    asked = " ".join(f"--variant {name}={variants[name]}" for name in unseen if name in variants)

    def left_out(why: str) -> Exported:
        return replace(pick.outcome, included=False).noting(why)

    if case.operator.deployment.route == "bank":
        return left_out(why_unpatchable(case.operator))
    kept = "the vendor's tiling won, so it needs no entry"
    if rank is None:
        advice = f"pass {own} to export this record, or tune and export the shape without {' or '.join(unseen)}"
        return left_out(f"{hidden}, and this record is for one value; {advice}" if pick.improves else kept)
    holder = rivals[0]
    if _launch(holder) != _launch(pick):
        if rank != standing(holder.case, variants):
            return left_out(f"{hidden}, and {asked} chose another record for this shape; drop it to export this one")
        held = "holds the tiling of" if holder.improves else "keeps the vendor's tiling, which won on"
        return left_out(f"{_lookalike(pick, holder)}, and the table {held} that one; export a header for each")
    if not pick.improves:
        return left_out(kept)
    outcome = pick.outcome
    if rank:
        outcome = outcome.noting(f"no exported record of this shape fits {asked}, so the general one stands in")
    elif variant(case, {}).form != case.form:
        outcome = outcome.noting(f"{hidden}, so every call of this shape gets the tiling tuned for {asked}")
    losers = (rival for rival in rivals if _launch(rival) != _launch(pick))
    for clash in sorted({_lookalike(pick, rival) for rival in losers if standing(rival.case, variants) == rank}):
        outcome = outcome.noting(f"{clash}, which has another winner and gets this one")
    return outcome


def _lookalike(pick: Pick, other: Pick) -> str:
    ours, theirs = pick.case, other.case
    if ours.platform.name != theirs.platform.name:
        return f"by core count and UB size the host cannot tell {ours.platform.name} from {theirs.platform.name}"
    return f"the host cannot tell this from {theirs.problem.op} on {theirs.problem.platform}"
