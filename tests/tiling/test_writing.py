"""Files are written whole, and only over our own."""

import os
import signal
import subprocess
import sys

import pytest

from tiletune.tiling.errors import InputError
from tiletune.tiling.writing import claim, drafts_in, write_file


@pytest.mark.parametrize("text", ["", "ours\nmore", "\ufeffours\r\nmore"])
def test_an_empty_file_or_one_of_ours_may_be_replaced(tmp_path, text):
    (path := tmp_path / "out").write_bytes(text.encode())
    path.chmod(0o640)
    claim(path, "ours\n")
    write_file(path, "层")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == ("层".encode(), 0o640)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("notes", "not an earlier output"),
        ("notes/below", "not a folder"),
        (".", "is a folder"),
        *((name, "an input, a store") for name in ("input", "symlink", "hardlink", "new.db", "new.db-wal")),
    ],
)
def test_other_files_are_refused(tmp_path, name, cause):
    (tmp_path / "notes").write_text("mine")
    (tmp_path / "input").write_text("ours")
    (tmp_path / "symlink").symlink_to("input")
    os.link(tmp_path / "input", tmp_path / "hardlink")
    with pytest.raises(InputError, match=cause):
        claim(tmp_path / name, "ours", [tmp_path / "input", None, tmp_path / "new.db"])


def test_the_drafts_of_a_killed_writer_go_and_those_of_a_live_one_stay(tmp_path):
    script = (
        "import os, pathlib, sys; from tiletune.tiling.writing import drafts_in\n"
        "with drafts_in(pathlib.Path(sys.argv[1])) as drafts: (drafts / 'part').touch(); os.kill(os.getpid(), 9)"
    )
    with drafts_in(tmp_path) as live:
        assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == -signal.SIGKILL
        assert len(list(tmp_path.iterdir())) == 2
        write_file(tmp_path / "out", 3)
        assert set(tmp_path.iterdir()) == {live, tmp_path / "out"}
    assert (tmp_path / "out").read_bytes() == bytes(3)
