import json
import os
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from tiletune.autotune.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_store_and_cache(monkeypatch, tmp_path_factory):
    """No test may touch the user's own store, calibrations, banks or CANN."""
    monkeypatch.setenv("TILETUNE_DB", str(tmp_path_factory.mktemp("store") / "store.db"))
    monkeypatch.setenv("COLUMNS", "150")  # so that tables do not wrap the words that a test looks for
    monkeypatch.setenv("TILETUNE_CACHE", str(tmp_path_factory.getbasetemp() / "cache"))
    monkeypatch.setenv("HOME", str(tmp_path_factory.getbasetemp() / "home"))
    for name in ("ASCEND_OPP_PATH", "ASCEND_CACHE_PATH", "ASCEND_HOME_PATH", "TUNE_BANK_PATH", "TILETUNE_ASCENDC"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(autouse=True)
def no_declared_folders(monkeypatch):
    monkeypatch.setattr("tiletune.tiling.registry._checked_out", {})
    monkeypatch.setattr("tiletune.tiling.registry._checkouts", [])
    monkeypatch.setattr("tiletune.tiling.registry._named_folders", {})


@pytest.fixture(scope="session")
def build_cache(tmp_path_factory):
    """One for the whole run, so that parallel workers compile our own C++ only once."""
    base = tmp_path_factory.getbasetemp()
    return (
        os.environ.get("TILETUNE_TEST_CACHE")
        or (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "builds"
    )


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parent.parent


class Done(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run the command in this process."""
    monkeypatch.setattr(sys, "unraisablehook", sys.unraisablehook)  # `main` replaces pytest's

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["tiletune", *map(str, words)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Done(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def jsonl(tmp_path):
    def write(*rows, name="problems.jsonl"):
        (tmp_path / name).write_text("".join((row if isinstance(row, str) else json.dumps(row)) + "\n" for row in rows))
        return tmp_path / name

    return write
