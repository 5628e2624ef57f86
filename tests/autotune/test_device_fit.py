import tomllib

import pytest

import tiletune

CHIP = "Ascend950DT_950x"


@pytest.fixture
def timings(tmp_path, jsonl):
    """Times from a stand-in device: the simulator with constants that the fit does not know."""
    from tiletune.kernels.timing import time_us
    from tiletune.tiling.case import resolve

    (tmp_path / "truth.toml").write_text(f'base = "{CHIP}"\n[timing]\nhbm_read_share = 0.55\nload_latency_ns = 480')
    rows = []
    for size in (2**16, 2**18, 2**19, 2**20, 2**21, 2**22):
        problem = {"op": "Abs", "shapes": [[size]], "dtype": "float16"}
        case = resolve(tiletune.Problem.parse(problem, str(tmp_path / "truth.toml")))
        for knobs in ({"tile_bytes": tile, "buffers": 1} for tile in (2048, 8192, 65536)):
            rows.append(problem | {"knobs": knobs, "time_us": time_us(case, case.parse_knobs(knobs)), "group": size})
    return jsonl(*rows, rows[0] | {"op": "CopyIn"})


def test_the_fit_recovers_a_devices_constants_and_writes_a_platform(cli, timings, tmp_path):
    out = tmp_path / "mine.toml"
    (report,) = cli("calibrate", "--timings", timings, "--platform", CHIP, "--out", out, "--json").lines
    fitted = tomllib.loads(out.read_text())["timing"]
    assert fitted["hbm_read_share"] == pytest.approx(0.55, rel=0.05)
    assert fitted["load_latency_ns"] == pytest.approx(480, rel=0.08)
    errors = {name: each["errors"]["elementwise"]["median"] for name, each in report["device"].items()}
    assert errors["held_out"] < 0.03 < errors["roofline"]
    assert report["skipped"] == {"unknown operator 'CopyIn'": 1}
    assert cli("platforms", out, "--json").lines[0]["platform"] == CHIP


def test_a_row_without_a_time_is_named(cli, jsonl, tmp_path):
    rows = jsonl({"op": "Abs", "shapes": [[64]], "dtype": "float16", "platform": CHIP, "time_us": "fast"})
    done = cli("calibrate", "--timings", rows, "--out", tmp_path / "mine.toml")
    assert done.status == 2
    assert "problems.jsonl:1: time_us" in done.err
    assert not (tmp_path / "mine.toml").exists()
