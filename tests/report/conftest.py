from dataclasses import replace

import pytest

from tiletune.autotune.options import Options
from tiletune.autotune.results import result_of
from tiletune.autotune.search.tune import tune_case
from tiletune.tiling.case import resolve
from tiletune.tiling.problem import Problem


@pytest.fixture(scope="session")
def tuned():
    """A real result in which the vendor's tiling loses."""
    case = resolve(Problem("Pow", ((300000,), ()), "float32", "Ascend950PR_9599"))
    return result_of(case, tune_case(case, Options(verify="addresses")))


@pytest.fixture
def result(tuned):
    """The real result under another name, with round times."""

    def result(name, rule_us=10.0, best_us=5.0, calls=1, notes=(), **changes):
        problem = replace(tuned.problem, name=name, calls=calls, notes=notes)
        times = {"rule_time_us": rule_us, "time_us": best_us, "bound_us": 4.0, "speedup_range": (1.25, 2.5)}
        return replace(tuned, problem=problem, **times | changes)

    return result
