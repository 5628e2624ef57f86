"""The hints that a problem gets do not depend on which worker finishes first."""

import random
from dataclasses import replace

import pytest

from tiletune.autotune.jobs.order import TuningQueue, neighbours
from tiletune.autotune.options import Options
from tiletune.db.record import Key
from tiletune.db.store import Store


def keys_of(kinds):
    sizes = random.Random(0).sample(range(1, 10_000), len(kinds))
    return {ticket: Key("Op", kind, (size,), "chip") for ticket, (kind, size) in enumerate(zip(kinds, sizes))}


@pytest.mark.parametrize("workers", [2, 4])
def test_neighbours_are_those_of_a_serial_job(search, case, tmp_path, workers):
    keys, record = keys_of("aab" * 30), search(case(1000), Options(), [], None)

    def play(workers):
        order, rng, hinted = TuningQueue(keys, dict.fromkeys(keys, 0.0)), random.Random(workers), {}
        with Store(tmp_path / f"{workers}.db") as store:
            while order:
                if len(order.running) < workers and (turn := order.start(workers)):
                    hinted[turn[0]] = [near.key for near in neighbours(store, keys[turn[0]], turn[1])]
                else:
                    running = sorted(order.running)
                    (ticket,) = rng.choices(running, [30**place for place in range(len(running))])  # mostly the newest
                    store.put(replace(record, key=keys[ticket]))
                    order.finish(ticket)
        return hinted

    serial = play(1)
    assert list(serial) == list(keys) and len(serial[89]) == 3
    assert play(workers) == serial


def test_a_waiting_family_holds_up_no_other():
    keys = keys_of("aaab")
    order = TuningQueue(keys, dict.fromkeys(keys, 0.0))
    assert [order.start(4)[0] for _ in range(3)] == [0, 1, 3]
    assert order.start(4) is None
    order.finish(0)
    assert order.start(4) == (2, {keys[1].sizes})


def test_one_sweep_fills_many_workers():
    keys = keys_of("a" * 1000)
    order, rounds = TuningQueue(keys, dict.fromkeys(keys, 0.0)), 0
    while order:
        while len(order.running) < 100 and order.start(100):
            pass
        for ticket in list(order.running):
            order.finish(ticket)
        rounds += 1
    assert rounds <= 15
