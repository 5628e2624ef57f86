import numpy as np
import pytest

import tiletune
from tiletune.costmodel import library
from tiletune.costmodel.calibrate import accuracy
from tiletune.tiling.case import resolve
from tiletune.tiling.chips import chip_names, find_platform

REFIT = "run benchmarks/refit.py"
POW = {"op": "Pow", "shapes": [[300000], []], "dtype": "float32", "platform": "Ascend950PR_9599"}


def test_every_shipped_chip_has_coefficients_for_its_present_constants():
    assert {find_platform(name).calibration for name in chip_names()} == set(library.shipped()), REFIT


@pytest.mark.parametrize("name", ["Ascend910B4", "Ascend950PR_9599"])
def test_the_shipped_coefficients_still_fit_the_machine(name):
    chip = find_platform(name)
    found = accuracy(library.shipped()[chip.calibration], chip, seed=2)
    assert found.median_error < 0.015, REFIT
    assert found.p90_error < 0.10, REFIT
    assert found.rank_correlation > 0.95, REFIT


def test_that_test_notices_a_changed_machine():
    chip = find_platform("Ascend910B4")
    changed = chip.with_timing({"launch_ns": chip.timing["launch_ns"] + 400})
    assert accuracy(library.shipped()[chip.calibration], changed).p90_error > 0.10


def test_a_batch_scores_as_its_members_do_alone():
    case, tiles = resolve(tiletune.Problem.parse(POW)), np.array([64, 1000, 4167, 7552, 9000])
    batch = library.model_for(case.platform).score(case, "scalar", {"tile": tiles, "cores": 72}).time_us
    alone = [tiletune.simulate(POW, knobs={"tile": int(tile)}).predicted_us for tile in tiles[:-1]]
    assert batch.tolist() == pytest.approx([*alone, np.inf])


def test_a_new_platform_file_calibrates_itself_once(tmp_path, monkeypatch):
    (tmp_path / "slow.toml").write_text('base = "Ascend950DT_950x"\n[timing]\nlaunch_ns = 5000\npower = 90')
    problem = POW | {"platform": str(tmp_path / "slow.toml")}
    run = tiletune.simulate(problem)
    assert run.predicted_us == pytest.approx(run.time_us, rel=0.03)
    monkeypatch.setattr(library, "_models", {})
    monkeypatch.setattr(library, "fit", lambda _: pytest.fail("fitted again"))
    assert tiletune.simulate(problem).predicted_us == run.predicted_us
