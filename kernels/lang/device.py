"""What an operator must describe on the device side: its kernel, and a NumPy reference for it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from importlib import import_module
from types import SimpleNamespace
from typing import Any, Generic, TypeVar

import numpy as np

from ...tiling.case import Case
from ...tiling.dtypes import ELEMENT_BYTES, FLOATS
from ...tiling.errors import ProblemError
from ...tiling.operator import Form, Tensor
from ...tiling.struct import Fields
from .isa import Array, KernelError, Work
from .kernel import Kernel
from .values import random_bits, random_floats

F = TypeVar("F", bound=Form)
TilingData = SimpleNamespace
_TOLERANCES = {"float32": (2e-5, 1e-37), "float16": (3e-3, 2e-7), "bfloat16": (2.4e-2, 1e-37)}  # a few roundings


class Device(ABC, Generic[F]):
    """Tensors are flat arrays of raw bits: unsigned integers of the element's size."""

    ulps = 0  # how far replayed bits may lie from the reference's

    def __init__(self, case: Case) -> None:
        self.problem, self.operator, self.platform = case.problem, case.operator, case.platform
        self.form: F = case.form  # type: ignore[assignment]

    @abstractmethod
    def run(self, k: Kernel, t: TilingData) -> None:
        """Emit the kernel. Like the device, it knows the dtype but learns the shape from `t` alone."""

    @abstractmethod
    def reference(self, inputs: list[Array]) -> Array | Sequence[Array]:
        """The right output, or one for each, computed from the problem as the user stated it.

        Raw bits must be met within `ulps`. A float64 array holds numbers, which must be met within `tolerance`.
        """

    def tolerance(self, tensor: Tensor) -> tuple[float, float]:
        """The relative and the absolute error allowed against a reference in float64."""
        return _TOLERANCES.get(tensor.dtype, (0, 1))

    def inputs(self, rng: np.random.Generator) -> list[Array]:
        """Data on which a wrong source gives a wrong result."""
        return [
            random_floats(rng, count, dtype, 0.25, 4)
            if dtype in FLOATS
            else random_bits(rng, count, ELEMENT_BYTES[dtype])
            for _, count, dtype, role in self.form.tensors
            if role == "input"
        ]

    def least_reads(self) -> tuple[int, ...]:
        """The elements of each input that every tiling loads."""
        return self.form.input_elements

    def least_read_bytes(self) -> int:
        inputs = (tensor for tensor in self.form.tensors if tensor.role == "input")
        return sum(tensor._replace(elements=count).size_bytes for tensor, count in zip(inputs, self.least_reads()))

    def least_work(self) -> Work:
        """Vector work that no tiling avoids. It sharpens `bound_us`."""
        return {}

    def host_changes(self, fields: Fields) -> dict[str, Fields]:
        """Tiling data that may be faster and that only a changed host can give, each under words for the change."""
        return {}


def device_for(case: Case) -> Device[Any]:
    module, _, name = case.operator.kernel.partition(":")
    device: Device[Any] = getattr(import_module(module), name)(case)
    return device


def describe(case: Case, kernel: Kernel, fields: Fields) -> None:
    """Run the operator's kernel on one of the language's back ends."""
    try:
        device_for(case).run(kernel, SimpleNamespace(**fields))
        kernel.finish()
    except ValueError as error:  # the language's refusals, and NumPy's when Python's `if` meets a value that varies
        hint = "" if isinstance(error, ProblemError) else "; if a value varies by core or step, use where() or when="
        raise KernelError(f"the kernel of {case.operator.name}: {error}{hint}") from error
