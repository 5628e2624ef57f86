import sys
from dataclasses import dataclass

import pytest

from tiletune import plugin as tt
from tiletune.tiling.case import Case
from tiletune.tiling.chips import find_platform
from tiletune.tiling.deployment import Deployment
from tiletune.tiling.operator import Tiling
from tiletune.tiling.problem import Problem


@dataclass
class Sketched:
    """An operator that is nothing but a kernel."""

    kernel: str
    name, author = "Sketch", "user"
    timing_groups = ("reductions",)
    deployment = type("Deployment", (Deployment,), {"most_blocks": 100})()
    templates = ()

    def queue_count(self, form):
        return 2

    def call_fields(self, problem):
        return {}


@pytest.fixture
def sketch(monkeypatch):
    """The case and the tiling for a `Device` class or a bare `run` function, on some tensors."""

    def make(device, tensors, blocks=1, platform=None, shapes=(), reference=None, context="isolated", **fields):
        if not isinstance(device, type):
            methods = {"run": staticmethod(device), "reference": staticmethod(reference)}
            device = type("Sketch", (tt.Device,), methods)
        monkeypatch.setitem(sys.modules, "sketched", type(sys)("sketched"))
        sys.modules["sketched"].Device = device
        chip, struct = platform or find_platform("Ascend910B2"), tt.Struct(" ".join(fields))
        form = tt.Form.of("", (), [tt.Tensor(*tensor) for tensor in tensors])
        case = Case(
            Problem("Sketch", shapes, "float16", chip.name, context=context), Sketched("sketched:Device"), chip, form
        )
        return case, Tiling(0, blocks, struct.pack(fields), "", {}, struct)

    return make
