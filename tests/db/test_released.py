"""The stores of earlier releases open whole. Each in data/ comes with its release's export: never regenerate them."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tiletune.db.engine import write_engine
from tiletune.db.fields import to_json
from tiletune.db.format import FORMATS
from tiletune.db.interchange import export_document, read_entries
from tiletune.db.location import locate
from tiletune.db.migrations import upgrade
from tiletune.db.reader import open_reader
from tiletune.db.record import Damaged
from tiletune.db.store import Store

DATA = Path(__file__).with_name("data")


def assert_whole(entries, revision):
    found, exported = export_document(entries), json.loads((DATA / f"{revision}.json").read_text())
    assert exported["records"] and not any(isinstance(entry, Damaged) for entry in entries)
    for name in ("records", "rules", "runs"):
        for old in exported.get(name, []):
            assert any(old.items() <= new.items() for new in found[name])
    assert len(found["records"]) == len(exported["records"])


@pytest.mark.parametrize("revision", FORMATS)
def test_a_read_only_store_and_its_export_are_read_whole(public_folder, read_only, contents, revision):
    db = shutil.copy(DATA / f"{revision}.db", public_folder)
    before = contents(public_folder)
    assert_whole(list(read_entries(db)), revision)
    assert_whole(read_only(lambda: list(read_entries(db))), revision)
    assert_whole(list(read_entries(DATA / f"{revision}.json")), revision)
    assert contents(public_folder) == before


@pytest.mark.parametrize("revision", FORMATS)
def test_a_write_keeps_every_entry_and_an_open_reader_sees_it(tmp_path, make_record, revision):
    db = shutil.copy(DATA / f"{revision}.db", tmp_path)
    with open_reader(db) as reader, Store(db) as store:
        before = list(reader.entries())
        new = store.put(make_record(1, op="zzz"))
        assert list(reader.entries()) == [*before, new]
        assert store.merge(before).kept == len(before)


def test_the_first_format_is_read_and_then_migrated_on_either_backend(db, make_record):
    with closing(sqlite3.connect(f"{(DATA / '0001.db').as_uri()}?immutable=1", uri=True)) as released:
        rows = released.execute("SELECT * FROM tiletune_records").fetchall()
    engine = write_engine(locate(db), timeout_s=5)
    with engine.begin() as connection:
        upgrade(connection, "0001")
        marks = ", ".join(["?" if locate(db).path else "%s"] * len(rows[0]))
        connection.exec_driver_sql(f"INSERT INTO tiletune_records VALUES ({marks})", rows)
    engine.dispose()
    with Store(db) as store:
        assert_whole(before := list(store.entries()), "0001")
        new = store.put(make_record(1, op="zzz"))
        assert list(map(to_json, store.entries())) == list(map(to_json, [*before, new]))


def test_damage_from_before_there_were_checksums_is_found(tmp_path, run_sql):
    db = shutil.copy(DATA / "0001.db", tmp_path)
    run_sql(db, "UPDATE tiletune_records SET time_us = 0 WHERE op = 'Gelu'")
    (damaged,) = (entry for entry in read_entries(db) if isinstance(entry, Damaged))
    assert damaged.problem["op"] == "Gelu" and "time_us" in damaged.why
