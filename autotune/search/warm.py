"""Load or compile the numba code ahead of a search, so that it does not count against a timeout."""

import random

from ...costmodel.model import CostModel
from ...kernels.check import harm
from ...kernels.program import warm_up_kinds
from ...kernels.timing import time_us
from ...tiling.case import Case, resolve_on

_warm: set[str] = set()


def warm_up(case: Case, model: CostModel) -> None:
    if case.operator.kernel not in _warm:
        tiny = resolve_on(case.operator, case.platform, case.operator.example(random.Random(0), 4096))
        time_us(tiny, tiny.rule)
        harm(tiny, tiny.rule, "data")
        model.explain(tiny, tiny.rule)
        warm_up_kinds()
        _warm.add(case.operator.kernel)
