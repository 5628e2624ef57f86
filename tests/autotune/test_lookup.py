import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

import tiletune
from tiletune.autotune.evaluate import evaluator
from tiletune.autotune.records import case_of, tiling_of
from tiletune.db.fields import to_json
from tiletune.db.interchange import read_records
from tiletune.db.store import Store
from tiletune.tiling.problem import CONTEXTS

POW = {"op": "Pow", "shapes": [[40000], [40000]], "dtype": "float16", "platform": "Ascend950PR_9599"}
NEAR = POW | {"shapes": [[41007], [41007]]}
RANDOM = {"op": "SimThreadExponential", "shapes": [[256 * 2497]], "dtype": "float32", "platform": "Ascend910B2"}


def make_stale(**changes):
    with Store() as store:
        (record,) = read_records(store.location)
        store.remove([record])
        store.put(replace(record, stamp=record.stamp._replace(simulator="0"), **changes))


def test_an_empty_store_gives_the_rule_and_is_not_created():
    found = tiletune.lookup(POW)
    assert (found.source, found.tiling) == ("rule", tiletune.rule(POW))
    assert not os.path.exists(os.environ["TILETUNE_DB"])  # noqa: PTH110


def test_an_exact_hit_loads_nothing_heavy():
    best = tiletune.tune(POW).best
    script = f"import sys, tiletune; print(tiletune.lookup({POW}).tiling.data.hex(), *sys.modules)"
    served, *modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert served == best.data.hex()
    assert not {"numba", "optuna", "sqlalchemy", "numpy"} & set(modules)


def test_per_call_values_stay_out_of_the_key_and_come_back_in_the_bytes():
    tiletune.tune(RANDOM | {"attrs": {"seed": 1}})
    call = RANDOM | {"attrs": {"seed": 2**32 + 9, "offset": 14, "lambd": 0.5}}
    found = tiletune.lookup(call)
    wanted = {"key0": 9, "key1": 1, "offset_t_low": 3, "state": 2, "lambda": 0.5}
    assert (found.source, found.tiling.knobs["trim_passes"]) == ("tuned", 1)
    assert wanted.items() <= found.tiling.fields.items()
    assert tiletune.check(call, found.tiling).ok


def test_a_miss_borrows_from_the_nearest_shape_unless_told_not_to(tmp_path):
    tiletune.tune(POW)
    borrowed = tiletune.lookup(NEAR)
    assert borrowed.source == "nearest"
    assert tiletune.check(NEAR, borrowed.tiling).ok
    assert borrowed.speedup - 1 >= 0.9 * (tiletune.tune(NEAR, tmp_path / "other.db").speedup - 1)
    assert tiletune.lookup(NEAR, nearest=False).source == "rule"
    assert tiletune.lookup(NEAR | {"dtype": "int32"}).source == "rule"
    with Store() as store:
        assert len(list(read_records(store.location))) == 1


def test_a_miss_borrows_a_sturdy_tiling_where_the_fastest_is_fragile(tmp_path):
    """Here the fastest tilings use every core, and lose on a perturbed chip."""
    row = POW | {"op": "Transpose", "dtype": "float16", "attrs": {"perm": [1, 0, 2]}}
    neighbour, asked = (row | {"shapes": [[n, 32, 128]]} for n in (104, 96))
    tiletune.tune(neighbour, verify="addresses")
    tuned = tiletune.tune(asked, tmp_path / "other.db", verify="addresses")
    assert tiletune.lookup(asked).speedup - 1 >= 0.8 * (tuned.speedup - 1) > 0


def test_the_default_policys_record_is_preferred_and_another_is_named():
    tiletune.tune(POW, min_gain=500)
    assert "--min-gain 500" in tiletune.lookup(POW).notes[0]
    best = tiletune.tune(POW).best
    assert (tiletune.lookup(POW).tiling, tiletune.lookup(POW).notes) == (best, ())


def test_another_process_s_record_is_seen_at_once():
    assert tiletune.lookup(POW).source == "rule"
    subprocess.run([sys.executable, "-c", f"import tiletune; tiletune.tune({POW})"], check=True)
    assert tiletune.lookup(POW).source == "tuned"


def test_a_stale_record_is_served_as_stale_and_tuned_again():
    best = tiletune.tune(POW).best
    make_stale()
    found = tiletune.lookup(POW)
    assert (found.source, found.stale, found.tiling) == ("tuned", True, best)
    assert "simulator version" in found.notes[0]
    assert not tiletune.tune(POW).cached
    assert not tiletune.lookup(POW).stale


def test_a_stale_record_that_fails_the_check_is_not_served():
    tiletune.tune(POW)
    make_stale(block_dim=1)
    assert tiletune.lookup(POW).source == "rule"


@pytest.fixture
def first_format(root, tmp_path):
    """A store written by the first release, and its records as that release exported them. Never regenerate these."""
    return shutil.copy(root / "tests/data/store_v1.db", tmp_path), json.loads(
        (root / "tests/data/store_v1.json").read_text()
    )


def test_a_store_of_the_first_format_opens_whole_and_serves_every_record_that_loses_nowhere(first_format):
    db, exported = first_format
    with Store(db) as store:
        records = list(read_records(store.location))
    assert all(old.items() <= to_json(record).items() for record, old in zip(records, exported, strict=True))
    assert len({record.key.op for record in records}) == 6
    for record in records:
        found = tiletune.lookup(record.problem, db, same_key=record.policy.same_key)
        case, tiling = case_of(record), tiling_of(case_of(record), record)
        times_us = [[evaluator(case.in_context(at)).time_us(each) for each in (tiling, case.rule)] for at in CONTEXTS]
        if any(ours > 1.001 * vendors for ours, vendors in times_us) and not record.details["rule_harm"]:
            assert found.tiling != tiling and "longer than the baseline" in " ".join(found.notes)
        else:
            assert (found.source, found.tiling) == ("tuned", tiling)


def test_a_store_of_the_first_format_takes_new_records(first_format):
    db, exported = first_format
    tiletune.tune(POW | {"shapes": [[77777], []]}, db)
    with Store(db) as store:
        assert len(list(read_records(store.location))) == len(exported) + 1
