"""What becomes a store, and what is refused untouched."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic.script import ScriptDirectory
from sqlalchemy import inspect

from tiletune.db import migrations
from tiletune.db.engine import write_engine
from tiletune.db.format import FORMAT
from tiletune.db.interchange import read_records
from tiletune.db.location import locate
from tiletune.db.reader import open_reader
from tiletune.db.rows import TABLES
from tiletune.db.store import Store
from tiletune.tiling.errors import StoreError

OPENERS = (Store, open_reader, read_records)


def test_the_migrations_build_the_schema(db):
    Store(db).close()
    engine = write_engine(locate(db), timeout_s=5)
    with engine.connect() as connection:
        found = inspect(connection)
        for table in TABLES.values():
            assert found.get_pk_constraint(table.name)["constrained_columns"] == table.primary
            assert [column["name"] for column in found.get_columns(table.name)] == table.columns
    engine.dispose()
    assert ScriptDirectory(str(Path(migrations.__file__).parent)).get_heads() == [FORMAT]


def test_a_missing_store_is_created_only_on_request(db):
    with pytest.raises(StoreError, match="no store at"):
        Store(db, create=False)
    with open_reader(db) as reader:
        assert not reader.exists
        Store(db).close()
        assert reader.exists


def test_an_empty_file_becomes_a_store(path, make_record, contents):
    path.touch()
    with pytest.raises(StoreError, match="no store at"):
        Store(path, create=False)
    assert contents(path.parent) == {path.name: b""}
    with Store(path) as store:
        assert store.put(make_record(1)) == make_record(1)


@pytest.mark.parametrize("name", ["a?mode=ro", "a#b", "50%41", "with space", "é"])
def test_odd_paths_and_missing_folders(tmp_path, make_record, name):
    path = tmp_path / name / "new" / f"{name}.db"
    with Store(path) as store:
        store.put(make_record(1))
    assert list(read_records(path)) == [make_record(1)]
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("text", [b"\n", b"notes\n", b"op,shape\n" * 1000, b"SQLite format 3\0" + bytes(4080)])
def test_a_file_that_is_no_database_is_refused_untouched(path, contents, text):
    path.write_bytes(text)
    for opener in OPENERS:
        with pytest.raises(StoreError, match="a tiletune store"):
            opener(path)
    assert contents(path.parent) == {path.name: text}


@pytest.mark.parametrize(
    "script",
    [
        "CREATE TABLE notes (text)",
        "PRAGMA journal_mode=WAL; CREATE TABLE notes (text)",
        "CREATE TABLE alembic_version (version_num); INSERT INTO alembic_version VALUES ('0001')",
        "PRAGMA application_id=7",
    ],
)
def test_another_programs_database_is_refused_untouched(path, contents, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    before = contents(path.parent)
    for opener in OPENERS:
        with pytest.raises(StoreError, match="belongs to something else"):
            opener(path)
    assert contents(path.parent) == before


def test_a_folder_a_pipe_and_a_path_under_a_file_are_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "file").touch()
    for name, cause in [("", "it is a folder"), ("pipe", "not an SQLite database"), ("file/db", "Not a directory")]:
        with pytest.raises(StoreError, match=cause):
            Store(tmp_path / name)


def test_a_schema_is_shared_unless_a_table_clashes(postgres, run_sql):
    run_sql(postgres, "CREATE TABLE notes (text text)", "CREATE TABLE alembic_version (version_num text)")
    with pytest.raises(StoreError, match="belongs to something else"):
        Store(postgres)
    run_sql(postgres, "DROP TABLE alembic_version")
    with Store(postgres) as store:
        assert store.exists


def test_a_store_of_a_newer_release_is_refused_untouched(db, run_sql, tmp_path, contents, make_record):
    with Store(db) as store:
        run_sql(db, "UPDATE alembic_version SET version_num = '9999'")
        with pytest.raises(StoreError, match="newer release"):
            store.put(make_record(1))
    before = contents(tmp_path)
    for opener in OPENERS:
        with pytest.raises(StoreError, match=r"newer release.*9999"):
            opener(db)
    assert contents(tmp_path) == before
