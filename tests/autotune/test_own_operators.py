"""Users' own kernels: declared in TOML, or plugged in from another package."""

import json
import os
import subprocess
import sys

import pytest

import tiletune
from tiletune.tiling import registry

DECLARATION = 'inputs = 2\ndtypes = ["fp16"]\ninstructions = ["mul", "exp"]\n'
PROBLEM = {"shapes": [[48, 4096], [4096]], "dtype": "float16", "platform": "Ascend910B2"}


@pytest.fixture
def declared(tmp_path):
    def write(more=""):
        (tmp_path / "mine.toml").write_text(DECLARATION + more)
        return PROBLEM | {"op": str(tmp_path / "mine.toml")}

    return write


def test_the_usual_rule_is_a_core_per_4_kib_and_the_largest_double_buffered_tile(declared):
    small = declared() | {"shapes": [[10240], [10240]]}
    assert tiletune.rule(small).knobs == {"cores": 5, "tile_bytes": 196352 // 6 // 256 * 256, "buffers": 2}


def test_missing_buffers_is_two_if_they_fit_else_one(declared):
    runs = [tiletune.simulate(declared(), knobs={"tile_bytes": size}) for size in (16384, 49152, 98304)]
    assert [(run.tiling.knobs["buffers"], run.ok) for run in runs] == [(2, True), (1, True), (1, False)]


def test_blocks_may_outnumber_the_cores(declared):
    run = tiletune.simulate(declared(), knobs={"cores": 192})
    assert (run.ok, run.tiling.block_dim, run.breakdown["busy_cores"]) == (True, 192, 48)


def test_only_the_declared_knobs_move_from_the_stated_baseline(declared):
    result = tiletune.tune(declared('knobs = ["tile_bytes"]\n[baseline]\ncores = 8\ntile_bytes = 512\nbuffers = 1'))
    assert result.rule.knobs == {"cores": 8, "tile_bytes": 512, "buffers": 1}
    assert (result.best.knobs["cores"], result.best.knobs["buffers"]) == (8, 1)
    assert result.speedup > 2


def test_editing_a_declaration_makes_its_records_stale(declared):
    tiletune.tune(declared())
    assert not tiletune.tune(declared("temporaries = 3")).cached


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ("temporaries = -1", "temporaries must be from 0 to 32"),
        ('knobs = ["tiles"]', "unknown knob 'tiles'"),
        ("input = 3", "unknown key 'input'"),
        ('name = "a b;"', "name must be"),
        ("[baseline]\nbuffers = 3", "from 1 to 2"),
        ("inputs = 2", "line 4|end of document"),
    ],
)
def test_a_bad_declaration_is_named_with_its_fault(declared, more, words):
    with pytest.raises(tiletune.InputError, match=f"mine.toml.*({words})"):
        tiletune.rule(declared(more))


def test_the_example_kernel_tunes_by_name_on_both_families(root, monkeypatch):
    monkeypatch.setattr(registry, "_declared", {})
    problem = PROBLEM | {"op": tiletune.declare(root / "examples/swiglu.toml")}
    results = tiletune.tune([problem, problem | {"platform": "Ascend950PR_9579"}])
    assert [result.speedup > 1.2 for result in results] == [True, True]


def test_the_example_plug_in_is_found_tuned_and_passes_the_contract(root, tmp_path):
    info = tmp_path / "flip_rows-0.1.dist-info"  # what installing it would leave; .ci/install does install it
    info.mkdir()
    (info / "METADATA").write_text("Name: flip-rows\nVersion: 0.1\n")
    (info / "entry_points.txt").write_text("[tiletune.operators]\nflip_rows = flip_rows:OPERATOR\n")
    env = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (tmp_path, root / "examples/plugin", root / "src")))}
    flags = "tune --op flip_rows --shape 500,300 --dtype float16 --platform 910B2 --json"
    result = json.loads(subprocess.check_output([sys.executable, "-m", "tiletune", *flags.split()], env=env))
    assert (result["op"], result["verified"], result["speedup"] > 1.03) == ("FlipRows", "data", True)
    subprocess.run([sys.executable, "-m", "pytest", "-q", root / "examples/plugin"], env=env, check=True)
