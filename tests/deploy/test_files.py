"""An export replaces an earlier export, whole, and nothing else."""

import errno
import json

import pytest

from tiletune.autotune.deploy import FORMATS, export
from tiletune.db.interchange import read_records
from tiletune.tiling.errors import InputError


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def cases(shelf):
    cases = [shelf.case(dtype=dtype) for dtype in ("float32", "int8")]
    for case in cases:
        shelf.put(case)
    return cases


@pytest.mark.parametrize("format", FORMATS)
def test_the_store_and_other_files_are_spared(shelf, cases, tmp_path, format):
    (tmp_path / "link").symlink_to(shelf.db)
    (tmp_path / "notes").write_text("mine")
    for name in ("store.db", "store.db-journal", "link", "notes", "notes/below"):
        with pytest.raises(InputError, match=name):
            export(cases, shelf.db, format, tmp_path / name)
    assert (tmp_path / "notes").read_text() == "mine" and len(list(read_records(shelf.store.location))) == 2


@pytest.mark.parametrize("format", FORMATS)
def test_nothing_of_an_earlier_export_is_left(shelf, cases, tmp_path, format):
    again, fresh = tmp_path / "again", tmp_path / "fresh"
    export(cases, shelf.db, format, again / "out")
    for folder in (again, fresh):
        export(cases[1:], shelf.db, format, folder / "out")
    found, wanted = {fresh / path.relative_to(again): data for path, data in contents(again).items()}, contents(fresh)
    assert found.keys() == wanted.keys()
    dated = ("kit.json", "checksums")
    assert [path for path in wanted if found[path] != wanted[path] and path.name not in dated] == []


@pytest.mark.parametrize("format", ["bin", "msprof"])
def test_a_users_files_in_the_folder_stay(shelf, cases, tmp_path, format):
    kernel = export(cases, shelf.db, format, tmp_path / "out")[0].path.with_name("kernel.o")
    kernel.write_text("mine")
    export([], shelf.db, format, tmp_path / "out")
    assert set(contents(tmp_path / "out")) == {kernel, tmp_path / "out" / "manifest.json"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("weights.bin", "mine"),
        ("manifest.json", "[]"),
        ("manifest.json", json.dumps({"format": "tiletune-manifest", "files": ["../store.db"]})),
    ],
)
def test_a_folder_with_look_alikes_is_refused(shelf, cases, tmp_path, name, text):
    out = tmp_path / "out"
    out.mkdir()
    (out / name).write_text(text)
    with pytest.raises(InputError, match=name):
        export(cases, shelf.db, "bin", out)
    assert contents(out) == {out / name: text.encode()}


@pytest.mark.parametrize("format", FORMATS)
def test_a_failed_write_leaves_the_earlier_export(shelf, cases, tmp_path, monkeypatch, format):
    export(cases[:1], shelf.db, format, tmp_path / "full" / "out")
    before = contents(tmp_path / "full")

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("tiletune.tiling.writing.fill" if format == "kit" else "pathlib.Path.replace", full)
    with pytest.raises(InputError, match="No space left"):
        export(cases, shelf.db, format, tmp_path / "full" / "out")
    assert contents(tmp_path / "full") == before
