import os
import shutil

import pytest


@pytest.fixture(scope="session")
def build_cache(tmp_path_factory):
    """One for the whole run, so that parallel workers compile our own C++ only once."""
    base = tmp_path_factory.getbasetemp()
    return (
        os.environ.get("TILETUNE_TEST_CACHE")
        or (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "builds"
    )


@pytest.fixture(autouse=True)
def shared_builds_and_no_declared_folders(private_store_and_cache, monkeypatch, build_cache):
    monkeypatch.setenv("TILETUNE_CACHE", str(build_cache))
    monkeypatch.setattr("tiletune.tiling.registry._checked_out", {})
    monkeypatch.setattr("tiletune.tiling.registry._checkouts", [])
    monkeypatch.setattr("tiletune.tiling.registry._named_folders", {})


@pytest.fixture
def relu(root, tmp_path):
    """Makes a copy of the example operator, with pairs of old and new text replaced in its files."""

    def copy(*edits, name="squared_relu", settings=None):
        folder = shutil.copytree(
            root / "examples/squared_relu", tmp_path / name, ignore=shutil.ignore_patterns("*.py*")
        )
        for old, new in zip(edits[::2], edits[1::2], strict=True):
            (file,) = [file for file in folder.glob("op_*/*") if old in file.read_text()]
            file.write_text(file.read_text().replace(old, new))
        if settings:
            (folder / "tiletune.toml").write_text(settings)
        return folder

    return copy
