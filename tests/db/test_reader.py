"""The lookup path: light, always current, and without a trace."""

import os
import shutil
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice

import pytest

from tiletune.db.interchange import read_records
from tiletune.db.reader import open_reader
from tiletune.db.record import Damaged
from tiletune.db.store import Store
from tiletune.tiling.errors import StoreError


def write(db, *records):
    with Store(db) as store:
        store.merge(records)


def test_a_lookup_imports_nothing_heavy(path, make_record):
    write(path, make_record(1), make_record(2))
    script = f"""
import sys
from tiletune.db.reader import open_reader
from tiletune.db.record import Key
reader, key = open_reader({str(path)!r}), {make_record(1).key!r}
def loaded(*names): return [name for name in names if name in sys.modules]
print(len(reader.get(key) + reader.neighbours(key, 1)), loaded("sqlalchemy", "alembic", "numpy", "numba"))
from tiletune.db.store import Store
print(Store({str(path)!r}).remove(reader.get(key)), loaded("alembic"))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "2 []\n1 []\n"


def test_a_missing_store_reads_as_empty_and_stays_missing(tmp_path, make_record):
    with open_reader(tmp_path / "folder" / "store.db") as reader:
        key = make_record(1).key
        assert (reader.exists, reader.get(key), reader.neighbours(key, 3), [*reader.entries()]) == (False, [], [], [])
    assert list(tmp_path.iterdir()) == []


def test_reading_leaves_no_trace(path, make_record, contents):
    write(path, make_record(1))
    before = contents(path.parent)
    for opener in (open_reader, Store):
        with opener(path) as reader:
            assert reader.get(make_record(1).key) == reader.neighbours(make_record(2).key, 1) == [make_record(1)]
            assert contents(path.parent) == before
    assert contents(path.parent) == before


@pytest.mark.parametrize("pause_s", [0, 0.03], ids=["at once", "settled"])
def test_a_reader_sees_every_later_commit(db, make_record, pause_s):
    with open_reader(db) as reader:
        for time_us in (9.0, 8.0, 7.0):  # writers that come and go between two queries
            record = make_record(1, time_us=time_us)
            write(db, record)
            time.sleep(pause_s)
            assert reader.get(record.key) == [record]
        with Store(db) as store:  # and one that stays
            for time_us in (6.0, 5.0):
                record = store.put(make_record(1, time_us=time_us))
                assert reader.get(record.key) == [record]


def test_a_commit_is_seen_where_file_times_are_whole_seconds(path, make_record, monkeypatch):
    """Such a commit may change neither the file's time nor its size."""
    second, stat = 1_800_000_000 * 10**9, os.stat

    def coarse(*given, **more):
        return os.stat_result(stat(*given, **more), {"st_ctime_ns": second})

    write(path, make_record(1, time_us=9.0))
    with monkeypatch.context() as patch, open_reader(path) as reader:
        patch.setattr(os, "stat", coarse)
        patch.setattr(time, "time_ns", lambda: second + 10**8)
        for time_us in (8.0, 7.0):
            write(path, record := make_record(1, time_us=time_us))
            assert reader.get(record.key) == [record]


def test_a_reader_follows_a_replaced_or_deleted_file(tmp_path, make_record):
    link = tmp_path / "current.db"
    with open_reader(link) as reader:
        for n in (1, 2):
            with Store(tmp_path / f"{n}.db") as store:
                store.put(make_record(n))
                link.unlink(missing_ok=True)
                link.symlink_to(f"{n}.db")
                assert list(reader.entries()) == [make_record(n)]
        link.unlink()
        assert not reader.exists


def test_threads_read_while_another_process_writes(db, fork, make_record):
    def improve(pipe):
        for time_us in range(40, 0, -1):
            write(db, make_record(1, time_us=time_us))

    def watch(reader):
        seen, finished = [], False
        while not finished:
            finished = done.poll()
            seen += [record.time_us for record in reader.get(make_record(1).key)]
        return seen

    _, done = fork(improve)
    with open_reader(db) as reader, ThreadPoolExecutor() as pool:
        for seen in pool.map(watch, [reader] * 3):
            assert seen == sorted(seen, reverse=True)
            assert seen[-1] == 1


def test_the_main_file_is_whole_once_the_writer_closes(path, make_record):
    with open_reader(path) as reader:
        with Store(path) as store:
            store.put(make_record(1))
            assert list(reader.entries()) == [make_record(1)]
        subprocess.run(["cp", path, path.with_name("copy.db")], check=True)
    assert list(read_records(path.with_name("copy.db"))) == [make_record(1)]


@pytest.mark.parametrize("logs", [[], ["-wal"], ["-wal", "-shm"]], ids=str)
def test_a_read_only_store_in_a_read_only_folder(path, public_folder, read_only, make_record, contents, logs):
    copy, key = public_folder / path.name, make_record(2).key
    write(path, make_record(1))
    with Store(path) as store:
        store.put(make_record(2))  # in the log only
        if not logs:
            store.close()
        for suffix in ["", *logs]:
            shutil.copy(f"{path}{suffix}", f"{copy}{suffix}")
    before = contents(public_folder)

    def read():
        with open_reader(copy) as reader, Store(copy) as store:
            return reader.get(key), store.neighbours(key, 1), list(read_records(copy))

    assert read_only(read) == ([make_record(2)], [make_record(1)], [make_record(1), make_record(2)])
    with pytest.raises(StoreError, match="it is read-only"):
        read_only(lambda: Store(copy).put(make_record(3)))
    with pytest.raises(StoreError, match=r"cannot create .* not accessible"):
        read_only(lambda: Store(public_folder / "new.db"))
    assert contents(public_folder) == before


def test_a_refused_write_leaves_no_log_files(public_folder, read_only, make_record):
    path = public_folder / "store.db"
    write(path, make_record(1))
    with pytest.raises(StoreError, match="it is read-only"):
        read_only(lambda: Store(path).put(make_record(2)), folder_mode=0o777)
    assert list(public_folder.iterdir()) == [path]


@pytest.mark.parametrize(
    "damage",
    [
        "body = '{'",
        "body = '[]'",
        """body = '{"knobs": 1, "problem": {}, "details": {}}'""",
        "time_us = 'fast'",
        "time_us = 0",
        "block_dim = 47",
        "data = 7",
        "sizes = 'many'",
        "template = CAST(x'ff' AS TEXT)",
    ],
)
def test_a_damaged_row_is_named_but_not_served_and_can_be_removed(path, make_record, damage):
    write(path, make_record(1), make_record(3))
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute(f"UPDATE tiletune_records SET {damage} WHERE volume = 1")
    with Store(path) as store:
        assert store.get(make_record(1).key) == []
        assert store.neighbours(make_record(2).key, 2) == list(read_records(store.location)) == [make_record(3)]
        (damaged,) = (entry for entry in store.entries() if isinstance(entry, Damaged))
        assert store.remove([damaged]) == 1 and list(store.entries()) == [make_record(3)]


def test_no_flipped_bit_of_a_record_is_served(path, make_record):
    record = make_record(1, data=bytes(range(200, 216)))
    write(path, record)
    whole, served = path.read_bytes(), set()
    start = whole.index(record.data) - 60  # from its stamp, through its times and its tiling, into its body
    for at in range(start, start + 200):
        copy = path.with_name(f"{at}.db")
        copy.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :])
        with open_reader(copy) as reader:
            served |= {found == record for found in reader.get(record.key)} or {None}
    assert served - {True} == {None}  # the index holds a second copy of the stamp


def test_a_damaged_row_gives_way_to_a_slower_record(db, run_sql, make_record):
    write(db, make_record(1, time_us=1.0))
    run_sql(db, "UPDATE tiletune_records SET min_gain = 4")
    with Store(db) as store:
        assert store.put(make_record(1)) == make_record(1)
        assert list(store.entries()) == [make_record(1)]


def test_a_truncated_file_is_reported(path, make_record):
    write(path, *map(make_record, range(100)))
    path.write_bytes(path.read_bytes()[:30_000])
    with pytest.raises(StoreError, match="damaged"):
        list(read_records(path))


def test_queries_do_not_grow_with_the_store(path, make_record, monkeypatch):
    """Counted in SQLite's instructions, which a busy machine does not change. A scan takes several for each row."""
    connect, steps = sqlite3.connect, []

    def counting(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_progress_handler(lambda: steps.append(1), 1)
        return connection

    write(path, *map(make_record, range(3000)))
    monkeypatch.setattr(sqlite3, "connect", counting)
    with open_reader(path) as reader:
        key = make_record(1500).key
        assert len(reader.get(key) + reader.neighbours(key, 2)) == 3
        assert 0 < len(steps) < 3000
        monkeypatch.setattr("tiletune.db.reader._PAGE_ROWS", 5)
        for filters in ({}, {"op": key.op}, {"platform": key.platform}):
            steps.clear()
            assert len(list(islice(reader.entries(**filters), 10))) == 10
            assert 0 < len(steps) < 3000
