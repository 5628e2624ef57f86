"""The built-in operators."""

from typing import Any

from ..operator import Operator
from .elementwise.declaration import load_declaration, typical_kernels
from .interleave_rope import InterleaveRope
from .matrix_diag import MatrixDiag
from .pow import Pow
from .sim_thread_exponential import SimThreadExponential
from .transpose import Transpose

__all__ = ["built_in", "load_declaration"]


def built_in() -> list[Operator[Any]]:
    return [InterleaveRope(), Pow(), Transpose(), MatrixDiag(), SimThreadExponential(), *typical_kernels()]
