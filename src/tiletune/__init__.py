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
    from .autotune.api import calibrate, check, declare, export, problems, rule, simulate, with_bank
    from .autotune.api.catalogue import ops, platforms
    from .autotune.api.collect import collect
    from .autotune.api.distil import distil
    from .autotune.api.explain import explain
    from .autotune.api.msprof import msprof_case
    from .autotune.api.patch import patch
    from .autotune.api.run import run
    from .autotune.api.tuning import compare, tune
    from .autotune.distil.result import Distilled
    from .autotune.lookup import lookup
    from .autotune.present.explain.explanation import Explanation
    from .autotune.results import Comparison, Failure, Found, Result, Simulation, Verdict, to_dataframe
    from .autotune.search.sampler import ScreeningSampler
    from .tiling.errors import InputError, ProblemError, StoreError, TiletuneError
    from .tiling.operator import Tiling
    from .tiling.problem import Problem

__all__ = [
    "Comparison",
    "Distilled",
    "Explanation",
    "Failure",
    "Found",
    "InputError",
    "Problem",
    "ProblemError",
    "Result",
    "ScreeningSampler",
    "Simulation",
    "StoreError",
    "TiletuneError",
    "Tiling",
    "Verdict",
    "calibrate",
    "check",
    "collect",
    "compare",
    "declare",
    "distil",
    "explain",
    "export",
    "lookup",
    "msprof_case",
    "ops",
    "patch",
    "platforms",
    "problems",
    "rule",
    "run",
    "simulate",
    "to_dataframe",
    "tune",
    "with_bank",
]
_HOMES = {
    "autotune.api": ("calibrate", "check", "declare", "export", "problems", "rule", "simulate", "with_bank"),
    "autotune.api.catalogue": ("ops", "platforms"),
    "autotune.api.collect": ("collect",),
    "autotune.api.distil": ("distil",),
    "autotune.distil.result": ("Distilled",),
    "autotune.api.patch": ("patch",),
    "autotune.api.explain": ("explain",),
    "autotune.present.explain.explanation": ("Explanation",),
    "autotune.api.msprof": ("msprof_case",),
    "autotune.api.run": ("run",),
    "autotune.api.tuning": ("compare", "tune"),
    "autotune.lookup": ("lookup",),
    "autotune.results": ("Comparison", "Failure", "Found", "Result", "Simulation", "Verdict", "to_dataframe"),
    "autotune.search.sampler": ("ScreeningSampler",),
    "tiling.errors": ("InputError", "ProblemError", "StoreError", "TiletuneError"),
    "tiling.operator": ("Tiling",),
    "tiling.problem": ("Problem",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for home, names in _HOMES.items():
            if name in names:
                return globals().setdefault(name, getattr(import_module(f".{home}", __name__), name))
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted(__all__)
