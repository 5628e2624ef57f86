"""The calls that a host function cannot tell from a problem, and that a deployed tiling therefore serves too.

It knows the core count and the UB size but not the chip, and it cannot see an attribute that lies on the device.
"""

from collections.abc import Mapping
from dataclasses import replace

from ...tiling.case import Case
from ...tiling.chips import chip_names, find_platform
from ...tiling.errors import ProblemError

GENERAL = "general"  # as a value: the problem without that attribute


def variant(case: Case, values: Mapping[str, str | float]) -> Case:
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


def possible_calls(case: Case, variants: Mapping[str, str]) -> list[Case]:
    """The stated variant, or else a call for each path that the kernel can take."""
    unseen = case.operator.deployment.unseen_attrs
    values = [{name: value} for name in unseen if name not in variants for value in unseen[name]]
    return list({call.form: call for call in (variant(case, {**variants, **each}) for each in (*values, {}))}.values())


def lookalikes(case: Case) -> list[Case]:
    """The case on its own chip, and on each other kind of shipped chip that has as many cores and as much UB."""
    own, found = case.platform, {case.calibration: case}
    for chip in map(find_platform, chip_names(own.arch)):
        if (chip.vector_cores, chip.ub_bytes) == (own.vector_cores, own.ub_bytes):
            other = replace(case, platform=chip, problem=replace(case.problem, platform=chip.name))
            found.setdefault(other.calibration, other)
    return list(found.values())
