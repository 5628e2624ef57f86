"""What an export must know about an operator: what its host function sees, and its kernel's inputs."""

from collections.abc import Mapping
from typing import NamedTuple

from ...tiling.case import Case
from ...tiling.problem import Shape


class Tensor(NamedTuple):
    dtype: str
    shape: Shape
    data: bytes | None = None  # None where the problem states no values


class Host:
    """The usual case: the host sees the whole canonical problem, and the kernel takes the problem's tensors."""

    unseen: tuple[str, ...] = ()  # attributes that change the best tiling, and that only the kernel can read

    def kind(self, case: Case) -> str:
        """The form's kind, less what the host cannot see. The operator's C++ builds the same text."""
        return case.form.kind

    def check_variant(self, name: str, value: str) -> None:
        """Raise `InputError` unless `value` is one that the unseen attribute can take."""

    def variant(self, case: Case, values: Mapping[str, str]) -> Case:
        """The same call with its unseen attributes set to `values`, and the others of them left general."""
        return case

    def inputs(self, case: Case) -> list[Tensor]:
        return [Tensor(case.problem.dtype, shape) for shape in case.problem.shapes]
