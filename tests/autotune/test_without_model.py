"""The study runs on the simulator alone, as it must for a kernel that is traced from its source."""

import pytest

import tiletune
from tiletune.autotune.evaluate.port import PortEvaluator
from tiletune.autotune.options import Options
from tiletune.autotune.search.tune import run_study, tune_case
from tiletune.tiling.case import resolve

ROW = {"op": "SwiGlu", "shapes": [[16, 3200]], "dtype": "bfloat16", "platform": "Ascend910B2"}


@pytest.mark.parametrize(("sampler", "trials"), [("screen", None), ("random", 150)])
def test_a_search_without_predictions_comes_close_to_one_with_them(monkeypatch, sampler, trials):
    case = resolve(tiletune.Problem.parse(ROW))
    usual = tune_case(case, Options(min_gain=0))
    monkeypatch.setattr(PortEvaluator, "model", None)
    study = run_study(case, Options(min_gain=0, sampler=sampler, trials=trials))
    assert all(trial.user_attrs["predicted_us"] is None for trial in study.trials)
    assert study.best_value <= 1.1 * usual.time_us < usual.rule_time_us
