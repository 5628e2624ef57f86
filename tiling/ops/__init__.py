"""The built-in operators. Each loads when it is first named, which keeps a cold lookup quick."""

from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from ..operator import Operator

_VENDOR = {
    "InterleaveRope": "interleave_rope",
    "MatMulV3": "matmul",
    "Pow": "pow",
    "Transpose": "transpose",
    "MatrixDiag": "matrix_diag",
    "SimThreadExponential": "sim_thread_exponential",
    "RmsNorm": "rms_norm",
    "AddRmsNorm": "add_rms_norm",
    "InplaceAddRmsNorm": "add_rms_norm",
    "SwiGlu": "swi_glu",
}
_TYPICAL = Path(__file__).parent / "declared" / "typical"


@cache
def built_in_names() -> list[str]:
    return [*_VENDOR, *sorted(path.stem for path in _TYPICAL.glob("*.toml"))]


@cache
def load_built_in(name: str) -> Operator[Any]:
    if name not in _VENDOR:
        return load_declaration(str(_TYPICAL / f"{name}.toml"))
    operator: Operator[Any] = getattr(import_module(f".{_VENDOR[name]}", __name__), name)()
    return operator


def built_in() -> list[Operator[Any]]:
    return list(map(load_built_in, built_in_names()))


def load_declaration(path: str) -> Operator[Any]:
    from .declared.load import load

    return load(path)
