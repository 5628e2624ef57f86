"""`run`: an operator's own kernel on NumPy arrays, for its author's tests."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ...tiling.errors import ProblemError
from ...tiling.operator import Tiling
from .given import AnyProblem, one_case, row_of

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray


def run(
    problem: AnyProblem, inputs: "Sequence[ArrayLike | None]", tiling: Tiling | Mapping[str, Any] | None = None
) -> "list[NDArray[Any]]":
    """Run an operator that is given as source, and return its outputs. Raises `ProblemError` where `check` refuses.

    `inputs` has an array for each input that is present, in order. bfloat16 goes in as any floats, which are rounded,
    and comes out as float32. `tiling` is as for `check`; without one, the author's own runs.
    """
    from ...tiling.source.case import SourceCase
    from ..evaluate.run import run_on

    case = one_case(problem)
    if not isinstance(case, SourceCase):
        raise ProblemError(f"only an operator that is given as a folder of source can be run, not {case.operator.name}")
    chosen = case.tiling_in(row_of(tiling))
    return run_on(case, chosen, [each for each in inputs if each is not None])
