"""Pow's exponent is a tensor: its value picks the kernel's path, and the host never sees it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ....tiling.case import Case
from ....tiling.dtypes import FLOATS
from ....tiling.errors import InputError
from ....tiling.ops.pow import GENERAL
from ..host import Host, Tensor

_GENERAL_EXPONENT = 5  # no dtype has a shortcut for it


def _has_one_exponent(case: Case) -> bool:
    return case.form.input_elements[1] == 1


class PowHost(Host):
    unseen = ("exponent",)

    def kind(self, case: Case) -> str:
        return f"{case.problem.dtype} scalar" if _has_one_exponent(case) else case.form.kind

    def check_variant(self, name: str, value: str) -> None:
        try:
            if value != GENERAL:
                float(value)
        except (TypeError, ValueError):
            raise InputError(f"--variant {name} must be a number or {GENERAL}, not {value!r}") from None

    def variant(self, case: Case, values: Mapping[str, str]) -> Case:
        given = values.get("exponent", GENERAL)
        possible = given != GENERAL and (case.problem.dtype in FLOATS or float(given).is_integer())
        problem = replace(case.problem, attrs={"exponent": float(given)} if possible else {})
        return replace(case, problem=problem, form=case.operator.canonical(problem))

    def inputs(self, case: Case) -> list[Tensor]:
        base, exponent = super().inputs(case)
        if _has_one_exponent(case):  # a zero here would time the shortcut that only fills in ones
            value = case.problem.attrs.get("exponent")
            exponent = exponent._replace(data=_packed(_GENERAL_EXPONENT if value is None else value, base.dtype))
        return [base, exponent]


def _packed(value: float, dtype: str) -> bytes:
    kind = np.dtype("float32" if dtype == "bfloat16" else dtype).newbyteorder("<")
    if dtype not in FLOATS:
        return (int(value) % (1 << 8 * kind.itemsize)).to_bytes(kind.itemsize, "little")
    with np.errstate(over="ignore"):
        data = np.array(min(max(value, -1e300), 1e300), kind).tobytes()
    return data[2:] if dtype == "bfloat16" else data
