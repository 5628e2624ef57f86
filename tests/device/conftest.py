import shlex
import sys
from itertools import count
from textwrap import dedent

import pytest

from tiletune.tiling.case import resolve
from tiletune.tiling.problem import Problem


@pytest.fixture
def program(tmp_path):
    """A command that runs some Python in place of a device. The code sees `folder`, and `here` to keep notes."""
    numbers = count()

    def program(code):
        path = tmp_path / f"stand in {next(numbers)}.py"
        prelude = "import os, pathlib, sys\nfolder, here = pathlib.Path(sys.argv[-1]), pathlib.Path(__file__).parent\n"
        path.write_text(prelude + dedent(code), encoding="utf-8")
        return shlex.join([sys.executable, "-S", str(path)])

    return program


@pytest.fixture
def case_of():
    return lambda op, shapes, dtype, platform="Ascend950PR_9599", **attrs: resolve(
        Problem(op, shapes, dtype, platform, attrs)
    )


@pytest.fixture
def case(case_of):
    return case_of("Pow", ((70000,), ()), "float32")
