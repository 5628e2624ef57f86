"""Stores for the exports to read. Their records are made up, so that each test chooses the winners."""

import itertools
from dataclasses import replace

import pytest

from tiletune.autotune.records import make_record
from tiletune.db.record import Policy
from tiletune.db.store import Store
from tiletune.kernels.check import harm
from tiletune.tiling.case import resolve
from tiletune.tiling.problem import Problem

DEFAULT_POLICY = Policy(False, 3.0, "data")


def other_tilings(case):
    """Safe tilings that are not the vendor's."""
    seen = {case.rule}
    for layout in case.layouts:
        for values in itertools.product(*(knob.values[::-1][:4] for knob in layout.knobs)):
            knobs = dict(layout.fixed) | {knob.name: int(value) for knob, value in zip(layout.knobs, values)}
            tiling = case.tiling(layout.template, knobs)
            if tiling not in seen and not harm(case, tiling, "addresses"):
                seen.add(tiling)
                yield tiling


class Shelf:
    def __init__(self, db):
        self.db, self.store = db, Store(db)

    @staticmethod
    def case(op="Pow", shapes=((30000,), ()), dtype="float32", platform="Ascend950PR_9599", name=None, **attrs):
        row = {"op": op, "shapes": shapes, "dtype": dtype, "platform": platform, "name": name, "attrs": attrs}
        return resolve(Problem.parse(row))

    @staticmethod
    def tiling(case, nth=0):
        return next(itertools.islice(other_tilings(case), nth, None))

    def put(self, case, tiling=None, speedup=2.0, evidence="simulated", policy=DEFAULT_POLICY, stale=False, **details):
        tiling = tiling or self.tiling(case)
        speedup = 1.0 if tiling == case.rule else speedup
        usual = {"rule_harm": None, "speedup_range": [1.0, speedup], "bound_us": 1.0, "reason": "", "unconfirmed": []}
        record = make_record(case, policy, evidence, tiling, (10 / speedup, 10.0), usual | details)
        return self.store.put(replace(record, stamp=record.stamp._replace(simulator="old")) if stale else record)


@pytest.fixture
def shelf(tmp_path, monkeypatch):
    monkeypatch.setenv("TILETUNE_DB", str(tmp_path / "unused.db"))
    shelf = Shelf(tmp_path / "store.db")
    yield shelf
    shelf.store.close()
