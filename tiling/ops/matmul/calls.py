"""Read a row of a profile or a test list as a problem. A profile has the three shapes, and no transposes."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from ...call import Call, is_blocked
from ...dtypes import ELEMENT_BYTES
from ...errors import ProblemError
from ...problem import Shape
from ...splits import cdiv
from .form import FRACTAL

# The likeliest first: a linear layer, its input gradient, its weight gradient.
_LAYOUTS = {"NT": (False, True), "NN": (False, False), "TN": (True, False), "TT": (True, True)}
_TRANSPOSES = "transpose_x1", "transpose_x2"
_HF32_MODE = 0x40  # the one value of opImplMode that changes the tiling of a 16-bit product


def read_product(call: Call) -> Call:
    if len(call.shapes) < 2:
        return call
    (x1, x2, *bias), dtypes = call.shapes[:3], call.dtypes[:2]
    if any(map(is_blocked, chain(call.formats[:1], call.output_formats))):
        raise ProblemError("x1 or y is in FRACTAL_NZ, and only the weight may be")
    if dtypes and call.output_dtypes and call.output_dtypes[0] != dtypes[0]:
        raise ProblemError(f"y is {call.output_dtypes[0]} where x1 is {dtypes[0]}; they must have one dtype")
    blocked = any(map(is_blocked, call.formats[1:2]))
    attrs = _tuned_attrs(call.attrs) | ({"weight_nz": True} if blocked else {})
    call = call._replace(shapes=[x1, x2, *bias], dtypes=dtypes, formats=(), attrs=attrs)
    stated = any(name in call.attrs for name in _TRANSPOSES)
    if dtypes and ELEMENT_BYTES.get(dtypes[0]) != 2:  # refused later for its dtype, which also has other fractals
        return call
    if len(x1) != 2 or len(x2) not in ((2, 4) if blocked else (2,)) or (stated and len(x2) == 2):
        return call
    fitting = dict(_fitting(x1, x2, tuple(call.outputs[0]) if call.outputs else None))
    if stated:
        wanted = tuple(bool(call.attrs.get(name)) for name in _TRANSPOSES)
        fitting = {layout: shape for layout, shape in fitting.items() if _LAYOUTS[layout] == wanted}
    if not fitting:
        product = f" into {list(call.outputs[0])}" if call.outputs else ""
        raise ProblemError(f"no transposes multiply {list(x1)} and {list(x2)}{product}")
    layout, *others = fitting
    notes = []
    if others:
        notes.append(f"the transposes are a guess: {layout} is taken, and the shapes also fit {' and '.join(others)}")
    if len(x2) == 4 and not call.outputs:
        notes.append(f"N is a guess: a FRACTAL_NZ weight shows it only as a multiple of {FRACTAL}")
    attrs = call.attrs | dict(zip(_TRANSPOSES, _LAYOUTS[layout]))
    return call._replace(shapes=[x1, fitting[layout], *bias], attrs=attrs, notes=(*call.notes, *notes))


def _tuned_attrs(attrs: dict[str, Any]) -> dict[str, Any]:
    """Without the vendor's attributes that leave the tiling as it is."""
    rest = dict(attrs)
    if rest.pop("offset_x", 0):
        raise ProblemError("out of scope: offset_x is for quantised products, and must be 0")
    if any([rest.pop("enable_hf32", False), rest.pop("opImplMode", None) == _HF32_MODE]):
        raise ProblemError("out of scope: HF32 is not simulated")
    return rest


def _fitting(x1: Shape, x2: Shape, y: Shape | None) -> Iterator[tuple[str, Shape]]:
    """The layouts that the shapes allow, each with the 2-D shape of x2."""
    for layout, (transpose_x1, transpose_x2) in _LAYOUTS.items():
        m, k = x1[::-1] if transpose_x1 else x1
        shown = x2 if len(x2) == 2 else (x2[1] * FRACTAL, x2[0] * FRACTAL)
        n = y[-1] if y else shown[not transpose_x2]
        outer, inner = (n, k) if transpose_x2 else (k, n)
        stored = (outer, inner) if len(x2) == 2 else (cdiv(inner, FRACTAL), cdiv(outer, FRACTAL), FRACTAL, FRACTAL)
        if tuple(x2) == stored and y in (None, (m, n)):
            yield layout, (outer, inner)
