"""Decide which records go into the C++ table, and say why the others do not.

A host function knows less than the store: not the chip's name, and not every attribute. Problems that it cannot tell
apart share a slot. A slot holds one tiling, which must pass the gate for all of them.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ....tiling.case import Case
from ....tiling.errors import InputError
from ....tiling.operator import Tiling
from ....tiling.registry import operators
from ...evaluate import evaluator
from ...options import Options
from ...records import tiling_of
from ...records.alike import GENERAL, lookalikes, possible_calls, variant
from ...results import Failure
from ..outcome import Exported
from ..selection import Pick
from ..sharing import DeviceVerdict, described, objection
from .operators import why_unpatchable


class Slot(NamedTuple):
    problem: str  # operator|kind|sizes, as `Lookup` in header.h spells it
    cores: int
    ub_bytes: int


def slot_of(case: Case) -> Slot:
    problem = f"{case.operator.name}|{variant(case, {}).form.kind}|{'x'.join(map(str, case.form.sizes))}"
    return Slot(problem, case.platform.vector_cores, case.platform.ub_bytes)


def arrange(
    picks: Sequence[Pick | Failure],
    verdicts: Mapping[Slot, Sequence[DeviceVerdict]],
    wanted: Options,
    variants: Mapping[str, str],
    from_source: bool = False,
) -> tuple[dict[Slot, Pick], list[Exported | Failure]]:
    """The holder of each slot, and each pick's outcome. A holder that does not improve keeps the vendor's tiling.

    A table is either for the ports, or for an operator from source.
    """

    def belongs(pick: Pick) -> bool:
        operator = pick.case.operator
        return operator.deployment.route == "header" and (operator.author == "source") == from_source

    rivals: dict[Slot, list[Pick]] = defaultdict(list)
    for pick in picks:
        if isinstance(pick, Pick) and belongs(pick) and not pick.held_back:
            rivals[slot_of(pick.case)].append(pick)
    table: dict[Slot, Pick] = {}
    objections: dict[int, str] = {}
    for slot, group in rivals.items():
        for pick in sorted(group, key=lambda pick: _precedence(pick, variants)):
            if pick.improves and (why := _objection(pick, group, verdicts.get(slot, ()), wanted, variants)):
                objections[id(pick)] = why
            elif pick.improves or variant(pick.case, variants).form == pick.case.form:
                table[slot] = pick
                break

    def outcome(pick: Pick) -> Exported:
        if not belongs(pick):
            return pick.left_out(why_unpatchable(pick.case.operator))
        if not pick.improves:
            return pick.left_out(None if pick.held_back else f"{pick.case.baseline_name} won, so it needs no entry")
        holder = table.get(slot_of(pick.case), pick)
        if id(pick) in objections:
            return pick.left_out(objections[id(pick)])
        if holder.record.tiling != pick.record.tiling:
            return pick.left_out(f"the host cannot tell it from {described(holder.case)}, whose tiling it will run")
        return pick.outcome

    return table, [pick if isinstance(pick, Failure) else outcome(pick) for pick in picks]


def _objection(
    pick: Pick, rivals: Sequence[Pick], verdicts: Sequence[DeviceVerdict], wanted: Options, variants: Mapping[str, str]
) -> str | None:
    def identity(case: Case) -> object:
        return case.form, case.calibration, case.operator.revision

    tiling, general = pick.outcome.tiling, variant(pick.case, {})
    if general.form != pick.case.form and (violation := evaluator(general).violation(tiling)):
        return f"it would also serve {described(general)}, where it is unsafe: {violation}"
    known = (rival.case.in_context(pick.case.problem.context) for rival in rivals)
    others = {
        identity(each): each for case in known for call in possible_calls(case, variants) for each in lookalikes(call)
    }
    others.pop(identity(pick.case), None)

    def launch(case: Case) -> Tiling:
        return tiling_of(case, pick.record)

    why = objection(pick, others.values(), verdicts, launch, wanted)
    if why and len(possible_calls(pick.case, variants)) > 1:
        return f"{why}. If every call is like the tuned one, export with {flags_for(pick.case)}"
    return why


def _precedence(pick: Pick, variants: Mapping[str, str]) -> tuple[object, ...]:
    """A gain comes first. Then the stated variant, a current record, a measured one, and the larger gain."""
    outcome, case = pick.outcome, pick.case
    trust = variant(case, variants).form != case.form, outcome.stale, outcome.evidence != "measured"
    names = case.platform.name, pick.record.tiling, case.problem.describe(), str(case.problem.name)
    return not pick.improves, *trust, -outcome.speedup, *names


def check_variants(variants: Mapping[str, str]) -> None:
    for name, value in variants.items():
        if name not in (known := [name for operator in operators() for name in operator.deployment.unseen_attrs]):
            raise InputError(f"--variant takes {', '.join(known)}, not {name!r}")
        try:
            float(0 if value == GENERAL else value)
        except (TypeError, ValueError):
            raise InputError(f"--variant {name} must be a number or {GENERAL}, not {value!r}") from None


def flags_for(case: Case) -> str:
    unseen = case.operator.deployment.unseen_attrs
    return " ".join(f"--variant {name}={case.problem.attrs.get(name, GENERAL)}" for name in unseen)
