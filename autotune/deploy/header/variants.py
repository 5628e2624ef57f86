"""Attributes that a host function cannot see, such as an exponent on the device. `--variant` states their values."""

from collections.abc import Mapping

from ....tiling.case import Case
from ....tiling.errors import InputError
from ....tiling.registry import operators
from ...records.alike import GENERAL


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
