"""tiletune: a tiling autotuner for Ascend NPU operators that needs no chip.

>>> import tiletune
>>> problem = {"op": "Pow", "shapes": [[300000], []], "dtype": "float32", "platform": "Ascend950PR_9599"}
>>> tiletune.rule(problem).block_dim
37

The names here, and those of `tiletune.plugin`, are the public interface. They load on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .autotune.api import calibrate as calibrate
    from .autotune.api import check as check
    from .autotune.api import collect as collect
    from .autotune.api import declare as declare
    from .autotune.api import export as export
    from .autotune.api import msprof_case as msprof_case
    from .autotune.api import patch as patch
    from .autotune.api import problems as problems
    from .autotune.api import rule as rule
    from .autotune.api import simulate as simulate
    from .autotune.api import with_bank as with_bank
    from .autotune.api.catalogue import ops as ops
    from .autotune.api.catalogue import platforms as platforms
    from .autotune.api.distil import distil as distil
    from .autotune.api.explain import explain as explain
    from .autotune.api.run import run as run
    from .autotune.api.tuning import compare as compare
    from .autotune.api.tuning import tune as tune
    from .autotune.distil.result import Distilled as Distilled
    from .autotune.lookup import lookup as lookup
    from .autotune.present.explain.explanation import Explanation as Explanation
    from .autotune.results import Comparison as Comparison
    from .autotune.results import Failure as Failure
    from .autotune.results import Found as Found
    from .autotune.results import Result as Result
    from .autotune.results import Simulation as Simulation
    from .autotune.results import Verdict as Verdict
    from .autotune.results import to_dataframe as to_dataframe
    from .autotune.search.sampler import ScreeningSampler as ScreeningSampler
    from .tiling.errors import InputError as InputError
    from .tiling.errors import ProblemError as ProblemError
    from .tiling.errors import StoreError as StoreError
    from .tiling.errors import TiletuneError as TiletuneError
    from .tiling.operator import Tiling as Tiling
    from .tiling.problem import Problem as Problem

_HOMES = {
    "autotune.api": (
        *("calibrate", "check", "collect", "declare", "export", "msprof_case"),
        *("patch", "problems", "rule", "simulate", "with_bank"),
    ),
    "autotune.api.catalogue": ("ops", "platforms"),
    "autotune.api.distil": ("distil",),
    "autotune.distil.result": ("Distilled",),
    "autotune.api.explain": ("explain",),
    "autotune.present.explain.explanation": ("Explanation",),
    "autotune.api.run": ("run",),
    "autotune.api.tuning": ("compare", "tune"),
    "autotune.lookup": ("lookup",),
    "autotune.results": ("Comparison", "Failure", "Found", "Result", "Simulation", "Verdict", "to_dataframe"),
    "autotune.search.sampler": ("ScreeningSampler",),
    "tiling.errors": ("InputError", "ProblemError", "StoreError", "TiletuneError"),
    "tiling.operator": ("Tiling",),
    "tiling.problem": ("Problem",),
}
__all__ = sorted(name for names in _HOMES.values() for name in names)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for home, names in _HOMES.items():
            if name in names:
                return globals().setdefault(name, getattr(import_module(f".{home}", __name__), name))
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
