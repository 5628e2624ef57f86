"""The `limits` format, and the example that times it, on a stand-in for torch."""

import json
import runpy
import sys
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest

import tiletune
from tiletune.tiling.case import resolve
from tiletune.tiling.problem import Problem

NORM = {"op": "RmsNorm", "shapes": [[24, 4, 128], [128]], "dtype": "bfloat16", "platform": "Ascend910B2"}


def limits(db, out, **flags):
    outcomes = tiletune.export(db=db, format="limits", out=out, **flags)
    return json.loads(out.read_text())["limits"], outcomes


def test_any_search_leaves_the_limit_that_a_search_of_limits_finds(shelf, tmp_path):
    free, only = tiletune.tune(NORM, shelf.db), tiletune.tune(NORM, db := tmp_path / "cores.db", cores_only=True)
    assert (free.core_limit, free.core_limit_speedup) == (only.core_limit, pytest.approx(only.speedup))
    assert free.core_limit_share == pytest.approx(min(1, only.saved_us / free.saved_us))
    case = resolve(Problem.parse(NORM))
    smaller = replace(case, platform=replace(case.platform, vector_cores=only.core_limit))
    for store in (shelf.db, db):
        (line,), (outcome,) = limits(store, tmp_path / "limits.json")
        assert (line["op"], line["shapes"], line["vector_cores"]) == ("RmsNorm", NORM["shapes"], only.core_limit)
        assert outcome.tiling == smaller.rule and line["speedup"] == pytest.approx(only.speedup)
    assert limits(db, tmp_path / "limits.json", max_cores=1)[0] == []

    shelf.fail(case, only.best)
    assert limits(shelf.db, tmp_path / "limits.json")[0] == []


def test_a_stored_claim_is_simulated_again_and_a_device_overrules_it(shelf, tmp_path):
    wide = shelf.case("RmsNorm", [[1024, 5120], [5120]], "bfloat16", "Ascend910B2")
    shelf.put(wide, core_limit=2, core_limit_speedups=[2, 2, 2])
    small = shelf.case(**NORM)
    limited = small.rule_for(4)
    shelf.put(small, core_limit=4, core_limit_speedups=[2, 2, 2])
    assert [line["vector_cores"] for line in limits(shelf.db, tmp_path / "limits.json")[0]] == [4]

    timed = {"tiling_key": limited.key, "block_dim": limited.block_dim, "bytes": limited.data.hex(), "time_us": 11.0}
    shelf.put(small, evidence="measured", measurements=[timed])
    lines, outcomes = limits(shelf.db, tmp_path / "limits.json")
    assert lines == [] and any("a device chose another tiling" in outcome.note for outcome in outcomes)


class Chip:
    """Stands in for `torch.npu`. A launch takes a microsecond for each core that its stream had at the capture."""

    def __init__(self):
        self.config, self.stream, self.capturing, self.clock_us = SimpleNamespace(), self.Stream(), None, 0
        self.set_device = self.synchronize = lambda *_: None

    def get_device_name(self, _):
        return "Ascend910B2"

    def Stream(self):
        return {"cube_core_num": 24, "vector_core_num": 48}

    def current_stream(self):
        return self.stream

    def get_stream_limit(self, stream):
        return dict(stream)

    def set_stream_limit(self, stream, cube_num=-1, vector_num=-1):
        assert self.config.allow_internal_format is False
        stream.update(vector_core_num=vector_num)

    def NPUGraph(self):
        graph = SimpleNamespace(time_us=0)
        graph.replay = lambda: setattr(self, "clock_us", self.clock_us + graph.time_us)
        return graph

    @contextmanager
    def graph(self, graph, stream):
        outer, self.stream, self.capturing = self.stream, stream, graph
        yield
        assert stream["vector_core_num"] == 48
        self.stream, self.capturing = outer, None

    def Event(self, enable_timing):
        event = SimpleNamespace(elapsed_time=lambda end: (end.at_us - event.at_us) / 1000)
        event.record = lambda: setattr(event, "at_us", self.clock_us)
        return event

    def launch(self, x, gamma, epsilon):
        if self.capturing:
            self.capturing.time_us += self.stream["vector_core_num"]
        return [self.stream["vector_core_num"]]


@pytest.mark.parametrize("same_bits", [True, False])
def test_the_example_captures_under_the_limit_and_compares(shelf, tmp_path, root, monkeypatch, capsys, same_bits):
    shelf.put(shelf.case(**NORM), core_limit=4, core_limit_speedups=[2, 2, 2])
    limits(shelf.db, out := tmp_path / "limits.json")
    chip = Chip()
    monkeypatch.setitem(sys.modules, "torch", MagicMock(npu=chip, equal=lambda a, b: same_bits or a == b))
    monkeypatch.setitem(sys.modules, "torch_npu", SimpleNamespace(npu_rms_norm=chip.launch))
    monkeypatch.setattr(sys, "argv", ["core_limit.py", str(out)])
    with pytest.raises(SystemExit) as stop:
        runpy.run_path(str(root / "examples/core_limit.py"), run_name="__main__")
    assert bool(stop.value.code) != same_bits
    assert "4 cores: measured 48.00 -> 4.00 us, 12.00x (simulated 2.00x isolated)" in capsys.readouterr().out
