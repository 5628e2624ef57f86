import json
import tomllib
from collections import defaultdict
from itertools import permutations

import numpy as np
import pytest

import tiletune
from tiletune.autotune.device.calibration.agreement import agreement
from tiletune.autotune.device.calibration.timings import read_timings
from tiletune.autotune.evaluate import evaluator
from tiletune.tiling.case import resolve
from tiletune.tiling.chips import find_platform
from tiletune.tiling.platform import architecture

CHIP = "Ascend950DT_950x"


@pytest.fixture
def timings(tmp_path, jsonl):
    """Times from a stand-in device: the simulator with constants that the fit does not know."""
    (tmp_path / "truth.toml").write_text(f'base = "{CHIP}"\n[timing]\nhbm_read_share = 0.55\nload_latency_ns = 480')
    rows = []
    for size in (2**16, 2**18, 2**19, 2**20, 2**21, 2**22):
        problem = {"op": "Abs", "shapes": [[size]], "dtype": "float16"}
        case = resolve(tiletune.Problem.parse(problem, str(tmp_path / "truth.toml")))
        for knobs in ({"tile_bytes": tile, "buffers": 1} for tile in (2048, 8192, 65536)):
            rows.append(
                problem | {"knobs": knobs, "time_us": evaluator(case).time_us(case.parse_knobs(knobs)), "group": size}
            )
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


def test_a_profile_gives_its_chips_cold_start_and_its_counters_the_vector_cost(cli, tmp_path):
    """The sizes are so small that the vector cost hardly shows in the total times."""
    (tmp_path / "truth.toml").write_text('base = "910B4"\n[timing]\nfetch_block_ns = 150\nmul = 1.1')
    lines = ["Name,Type,Duration(us),Block Dim,Input Shapes,Input Data Types,Input Formats,Output Shapes,"]
    lines[0] += "Output Data Types,Output Formats,aiv_vec_time(us)"
    for size in (2**12, 2**13, 2**14, 2**15, 2**17, 2**19, 2**20, 2**21):
        problem = {"op": "Mul", "shapes": [[size]] * 2, "dtype": "float32", "context": "in model"}
        run = tiletune.simulate(problem | {"platform": str(tmp_path / "truth.toml")})
        tensors = f"{size};{size},FLOAT;FLOAT,ND;ND,{size},FLOAT,ND"
        lines.append(f"m,Mul,{run.time_us},{run.tiling.block_dim},{tensors},{run.breakdown['vector_us']}")
    (profile := tmp_path / "kernel_details.csv").write_text("\n".join(lines))
    out = tmp_path / "mine.toml"
    (report,) = cli("calibrate", "--timings", profile, "--platform", "910B4", "--out", out, "--json").lines
    fitted = tomllib.loads(out.read_text())["timing"]
    assert fitted["fetch_block_ns"] == pytest.approx(150, rel=0.1)
    assert fitted["mul"] < 1.4 < find_platform("910B4").timing["mul"]
    errors = {name: each["errors"]["elementwise, in model"]["median"] for name, each in report["device"].items()}
    assert errors["held_out"] < 0.04 < 0.1 < errors["before"]
    assert cli("calibrate", "--timings", profile, "--platform", "910B4", "--out", tmp_path / "truth.toml").status == 2


def test_a_constant_that_the_rows_push_past_its_range_is_reported(cli, jsonl, tmp_path):
    rows = [{"op": "Abs", "shapes": [[2**n]], "dtype": "float16", "time_us": 0.5} for n in range(6, 11)]
    done = cli("calibrate", "--timings", jsonl(*rows), "--platform", CHIP, "--out", tmp_path / "mine.toml", "--json")
    assert "c310: launch_ns = 300, the least" in done.lines[0]["on_a_bound"]


def test_no_published_time_beats_the_bound(root):
    rows, skipped = read_timings(root / "benchmarks/timings/vendor_kernels.jsonl", None)
    assert (len(rows), skipped) == (187, {})
    assert [row.case.problem for row in rows if row.measured_us < evaluator(row.case).bound_us()] == []


def test_the_shipped_constants_agree_with_the_published_times(root):
    """The limits are those of docs/benchmarks.md with some slack, as (median, 90th percentile)."""
    rows, skipped = read_timings(root / "benchmarks/timings", None)
    found = agreement(rows, [row.simulated_us(row.case.platform) for row in rows])
    limits = {
        "elementwise": (0.05, 0.15),
        "RmsNorm": (0.12, 0.35),
        "SwiGlu": (0.12, 0.25),
        "Transpose": (0.20, 0.40),
        "elementwise, in model": (0.15, 0.75),
        "RmsNorm, in model": (0.17, 0.55),
        "AddRmsNorm, in model": (0.08, 0.20),
        "SwiGlu, in model": (0.10, 0.25),
        "InterleaveRope, in model": (0.08, 0.15),
        "MatMulV3, back to back": (0.05, 0.12),
    }
    assert not skipped
    for kernels, (median, p90) in limits.items():
        assert found.errors[kernels].median <= median and found.errors[kernels].p90 <= p90, kernels
    assert found.pairs_ordered >= 0.97 * found.pairs
    assert found.worst_pick <= 0.16


def test_a_constant_that_fewer_than_three_shapes_depend_on_stays(cli, timings, jsonl, tmp_path):
    rows = [json.loads(line) for line in timings.read_text().splitlines()]
    rows += [{"op": "Mish", "shapes": [[2**n]], "dtype": "float16", "time_us": 2.0 ** (n - 14)} for n in (19, 20)]
    cli("calibrate", "--timings", jsonl(*rows), "--platform", CHIP, "--out", out := tmp_path / "mine.toml", "--fresh")
    assert tomllib.loads(out.read_text())["timing"]["mish"] == architecture("c310").constants["mish"].value


def test_a_constant_stays_if_the_shapes_use_it_but_cannot_show_it(cli, jsonl, tmp_path):
    """These take all their time to launch."""
    rows = [{"op": "Mish", "shapes": [[n]], "dtype": "float32", "time_us": 2.2} for n in range(8, 64, 8)]
    cli("calibrate", "--timings", jsonl(*rows), "--platform", CHIP, "--out", out := tmp_path / "mine.toml")
    fitted, shipped = tomllib.loads(out.read_text())["timing"], find_platform(CHIP).timing
    assert fitted["launch_ns"] > shipped["launch_ns"] and fitted["mish"] == shipped["mish"]


def test_sweeps_that_were_left_out_of_the_fit_are_ranked_as_on_devices(cli, root):
    folder = root / "benchmarks/declared"
    kernels = [word for file in folder.glob("*.toml") for word in ("--kernel", file)]
    rows, groups = map(json.loads, (folder / "sweeps.jsonl").read_text().splitlines()), defaultdict(list)
    for row, run in zip(rows, cli("simulate", folder / "sweeps.jsonl", "--json", *kernels).lines, strict=True):
        groups[row["group"]].append((row["time_us"], run["time_us"]))
    ordered = [a[1] < b[1] for group in groups.values() for a, b in permutations(group, 2) if a[0] * 1.05 < b[0]]
    gains = [np.divide(max(group), min(group)) for group in groups.values()]
    assert np.mean(ordered) >= 0.95
    assert np.median([abs(ours / measured - 1) for measured, ours in gains]) <= 0.12


def test_a_fit_that_cannot_help_says_so_and_writes_nothing(cli, tmp_path):
    """The second launch is quick only because the first left its code in the cache."""
    lines = ["Name,Type,Duration(us),Input Shapes,Input Data Types,Output Shapes"]
    for shape, time_us in {"16,4,128": 17.29, "16,1,128": 5.66, "256,4,128": 25.2}.items():
        lines.append(f'n,RmsNorm,{time_us},"{shape};128",DT_BF16;DT_BF16,"{shape}"')
    (profile := tmp_path / "slow.csv").write_text("\n".join(lines))
    done = cli("calibrate", "--timings", profile, "--platform", "910_9382", "--out", tmp_path / "mine.toml")
    assert done.status == 2 and "cannot improve" in done.err
    assert not (tmp_path / "mine.toml").exists()


def test_a_table_of_times_is_read(tmp_path):
    (table := tmp_path / "times.csv").write_text(
        'op,shapes,dtype,time_us,mhz,group,cores\nRmsNorm,"48,4096;4096",float16,12.5,1650,first,\n'
    )
    ((row,), _) = read_timings(table, "910B4")
    assert (row.measured_us, row.mhz, row.group) == (12.5, 1650, "first")


def test_a_profile_without_shapes_is_told_its_level(tmp_path):
    (profile := tmp_path / "kernel_details.csv").write_text(
        "Name,Type,Accelerator Core,Start Time(us),Duration(us),Wait Time(us),Block Dim\nn,N/A,N/A,1,5.0,0,0\n"
    )
    with pytest.raises(tiletune.InputError, match="level 1"):
        read_timings(profile, "910B4")
