"""What an operator must describe on the device side: its kernel, and a NumPy reference for it."""

from abc import ABC, abstractmethod
from importlib import import_module
from types import SimpleNamespace
from typing import Any, Generic, TypeVar

import numpy as np

from ..tiling.case import Case
from ..tiling.operator import Form
from .isa import Array, Work
from .kernel import Kernel
from .values import random_bits

F = TypeVar("F", bound=Form)
TilingData = SimpleNamespace


class Device(ABC, Generic[F]):
    """Tensors are flat arrays of raw bits: unsigned integers of the element's size."""

    ulps = 0  # how far a replayed value may lie from the reference

    def __init__(self, case: Case) -> None:
        self.problem, self.operator, self.platform = case.problem, case.operator, case.platform
        self.form: F = case.form  # type: ignore[assignment]

    @abstractmethod
    def run(self, k: Kernel, t: TilingData) -> None:
        """Emit the kernel. Like the device, it knows the dtype but learns the shape from `t` alone."""

    @abstractmethod
    def reference(self, inputs: list[Array]) -> Array:
        """The right output, computed from the problem as the user stated it."""

    def inputs(self, rng: np.random.Generator) -> list[Array]:
        """Data on which a wrong source gives a wrong result."""
        return [random_bits(rng, count, self.form.element_bytes) for count in self.form.input_elements]

    def least_reads(self) -> tuple[int, ...]:
        """The elements of each input that every tiling loads."""
        return self.form.input_elements

    def least_work(self) -> Work:
        """Vector work that no tiling avoids. It sharpens `bound_us`."""
        return {}


def device_for(case: Case) -> Device[Any]:
    module, _, name = case.operator.kernel.partition(":")
    device: Device[Any] = getattr(import_module(module), name)(case)
    return device
