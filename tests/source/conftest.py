import shutil

import pytest


@pytest.fixture(autouse=True)
def shared_builds(private_store_and_cache, monkeypatch, build_cache):
    monkeypatch.setenv("TILETUNE_CACHE", str(build_cache))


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
