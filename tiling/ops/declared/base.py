"""What the host sides of all declared kernels share.

Their tiling data is tiletune's own and models a typical kernel: what a user takes from it are the knobs.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from ...call import Call
from ...deployment import Deployment
from ...host import Argument
from ...operator import Author, Form, Operator, Tensor, Tiling
from ...platform import ARCHS, Platform
from ...problem import Problem
from ...space import Knobs
from .declaration import ATTRIBUTE, INPUT_DTYPES, MAX_BLOCKS, SAME, Declaration
from .plan import Extent, FormulaPlan, make_plan


@dataclass(frozen=True)
class DeclaredForm(Form):
    dtype: str  # the problem's
    extents: tuple[Extent, ...]  # of the inputs


F = TypeVar("F", bound=DeclaredForm)


class _Deployment(Deployment):
    most_blocks = MAX_BLOCKS

    def workspace_bytes(self, form: Form, tiling: Tiling | None = None) -> int:
        return 0


class Declared(Operator[F]):
    deployment = _Deployment()
    archs = ARCHS
    attrs = None  # scalar parameters do not change the instructions
    list_attrs = (INPUT_DTYPES,)

    def __init__(self, declaration: Declaration, author: Author = "user") -> None:
        self.declaration, self.author = declaration, author
        self.name, self.dtypes, self.input_count = declaration.name, declaration.dtypes, len(declaration.input_dtypes)

    def queue_count(self, form: F) -> int:
        return 2  # it stands for a short kernel, whatever its operands

    def plan(self, form: F, arch: str) -> FormulaPlan:
        return self._plan(form.dtype, tuple(tensor.dtype for tensor in form.tensors), form.extents, arch)

    @cache  # noqa: B019 (operators live as long as the process)
    def _plan(self, dtype: str, dtypes: tuple[str, ...], extents: tuple[Extent, ...], arch: str) -> FormulaPlan:
        return make_plan(self.declaration, dtype, dtypes, extents, arch)

    def _tensors(self, dtypes: Sequence[str], counts: Sequence[int]) -> list[Tensor]:
        inputs, outputs = self.declaration.input_dtypes, self.declaration.output_dtypes
        operands = zip((*inputs, *outputs), counts, dtypes)
        return [Tensor(name, count, dtype, "input" if name in inputs else "output") for name, count, dtype in operands]

    def _dtype_kind(self, dtype: str, dtypes: Sequence[str]) -> str:
        """The problem's dtype, and then each operand's that the declaration does not fix."""
        return " ".join(
            [dtype, *(own for own, fixed in zip(dtypes, self.declaration.declared_dtypes(dtype)) if own != fixed)]
        )

    def read_call(self, call: Call) -> Call:
        """The problem's dtype is that of an operand declared `same`: of an output if that is recorded."""
        inputs, outputs = self.declaration.input_dtypes, self.declaration.output_dtypes
        recorded = [*zip(outputs.values(), call.output_dtypes), *zip(inputs.values(), call.dtypes)]
        if len(call.dtypes) < len(inputs):
            return call
        dtype = next((own for how, own in recorded if how == SAME), call.dtypes[0])
        attrs: dict[str, Any] = {how.removeprefix(ATTRIBUTE): own for how, own in recorded if how.startswith(ATTRIBUTE)}
        given, declared = list(call.dtypes[: len(inputs)]), self.declaration.declared_dtypes(dtype)
        if any(own != fixed and not fixed.startswith(ATTRIBUTE) for own, fixed in zip(given, declared)):
            attrs[INPUT_DTYPES] = given
        return call._replace(attrs=call.attrs | attrs, dtypes=[dtype])

    def kernel_inputs(self, problem: Problem, form: F) -> list[Argument]:
        return [Argument(tensor.dtype, shape) for tensor, shape in zip(form.tensors, problem.shapes)]

    def _core_counts(self, platform: Platform, rule: Knobs) -> list[int]:
        chip = platform.vector_cores
        return [*range(1, chip + 1), 2 * chip, 4 * chip] if "cores" in self.declaration.free_knobs else [rule["cores"]]

    def _example_dtypes(self, rng: random.Random) -> dict[str, Any]:
        dtype = rng.choice(self.dtypes)
        stated = (self.declaration.input_dtypes | self.declaration.output_dtypes).values()
        names = [how.removeprefix(ATTRIBUTE) for how in stated if how.startswith(ATTRIBUTE)]
        return {"dtype": dtype, "attrs": {name: rng.choice(self.dtypes) for name in names}}
