"""One small problem, and a stand-in for a device that costs no process."""

import json
import shutil
from pathlib import Path

import pytest

from tiletune.autotune.device.command import Command
from tiletune.autotune.device.process import RunFailed


@pytest.fixture
def problem():
    return {"op": "Pow", "shapes": [[300000], []], "dtype": "float32", "platform": "Ascend950PR_9599"}


@pytest.fixture
def data(tmp_path):
    """A copy of the files in data/. `first_format.db` was written by the first release: never regenerate it.

    It holds the kernel of `swiglu.toml`, a bfloat16 Add, and `half_blocks.json`, which that release merged unchecked.
    """
    return shutil.copytree(Path(__file__).parent / "data", tmp_path / "data")


@pytest.fixture
def measure(cli, jsonl, problem, monkeypatch):
    """Run `tune --measure`. `others` is the candidates' time, None to fail them, or a function of their bytes."""

    def run(vendor, others, *flags, row=problem):
        def time_us(self, folder):
            launch = json.loads((folder / "case.json").read_text())
            us = vendor if launch["baseline"] else others(launch["bytes"]) if callable(others) else others
            if us is None:
                raise RunFailed("found a wrong output")
            return float(us)

        monkeypatch.setattr(Command, "time_us", time_us)
        return cli("tune", jsonl(row), "--json", "--measure", "true", "--verify", "addresses", *flags)

    return run
