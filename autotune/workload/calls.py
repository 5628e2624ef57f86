"""Turn a call, as a profile or a test list records it, into the row of a problem."""

from typing import Any

from ...tiling.call import Call, is_blocked
from ...tiling.dtypes import dtype_name
from ...tiling.errors import ProblemError
from ...tiling.operator import Operator
from .cells import shared_dtype


class Blocked(ProblemError):
    """An input is in a blocked format that its operator does not take."""


class MixedDtypes(ProblemError):
    """The inputs have an unknown dtype, or several that their operator does not take together."""


def problem_row(operator: Operator[Any], call: Call) -> dict[str, Any]:
    """The operator has the first word: it may drop inputs, infer attributes, and account for dtypes and formats."""
    call = call._replace(dtypes=list(map(_spelled, call.dtypes)), output_dtypes=list(map(_spelled, call.output_dtypes)))
    call = operator.read_call(call)
    inputs = len(call.shapes)
    if any(map(is_blocked, call.formats[:inputs])):
        raise Blocked("a blocked format, where the operator takes dense tensors")
    try:
        dtype = shared_dtype(call.dtypes[:inputs])
    except ProblemError as error:
        raise MixedDtypes(str(error)) from None
    shapes = [list(shape) for shape in call.shapes]
    return {"op": operator.name, "shapes": shapes, "dtype": dtype, "attrs": call.attrs, "notes": list(call.notes)}


def _spelled(word: str) -> str:
    try:
        return dtype_name(word)
    except ProblemError:
        return word
