"""Attributes that a host function cannot see, such as an exponent on the device. `--variant` states their values."""

from collections.abc import Mapping
from dataclasses import replace

from ....tiling.case import Case
from ....tiling.errors import InputError, ProblemError
from ....tiling.registry import operators

GENERAL = "general"  # as a value: the problem without that attribute


def check_variants(variants: Mapping[str, str]) -> None:
    for name, value in variants.items():
        if name not in (known := [name for operator in operators() for name in operator.deployment.unseen_attrs]):
            raise InputError(f"--variant takes {', '.join(known)}, not {name!r}")
        try:
            float(0 if value == GENERAL else value)
        except (TypeError, ValueError):
            raise InputError(f"--variant {name} must be a number or {GENERAL}, not {value!r}") from None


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


def flags_for(case: Case) -> str:
    unseen = case.operator.deployment.unseen_attrs
    return " ".join(f"--variant {name}={case.problem.attrs.get(name, GENERAL)}" for name in unseen)
