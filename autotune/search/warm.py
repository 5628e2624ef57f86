"""Load or compile the numba code ahead of a search, so that it does not count against a timeout."""

import random

import numpy as np

from ...costmodel.model import CostModel
from ...kernels.check.verdict import harm
from ...kernels.lang.entries import number_kinds
from ...kernels.sim.timing import time_us
from ...tiling.case import Case, resolve_on

_warm: set[str] = set()


def warm_up(case: Case, model: CostModel) -> None:
    if case.operator.kernel not in _warm:
        tiny = resolve_on(case.operator, case.platform, case.operator.example(random.Random(0), 4096))
        time_us(tiny, tiny.rule)
        harm(tiny, tiny.rule, "data")
        model.explain(tiny, tiny.rule)
        number_kinds(np.zeros(1, np.uint64))  # only long programs need it
        _warm.add(case.operator.kernel)
