import numpy as np
import pytest

import tiletune
from tiletune.costmodel import library
from tiletune.costmodel.calibrate import accuracy
from tiletune.costmodel.model import CostModel
from tiletune.costmodel.terms import Coefficients
from tiletune.tiling.case import resolve
from tiletune.tiling.chips import find_platform

REFIT = "run benchmarks/refit.py"
POW = {"op": "Pow", "shapes": [[300000], []], "dtype": "float32", "platform": "Ascend950PR_9599"}


@pytest.mark.parametrize("name", ["Ascend910B3", "Ascend950PR_9579"])
def test_the_shipped_coefficients_fit_chips_and_problems_that_they_were_not_fitted_on(name):
    chip = find_platform(name)
    found = accuracy(library.shipped(chip.arch), chip, seed=2)
    assert found.median_error < 0.015, REFIT
    assert found.p90_error < 0.10, REFIT
    assert found.rank_correlation > 0.95, REFIT


def test_that_test_notices_wrong_coefficients():
    wrong = CostModel(Coefficients(hbm_read=2))
    assert accuracy(wrong, find_platform("Ascend950PR_9579"), seed=2).p90_error > 0.10


def test_a_batch_scores_as_its_members_do_alone():
    case, tiles = resolve(tiletune.Problem.parse(POW)), np.array([64, 1000, 4167, 7552, 9000])
    batch = library.model_for(case.platform).score(case, "scalar", {"tile": tiles, "cores": 72}).time_us
    alone = [tiletune.simulate(POW, knobs={"tile": int(tile)}).predicted_us for tile in tiles[:-1]]
    assert batch.tolist() == pytest.approx([*alone, np.inf])


def test_a_new_platform_file_is_predicted_at_once_and_can_be_calibrated(tmp_path):
    (tmp_path / "slow.toml").write_text('base = "Ascend950DT_950x"\n[timing]\nlaunch_ns = 5000\npower = 90')
    run = tiletune.simulate(POW | {"platform": str(tmp_path / "slow.toml")})
    assert run.predicted_us == pytest.approx(run.time_us, rel=0.03)
    tiletune.calibrate(str(tmp_path / "slow.toml"))
    assert library.model_for(find_platform(str(tmp_path / "slow.toml"))) != library.shipped("c310")
