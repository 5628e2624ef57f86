"""Small problems, a stand-in for the search, and problems that harm the worker that receives them."""

import signal
from dataclasses import replace

import pytest

from tiletune.autotune.records import make_record, policy_of
from tiletune.autotune.records.measured import Measurement
from tiletune.autotune.search import tune as tuner
from tiletune.tiling.case import resolve
from tiletune.tiling.problem import CONTEXTS, Problem


@pytest.fixture
def db(tmp_path):
    return tmp_path / "store.db"


@pytest.fixture
def case():
    def build(elements, **changes):
        row = {"op": "Pow", "shapes": [[elements], []], "dtype": "float32", "platform": "Ascend950PR_9599"}
        return resolve(Problem.parse(row | changes))

    return build


@pytest.fixture
def sweep(case):
    return lambda count: [case(50_000 + 9_770 * step) for step in range(count)]


class Search:
    """Returns the vendor's tiling at once, and notes what it was asked."""

    def __init__(self):
        self.asked, self.hints, self.errors = [], [], {}
        self.time_us, self.timed_out, self.evidence = 10.0, False, "simulated"

    def __call__(self, case, options, hints, model, incumbents=None):
        self.asked.append(case.form.output_elements)
        self.hints.append([hint.sizes for hint in hints])
        if error := self.errors.get(case.form.output_elements):
            raise error
        details = {"rule_harm": None, "speedup_range": [1, 1], "bound_us": 1.0, "reason": "", "unconfirmed": []}
        details |= {"simulations": 7, "timed_out": self.timed_out}
        details["searches"] = [] if self.timed_out else [list(options.search)]
        details["context_speedups"] = dict.fromkeys(CONTEXTS, 1.0)
        policy = policy_of(options, "data")
        record = make_record(case, policy, self.evidence, case.rule, (self.time_us, 10.0), details)
        return record if incumbents is None else Measurement(record)


@pytest.fixture
def search(monkeypatch):
    """Takes the place of `tune_case` in this process."""
    monkeypatch.setattr(tuner, "tune_case", stand_in := Search())
    return stand_in


class _Trap:
    def __init__(self, *call):
        self.call = call

    def __reduce__(self):
        return self.call


@pytest.fixture
def trapped(case):
    """A case that makes a worker call `function` as it unpickles it. By default the worker dies."""

    def build(elements, function=signal.raise_signal, argument=signal.SIGKILL):
        plain = case(elements)
        return replace(plain, problem=replace(plain.problem, name=_Trap(function, (argument,))))

    return build
