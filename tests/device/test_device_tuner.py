import json
import subprocess
import sys
from pathlib import Path

import pytest

from tiletune.autotune.device import device_tuner, lineup
from tiletune.autotune.device.folder import launch_files
from tiletune.autotune.evaluate.port import PortEvaluator
from tiletune.autotune.options import Options
from tiletune.autotune.results import result_of
from tiletune.autotune.search.tune import run_study, tune_case
from tiletune.costmodel.library import model_for

READ = "import json; launch = json.loads((folder / 'case.json').read_text())\n"


@pytest.fixture
def tune(program):
    """Tune against a stand-in that sees `launch`. Returns the record or the error, and the warnings."""

    def tune(case, code, **options):
        warnings = []
        tuner = device_tuner(program(READ + code), repeats=1, warn=warnings.append)
        return tuner(case, Options(**options), (), None).outcome, warnings

    return tune


@pytest.fixture
def unsafe(case_of):
    """The vendor's rule overruns UB by 64 bytes here."""
    return case_of("MatrixDiag", ((134700, 6),), "float16")


def picks(case, **options):
    options = Options(**options)
    return lineup.shortlist(run_study(case, options).finalists, options, model_for(case.platform))


def test_the_device_overrules_the_simulator(case, tune):
    record, warnings = tune(case, "print(9 if launch['baseline'] else 20)")
    result, simulated = result_of(case, record), tune_case(case, Options())
    assert simulated.time_us < simulated.rule_time_us
    assert (result.evidence, result.best, result.time_us, result.speedup, warnings) == ("measured", case.rule, 9, 1, [])
    assert result.reason == "kept the vendor's tiling: nothing was faster on the device"
    only_simulated = {"core_limit", "core_limit_speedups"}  # no device has timed the limit
    assert record.details.keys() == simulated.details.keys() - only_simulated | {"measurements", "output_compared"}
    assert record.policy == simulated.policy


def test_the_device_s_favourite_wins_and_every_time_is_kept(case, tune):
    candidates = picks(case)
    times_us = {case.rule: 10.0} | {tiling: 9.0 - n for n, tiling in enumerate(candidates)}
    by_bytes = {(tiling.block_dim, tiling.data): us for tiling, us in times_us.items()}
    record, _ = tune(case, f"print({by_bytes}[launch['block_dim'], (folder / 'tiling.bin').read_bytes()])")
    result = result_of(case, record)
    assert (result.best, result.time_us, result.rule_time_us, result.speedup_range) == (
        candidates[-1],
        4,
        10,
        (2.5, 2.5),
    )
    assert {case.parse_tiling(row): row["time_us"] for row in record.details["measurements"]} == times_us


def test_a_profile_is_never_read_twice(case, tune):
    """Only the first run leaves a profile, so every later one must fail."""
    code = """
if not (here / "ran").exists():
    (here / "ran").touch()
    (folder / "OpBasicInfo.csv").write_text("Op Name,Task Duration(us)\\nkernel,4\\n")
"""
    error, warnings = tune(case, code)
    assert "candidates failed on the device" in error
    assert len(warnings) == lineup.HANDFUL
    assert all("dropped key" in warning and "left no OpBasicInfo.csv" in warning for warning in warnings)


def test_a_baseline_that_cannot_be_measured_fails_its_problem(case, tune):
    error, _ = tune(case, "sys.exit('no device found')")
    assert "vendor's tiling could not be measured" in error and "no device found" in error


def test_an_unsafe_baseline_is_announced_and_never_wins(unsafe, tune):
    record, warnings = tune(unsafe, "print(100 if launch['harm'] else 200)")
    result = result_of(unsafe, record)
    assert result.best != unsafe.rule and result.speedup == 0.5
    assert "overruns UB" in result.rule_harm and "overruns UB" in warnings[0]
    assert "candidates failed" in tune(unsafe, "print(100 if launch['harm'] else 'crash')")[0]


@pytest.mark.parametrize(("vendor", "others"), [(10, 0.5), (0.009, 0.008)], ids=["no work done", "milliseconds"])
def test_a_time_far_below_the_floor_is_a_failed_run(case, tune, vendor, others):
    error, _ = tune(case, f"print({vendor} if launch['baseline'] else {others})")
    assert "no tiling can take less than" in error


@pytest.mark.parametrize(("which", "compared"), [("True", True), ("False", False), ("launch['baseline']", False)])
def test_a_record_says_whether_the_winner_s_output_was_compared(case, tune, which, compared):
    record, _ = tune(case, f"if {which}: (folder / 'compared').touch()\nprint(10 if launch['baseline'] else 8)")
    assert (record.speedup, result_of(case, record).output_compared) == (1.25, compared)


def test_the_folder_describes_the_launch(case_of):
    case = case_of(
        "SimThreadExponential", ((5000,),), "float32", "Ascend910B2", count=5000, lambd=2.0, seed=7, offset=4
    )
    files = launch_files(case, case.rule)
    launch = json.loads(files["case.json"])
    assert (files["tiling.bin"], case.parse_tiling(launch)) == (case.rule.data, case.rule)
    assert launch.items() >= case.problem.to_json().items()
    assert launch["workspace_bytes"] == case.operator.deployment.workspace_bytes(case.form, case.rule)


def test_the_launch_names_the_real_chip(case_of, tmp_path):
    (chip := tmp_path / "chip.toml").write_text('name = "my910"\nbase = "Ascend910B3"\n')
    case = case_of("MatMulV3", ((64, 128), (128, 32)), "float16", str(chip))
    assert json.loads(launch_files(case, case.rule)["case.json"])["platform"] == "Ascend910B3"


def test_each_run_s_folder_is_removed(case, tune, tmp_path):
    tune(case, "(here / 'seen').write_text(str(folder)); sys.exit(1)")
    assert not Path((tmp_path / "seen").read_text()).exists()


def test_without_a_cost_model_the_finalists_are_shortlisted(case):
    finalists = run_study(case, Options()).finalists
    simulated = set(finalists.times_us)
    chosen = lineup.shortlist(finalists, Options(), None)
    assert chosen and set(chosen) <= simulated


def test_the_shortlist_is_varied_even_after_a_short_search(case):
    chosen = picks(case, trials=1)
    assert len(set(chosen) - {case.rule}) == lineup.HANDFUL
    assert len({tiling.block_dim for tiling in chosen}) >= 3


def test_the_shortlist_spans_keys_unless_told_not_to(case_of):
    case = case_of("MatrixDiag", ((128, 64),), "float32")
    assert len({tiling.key for tiling in picks(case)}) > 1
    assert {tiling.key for tiling in picks(case, same_key=True)} == {case.rule.key}


@pytest.mark.parametrize("verify", ["addresses", "data"])
def test_a_harmful_tiling_is_not_shortlisted(case, monkeypatch, verify):
    condemned = picks(case, verify=verify)[:2]

    def stricter(own, tiling, level="addresses", usual=PortEvaluator.violation):
        return "wrong output" if tiling in condemned and level == verify else usual(own, tiling, level)

    monkeypatch.setattr(PortEvaluator, "violation", stricter)
    chosen = picks(case, verify=verify)
    assert len(chosen) == lineup.HANDFUL and not set(chosen) & set(condemned)


def test_checking_a_command_loads_no_simulator():
    code = "import sys; from tiletune.autotune.device import device_tuner; device_tuner('true'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "numba", "optuna", "scipy"} & set(loaded)
