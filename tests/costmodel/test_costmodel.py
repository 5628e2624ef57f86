import numpy as np
import pytest

import tiletune
from tiletune.costmodel import library
from tiletune.costmodel.calibrate import accuracy
from tiletune.costmodel.features import features
from tiletune.costmodel.model import CostModel, probe_knobs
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


def transpose(shape, perm, dtype, platform):
    return {"op": "Transpose", "shapes": [shape], "attrs": {"perm": perm}, "dtype": dtype, "platform": platform}


@pytest.mark.parametrize(
    ("problem", "template", "knobs"),
    [
        pytest.param(
            transpose([34, 40, 63, 16], [3, 1, 0, 2], "float32", "Ascend950PR_9579"),
            "cut_twice",
            {"position": 2, "axis": 3, "extent1": 2, "extent3": 15, "extent0": 33, "cores": 56},
            id="the first cores have all the full tiles",
        ),
        pytest.param(
            transpose([3, 3, 155, 3, 103], [3, 4, 1, 0, 2], "int64", "Ascend950PR_9599"),
            "gather",
            {"in_axes": 1, "out_axes": 1, "grid_order": 1, "in_factor": 80, "out_factor": 139, "cores": 69},
            id="the tails of two axes come last",
        ),
        pytest.param(
            {
                "op": "SwiGlu",
                "shapes": [[298, 6, 176]],
                "attrs": {"dim": 1},
                "dtype": "float16",
                "platform": "Ascend910B2",
            },
            "tiles",
            {"buffers": 1, "tile_columns": 464, "tile_rows": 25, "cores": 14},
            id="the bottom tiles are dealt last",
        ),
        pytest.param(
            POW | {"op": "MatrixDiag", "shapes": [[4170685, 1]], "dtype": "float16"},
            "copy",
            {"ub_bytes": 253952, "cores": 70},
            id="the stores only start when HBM has served the loads",
        ),
    ],
)
def test_a_tiling_that_averages_would_flatter_is_predicted_closely(problem, template, knobs):
    run = tiletune.simulate(problem, template=template, knobs=knobs)
    assert run.predicted_us == pytest.approx(run.time_us, rel=0.1)


def test_output_that_is_stored_twice_counts_twice():
    case = resolve(tiletune.Problem.parse(POW | {"op": "MatrixDiag", "shapes": [[100000, 2]], "dtype": "int64"}))
    (phase,) = features(probe_knobs(case, "simt", {"ub_bytes": 221184, "cores": 66}))
    zeros, diagonal = 100000 * 4 * 8, 100000 * 2 * 8
    assert (phase.read.payload[0], phase.written.payload[0]) == pytest.approx((diagonal, zeros + diagonal))
