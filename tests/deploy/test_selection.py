"""Which record is exported, and what is said about it."""

from dataclasses import replace

import pytest

from tiletune.autotune.deploy import FORMATS, export
from tiletune.autotune.results import Failure
from tiletune.db.interchange import read_records
from tiletune.db.record import Policy
from tiletune.tiling.errors import InputError, StoreError


def patched(tiling, **fields):
    return replace(tiling, data=tiling.struct.patch(tiling.data, fields))


@pytest.mark.parametrize("format", [name for name in FORMATS if name not in ("bank", "limits")])  # they hold less
def test_every_format_answers_in_order_and_leaves_out_what_fails(shelf, tmp_path, format):
    good, broken, untuned = (shelf.case(shapes=[[count], []]) for count in (30000, 30001, 30002))
    shelf.put(good, unconfirmed=["a new key"])
    short = patched(shelf.tiling(broken), ubTail=1)
    shelf.put(broken, short)
    unread, before, out = Failure({"op": "?"}, "unreadable"), list(read_records(shelf.store.location)), tmp_path / "out"

    outcomes = export([untuned, good, unread, broken], shelf.db, format, out)

    assert "tiletune tune" in outcomes[0].error and outcomes[2] is unread and "never written" in outcomes[3].error
    assert outcomes[1].included and outcomes[1].path.exists() and outcomes[1].tiling == shelf.tiling(good)
    assert list(outcomes[1].to_json())[:3] == ["op", "shapes", "dtype"]
    written = b"".join(path.read_bytes() for path in ([out] if out.is_file() else out.rglob("*")) if path.is_file())
    assert format == "kit" or (b"not run on an NPU" in written and b"a new key" in written)  # a kit claims no time
    assert short.data not in written and short.data.hex()[:96].encode() not in written
    assert list(read_records(shelf.store.location)) == before


def test_a_missing_store_is_refused_and_not_created(tmp_path):
    with pytest.raises(StoreError, match="there is no store"):
        export(None, tmp_path / "none.db", "csv", tmp_path / "out.csv")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("format", "variants", "complaint"),
    [
        ("xml", {}, "one of cpp"),
        ("bin", {"exponent": "2"}, "for the format cpp"),
        ("cpp", {"seed": "2"}, "takes exponent"),
        ("cpp", {"exponent": "two"}, "must be a number"),
    ],
)
def test_wrong_calls_are_refused(shelf, tmp_path, format, variants, complaint):
    with pytest.raises(InputError, match=complaint):
        export(None, shelf.db, format, tmp_path / "out", variants=variants)


def test_the_default_policy_is_preferred_and_another_is_named(shelf, tmp_path):
    case = shelf.case()
    shelf.put(case, shelf.tiling(case, 1), speedup=3, policy=Policy(False, 0.0, "data"))
    assert "--min-gain 0" in export([case], shelf.db, "csv", tmp_path / "t.csv")[0].note
    shelf.put(case)
    (outcome,) = export(None, shelf.db, "csv", tmp_path / "t.csv")
    assert (outcome.tiling, outcome.note) == (shelf.tiling(case), None)


def test_same_key_refuses_a_record_under_another_key(shelf, tmp_path):
    case = shelf.case("MatrixDiag", [[50, 8]])
    assert shelf.put(case).tiling_key != case.rule.key
    (outcome,) = export([case], shelf.db, "bin", tmp_path / "out", same_key=True)
    assert not outcome.included and "--same-key" in outcome.note and not list(tmp_path.rglob("*.bin"))


def test_a_stale_record_is_replayed_on_data(shelf, tmp_path):
    safe, wrong = (shelf.case("SimThreadExponential", [[count]], platform="910B2") for count in (3000, 3001))
    shelf.put(safe, safe.rule, stale=True, policy=Policy(False, 3.0, "addresses"))
    shelf.put(wrong, patched(wrong.rule, end=0.5, start=0.6), stale=True)
    first, second = export([safe, wrong], shelf.db, "csv", tmp_path / "t.csv")
    assert (first.stale, first.verified) == (True, "data") and "another simulator version" in first.note
    assert "wrong output" in second.error


def test_a_safe_record_stands_in_for_a_preferred_one_that_fails(shelf, tmp_path):
    case = shelf.case()
    shelf.put(case)
    shelf.put(case, patched(case.rule, ubTail=1), evidence="measured")
    (outcome,) = export([case], shelf.db, "csv", tmp_path / "t.csv")
    assert outcome.evidence == "simulated" and "a preferred record fails the check" in outcome.note


def test_knobs_that_contradict_the_checked_bytes_are_refused(shelf, tmp_path):
    case = shelf.case("Abs", [[30000]])
    shelf.put(case, replace(case.rule, knobs=dict(case.rule.knobs) | {"tile_bytes": 2**20}))
    assert "its knobs" in export([case], shelf.db, "cpp", tmp_path / "t.h")[0].error
