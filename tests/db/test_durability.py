"""Many writers, kills, locks and a full disk lose nothing that a store has acknowledged."""

import itertools
import multiprocessing.connection
import random
import resource
import signal
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from tiletune.db.engine import write_engine
from tiletune.db.interchange import read_records
from tiletune.db.location import locate
from tiletune.db.reader import open_reader
from tiletune.db.store import Store
from tiletune.tiling.errors import StoreError

WRITERS = 8


def test_eight_processes_create_one_store(db, fork, make_record, run_sql):
    def create(pipe, barrier, n):
        barrier.wait()
        with Store(db) as store:
            pipe.send(store.put(make_record(n)))

    for _ in range(3):
        barrier = multiprocessing.get_context("fork").Barrier(WRITERS)
        children = [fork(create, barrier, n) for n in range(1, WRITERS + 1)]
        acknowledged = [pipe.recv() for _, pipe in children]
        for process, _ in children:
            process.join()
        with open_reader(db) as reader:
            assert list(read_records(reader.location)) == acknowledged
        if path := locate(db).path:
            for file in path.parent.iterdir():
                file.unlink()
        else:
            run_sql(db, "DROP TABLE tiletune_records, tiletune_rules, tiletune_runs, alembic_version")


def test_killed_writers_lose_nothing(db, fork, make_record):
    def timed(n, time_us):  # a row mixed from two writes would equal no such record
        return make_record(n, time_us=time_us, data=str(time_us).encode(), details={"time": time_us})

    def write(pipe, seed):
        rng = random.Random(seed)
        with Store(db) as store:
            for step in itertools.count():
                n = rng.randint(1, 4) if step % 2 else 10**6 * (seed + 1) + step  # contended, then its own
                offered = timed(n, rng.uniform(1, 1000))
                pipe.send((n, offered.time_us, store.put(offered).time_us))

    def kill(process, pipe):
        process.kill()
        process.join()
        assert process.exitcode == -signal.SIGKILL, "a writer failed by itself"
        with suppress(EOFError):
            while True:
                acknowledged.append(pipe.recv())

    acknowledged, rng = [], random.Random(0)
    writers = [fork(write, seed) for seed in range(WRITERS)]
    for seed in range(WRITERS, WRITERS + 16):
        # Whichever writer has just committed is likely to be inside its next transaction.
        ready = multiprocessing.connection.wait([pipe for _, pipe in writers], timeout=60)
        victim = rng.choice([writer for writer in writers if writer[1] in ready])
        time.sleep(rng.uniform(0, 0.03))
        kill(*victim)
        writers[writers.index(victim)] = fork(write, seed)
    for writer in writers:
        kill(*writer)

    with Store(db) as store:
        stored = {record.key.sizes[0]: record for record in read_records(store.location)}
        assert store.put(timed(1, 0.5)).time_us == 0.5
    assert len(acknowledged) >= 16
    assert all(stored[n].time_us <= standing <= offered for n, offered, standing in acknowledged)
    assert all(record == timed(n, record.time_us) for n, record in stored.items())
    if path := locate(db).path:
        with closing(sqlite3.connect(path)) as connection:
            assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_opposite_merges_neither_deadlock_nor_miscount(db, make_record):
    def merge(sizes):
        with Store(db) as store:
            return store.merge(map(make_record, sizes))

    with ThreadPoolExecutor() as pool:
        counts = list(pool.map(merge, [range(600), range(599, -1, -1)]))
    assert [sum(column) for column in zip(*counts)] == [600, 0, 600]


def test_a_held_lock_stops_writes_but_not_reads(db, make_record):
    with Store(db) as store:
        store.put(make_record(1))
    other = write_engine(locate(db), timeout_s=5)
    with other.begin(), Store(db, timeout_s=0.05) as store:
        assert store.get(make_record(1).key) == [make_record(1)]
        with pytest.raises(StoreError, match="locked for too long"):
            store.put(make_record(2))
    other.dispose()
    with store:
        assert store.put(make_record(2)) == make_record(2)


def limit_files(size_bytes):
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size_bytes, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))


def test_a_full_disk_keeps_what_was_acknowledged(path, in_child, make_record):
    def fill():
        limit_files(200_000)
        with Store(path) as store:
            for n in range(1, 1000):
                try:
                    store.put(make_record(n, data=bytes(5000)))
                except StoreError as error:
                    return n, str(error)

    failed, message = in_child(fill)
    assert failed > 1
    assert "disk is full" in message
    with Store(path) as store:
        assert list(read_records(store.location)) == [make_record(n, data=bytes(5000)) for n in range(1, failed)]
        assert store.put(make_record(failed)) == make_record(failed)


@pytest.mark.parametrize("size_bytes", [0, 1024, 4096, 20_000])
def test_a_creation_cut_short_by_a_full_disk_can_be_repeated(path, in_child, make_record, size_bytes):
    with pytest.raises(StoreError, match="disk is full"):
        in_child(lambda: (limit_files(size_bytes), Store(path).close()))
    with Store(path) as store:
        assert store.put(make_record(1)) == make_record(1)


def test_a_lost_connection_is_replaced(postgres, run_sql, make_record):
    with Store(f"{postgres}&application_name=tiletune_lost") as store:
        store.put(make_record(1))
        run_sql(
            postgres,
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name = 'tiletune_lost'",
        )
        store.put(make_record(2))
        assert len(list(read_records(store.location))) == 2


def test_a_read_only_server_is_read_but_not_written(postgres, make_record):
    with Store(postgres) as store:
        store.put(make_record(1))
    with Store(f"{postgres}%20-cdefault_transaction_read_only%3Don") as store:
        assert len(list(read_records(store.location))) == 1
        with pytest.raises(StoreError, match="it is read-only"):
            store.put(make_record(2))
