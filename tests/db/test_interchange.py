"""Records as JSON, and the sources of a merge."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tiletune.db.fields import from_json, to_json
from tiletune.db.interchange import export_document, read_entries, read_records
from tiletune.db.record import Damaged, DeviceRun, Record, StoredRule
from tiletune.db.store import Store
from tiletune.tiling.errors import StoreError

NEW_IN_VERSION_2 = {"same_bits", "max_cores", "pins", "avoided", "context", "baseline", "files", "admission"}
COUNTS = st.integers(0, 2**63 - 1)


@settings(max_examples=50, derandomize=True, deadline=None)
@given(
    sizes=st.lists(COUNTS, max_size=8),
    time_us=st.floats(0.1, 1e12),
    tiling_key=COUNTS,
    data=st.binary(),
    knobs=st.dictionaries(st.sampled_from(["tile", "axis"]), st.integers()),
)
def test_json_loses_nothing(make_record, sizes, time_us, tiling_key, data, knobs):
    record = make_record(*sizes, time_us=time_us, tiling_key=tiling_key, data=data, knobs=knobs)
    assert from_json(Record, json.loads(json.dumps(to_json(record)))) == record


def test_every_missing_or_null_field_is_named(make_record):
    values = to_json(make_record(1))
    for field in values.keys() - NEW_IN_VERSION_2 - {"cores_only"}:  # no released export has that one
        with pytest.raises(StoreError, match=f"missing.*`{field}`"):
            from_json(Record, {name: value for name, value in values.items() if name != field})
        with pytest.raises(StoreError, match=field):
            from_json(Record, values | {field: None})


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("sizes", [1.5]),
        ("sizes", "12"),
        ("same_key", 1),
        ("verified", "maybe"),
        ("time_us", 0),
        ("time_us", 0.01),
        ("created", "yesterday"),
        ("details", {}),
        ("time_us", 10**400),
        ("block_dim", True),
        ("data", "xyz"),
        ("knobs", {"tile": "big"}),
        ("op", "\ud800"),
    ],
    ids=lambda value: ascii(value)[:16],
)
def test_a_wrong_value_is_named(make_record, field, value):
    with pytest.raises(StoreError, match=field):
        from_json(Record, to_json(make_record(1)) | {field: value})


def test_sources_are_told_apart_by_content(db, tmp_path, make_record):
    records = [make_record(1), make_record(2)]
    with Store(db) as store:
        store.merge(records)
    document = export_document(read_records(db)) | {"note": "simulated times"}
    document["records"][0]["evidence_text"] = "simulated"
    (tmp_path / "export.db").write_text(json.dumps(document))
    with Store(tmp_path / "store.json") as store:
        assert store.merge(read_records(tmp_path / "export.db")).added == 2
        assert store.merge(read_records(tmp_path / "store.json")).kept == 2  # into itself
    assert list(read_records(tmp_path / "store.json")) == records


def test_an_empty_export_has_no_records(path):
    path.write_text(json.dumps(export_document([])))
    assert list(read_records(path)) == []


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": "other"}, "neither a tiletune store nor"),
        ({"version": 3}, "newer release"),
        ({"version": "1"}, "'version'"),
        ({"records": {}}, "'records'"),
    ],
)
def test_a_wrong_export_is_refused_before_any_record(path, make_record, change, cause):
    path.write_text(json.dumps(export_document([make_record(1)]) | change))
    with pytest.raises(StoreError, match=cause):
        read_records(path)


def test_a_missing_source_is_refused_and_not_created(db, tmp_path):
    with pytest.raises(StoreError, match="no store or export"):
        read_records(db)
    assert list(tmp_path.iterdir()) == []


def test_a_wrong_record_costs_only_itself(path, make_record):
    document = export_document([make_record(1), make_record(2)])
    document["records"][0]["time_us"] = 0
    path.write_text(json.dumps(document | {"rules": [7]}))
    rule, wrong, whole = read_entries(path)
    assert isinstance(rule, Damaged) and "record 1" in wrong.why and "time_us" in wrong.why
    assert (wrong.problem, whole) == (make_record(1).problem, make_record(2))


def test_rules_and_runs_go_through_a_store_and_an_export(db, path, make_record):
    record = make_record(1)
    run = DeviceRun(record.key, record.tiling, "hung", record.problem, record.created)
    key = record.key._replace(kind="a family", sizes=())
    rule = StoredRule(key, record.policy, record.stamp, record.problem, {"shapes": []}, {"tree": [1]}, record.created)
    with Store(db) as store:
        store.merge([record, rule, run])
        assert (store.rules(key.op), store.held(record.key).withdrawal(record)) == ([rule], "hung")
    (export := path.with_suffix(".json")).write_text(json.dumps(export_document(read_entries(db))))
    assert list(read_entries(export)) == [run, rule, record]
