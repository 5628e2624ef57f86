from dataclasses import replace

import pytest

from tiletune.autotune.records import make_record
from tiletune.db.record import Policy
from tiletune.db.store import Store
from tiletune.tiling.case import resolve
from tiletune.tiling.problem import CONTEXTS, Problem


def _write(top, files):
    for name, text in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(text)
    return top


def _contents(top):
    return {path.relative_to(top).as_posix(): path.read_bytes() for path in top.rglob("*") if path.is_file()}


def _put(db, row, tiling=None, speedup=2.0, **knobs):
    """A made-up record, so that the test chooses the winner."""
    case = resolve(Problem.parse(row))
    tiling = tiling or case.parse_knobs(knobs)
    details = {"rule_harm": None, "speedup_range": [1, speedup], "bound_us": 0.1, "reason": "", "unconfirmed": []}
    details["context_speedups"] = dict.fromkeys(CONTEXTS, speedup)
    record = make_record(case, Policy(False, 3.0, "data"), "simulated", tiling, (10 / speedup, 10.0), details)
    with Store(db) as store:
        store.put(replace(record, details=record.details | {"bit_change": None}))
    return tiling


@pytest.fixture
def write():
    return _write


@pytest.fixture
def contents():
    return _contents


@pytest.fixture
def put():
    return _put


@pytest.fixture
def db(tmp_path):
    return tmp_path / "store.db"
