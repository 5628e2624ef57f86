"""What a store keeps and returns, on both backends."""

import math
import random
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tiletune.db import reader
from tiletune.db.interchange import read_records
from tiletune.db.record import DeviceRun, Policy, Stamp
from tiletune.db.store import MergeCounts, Store
from tiletune.tiling.errors import StoreError


@pytest.fixture
def store(db):
    with Store(db) as store:
        yield store


@pytest.mark.parametrize("sizes", [(), (0, 3), (4096, 768), (2**62, 2**62)])
def test_a_record_comes_back_whole(db, make_record, sizes):
    record = make_record(*sizes)
    with Store(db) as store:
        assert store.put(record) == record
    with Store(db, create=False) as store:
        assert store.get(record.key) == list(store.entries()) == [record]
        assert list(store.get(record.key)[0].knobs) == ["tile", "cores"]
        assert store.get(make_record(7).key) == []


def test_the_lower_time_wins_and_then_the_lower_bytes(store, make_record):
    first, faster = make_record(8), make_record(8, time_us=9.0, data=b"\x80", block_dim=3)
    tied = replace(faster, data=b"\x7f\xff")
    assert [store.put(r) for r in (first, faster, first, tied, faster)] == [first, faster, faster, tied, tied]
    assert len(list(read_records(store.location))) == 1


def test_policies_and_stamps_sit_side_by_side(store, make_record):
    policies = [Policy(True, 3.0, "data"), Policy(False, 0.1, "data"), Policy(False, 3.0, "addresses")]
    limits = {"same_bits": True, "max_cores": 24, "pins": (("cores", 2), ("tile", 64)), "avoided": "abc"}
    policies += [make_record().policy._replace(**{name: value}) for name, value in limits.items()]
    stamp = make_record().stamp
    stamps = [stamp._replace(**{name: "in model" if name == "context" else "measured"}) for name in Stamp._fields]
    records = [make_record(8, time_us=1.0)]
    records += [make_record(8, policy=policy) for policy in policies] + [make_record(8, stamp=s) for s in stamps]
    assert [store.put(record) for record in records] == records
    assert sorted(store.get(records[0].key), key=repr) == sorted(records, key=repr)


def test_numpy_numbers_are_stored_as_numbers(store, make_record):
    record = make_record(8)
    store.put(
        replace(
            record,
            key=record.key._replace(sizes=(np.int64(8),)),
            tiling_key=np.int64(record.tiling_key),
            time_us=np.float32(10),
            knobs={name: np.int64(value) for name, value in record.knobs.items()},
        )
    )
    assert store.get(record.key) == [record]


@pytest.mark.parametrize(
    ("field", "value"), [("time_us", math.nan), ("tiling_key", 2**63), ("template", "a\0"), ("rule_time_us", 0)]
)
def test_a_value_that_would_not_survive_is_refused(path, make_record, field, value):
    with Store(path) as store:
        with pytest.raises(StoreError, match=field):
            store.put(make_record(8, **{field: value}))
        assert len(list(read_records(store.location))) == 0


def test_merge_counts_and_can_be_repeated(store, make_record):
    store.merge([make_record(1), make_record(2)])
    offered = [make_record(1, time_us=5.0), make_record(2, time_us=50.0), *map(make_record, range(3, 603))]
    assert store.merge(iter(offered)) == MergeCounts(added=600, improved=1, kept=1)
    assert store.merge(offered) == MergeCounts(added=0, improved=0, kept=602)
    assert store.merge([]) == MergeCounts(0, 0, 0)
    assert store.merge([make_record(0, time_us=t) for t in (5.0, 4.0, 6.0)]) == MergeCounts(1, 1, 1)


@settings(max_examples=40, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_the_order_of_a_merge_does_not_matter(store, make_record, data):
    few, model = st.sampled_from, make_record(1)
    dates = few(["2025-01-01T00:00:00+00:00", "2025-01-01T00:00:00.500000+00:00"])
    records = st.builds(
        make_record,
        st.just(1),
        stamp=few([model.stamp, Stamp("measured", "r1", "", "")]),
        time_us=few([1.0, 2.0]),
        data=few([b"\x01", b"\xff"]),
        template=few(["a", "B", "é"]),
        details=few([{}, {"timed_out": True}, {"timed_out": False}, {"seed": 1, "timed_out": True}]),
        created=dates,
        admission=few(["checked", "pending"]),
    )
    runs = st.builds(DeviceRun, st.just(model.key), st.just("t"), few(["", "hung"]), st.just({}), dates, st.just({}))
    entries = data.draw(st.lists(records | runs, min_size=2, max_size=10))
    outcomes = []
    for order in (entries, data.draw(st.permutations(entries)), entries[::-1] * 2):
        store.merge(order)
        outcomes.append(list(store.entries()))
        store.remove(outcomes[-1])
    assert outcomes[0] == outcomes[1] == outcomes[2]
    for winner in outcomes[0]:
        if isinstance(winner, DeviceRun):
            rivals = [run for run in entries if isinstance(run, DeviceRun)]
            assert (winner.created, winner.failure) == max((run.created, run.failure) for run in rivals)
            continue
        rivals = [r for r in entries if getattr(r, "stamp", None) == winner.stamp]
        if winner.stamp.evidence == "measured":
            assert winner.created == max(r.created for r in rivals)
        else:
            assert (winner.time_us, winner.data) == min((r.time_us, r.data) for r in rivals)
            assert bool(winner.details.get("timed_out")) == all(r.details.get("timed_out") for r in rivals)


def test_remove_spares_a_record_that_was_improved_meanwhile(store, make_record):
    store.merge(map(make_record, (1, 2, 3)))
    listed = list(store.entries())
    improved = [store.put(make_record(1, time_us=1.0)), store.put(make_record(2, data=b"\0\0\0"))]
    assert store.remove(listed) == 1
    assert list(store.entries()) == improved


@pytest.mark.parametrize("filters", [{}, {"op": "A"}, {"platform": "y"}, {"op": "b", "platform": "x"}, {"op": "none"}])
def test_records_are_filtered_and_ordered_across_pages(store, make_record, monkeypatch, filters):
    monkeypatch.setattr(reader, "_PAGE_ROWS", 3)
    stamps = [Stamp("measured", "r1", "", ""), make_record().stamp]
    ordered = [
        make_record(n, op=op, platform=platform, stamp=stamp)
        for op in ("A", "Z", "b")
        for platform in "xy"
        for n in (9, 10)
        for stamp in stamps
    ]
    store.merge(random.Random(0).sample(ordered, len(ordered)))
    wanted = [r for r in ordered if filters.items() <= r.key._asdict().items()]
    assert list(store.entries(**filters)) == wanted


def test_records_can_be_removed_while_they_stream(store, make_record):
    store.merge(map(make_record, range(1, 1202)))
    assert store.remove(store.entries()) == 1201
    assert len(list(read_records(store.location))) == 0


def test_neighbours_are_whole_shapes_of_the_same_kind(store, make_record):
    other_policy = make_record(110, 64, policy=Policy(True, 0.0, "data"))
    near = [make_record(110, 64), other_policy, make_record(50, 64), make_record(200, 64), make_record(64, 100)]
    strangers = [make_record(101, 64, **{part: "other"}) for part in ("op", "kind", "platform")]
    own = make_record(100, 64)
    store.merge([own, *strangers, *near[::-1]])
    assert store.neighbours(own.key, 9) == near
    assert store.neighbours(own.key, 1) == near[:2]
    assert store.neighbours(own.key, 0) == []
    assert store.neighbours(own.key._replace(kind="unknown"), 3) == []


def test_neighbours_agree_with_a_full_scan(store, make_record):
    rng = random.Random(0)
    shapes = sorted({(rng.randint(1, 9999), rng.randint(1, 9999)) for _ in range(400)})
    store.merge(make_record(*shape) for shape in shapes)
    for _ in range(10):
        wanted = rng.randint(1, 20000), rng.randint(1, 20000)
        nearest = sorted(shapes, key=lambda shape: np.abs(np.log(shape) - np.log(wanted)).sum())[:4]
        assert [r.key.sizes for r in store.neighbours(make_record(*wanted).key, 4)] == nearest
