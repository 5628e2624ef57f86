"""What `explain` says is held against `simulate`, and results turn into a table."""

import sys

import pytest

import tiletune
from tiletune.autotune.cli.output import tiling_cell
from tiletune.autotune.evaluate.port import PortEvaluator

POW = {"op": "Pow", "shapes": [[70000], []], "dtype": "float32", "platform": "Ascend950PR_9599"}


def test_trials_and_slices_have_the_times_that_simulate_gives():
    explanation = tiletune.explain(POW)
    result, (winner,) = explanation.result, [trial for trial in explanation.trials if trial.won]
    assert (explanation.trials[0].origin, explanation.trials[0].simulated_us) == ("baseline", result.rule_time_us)
    assert (winner.knobs, winner.simulated_us) == (dict(result.best.knobs), result.time_us)
    assert set(explanation.slices) == {"tile", "cores"}
    for knob, samples in explanation.slices.items():
        assert [sample.value for sample in samples if sample.won] == [result.best.knobs[knob]]
        for sample in samples[::4]:
            assert sample.simulated_us == tiletune.simulate(POW, knobs={**winner.knobs, knob: sample.value}).time_us


def test_the_parts_of_the_time_add_up_and_name_the_cause():
    explanation = tiletune.explain(POW)
    parts = {part.part: part for part in explanation.time_spent}
    assert sum(part.rule_us for part in parts.values()) == pytest.approx(explanation.result.rule_time_us)
    assert sum(part.best_us for part in parts.values()) == pytest.approx(explanation.result.time_us)
    assert "the kernel's other phases" not in parts  # which would take up whatever the others miss
    # Fewer blocks are launched, at the price of more work for each.
    more_work = explanation.result.rule.block_dim / explanation.result.best.block_dim
    assert parts["vector work"].best_us == pytest.approx(parts["vector work"].rule_us * more_work, rel=0.25)
    assert explanation.why.index("launch") < explanation.why.index("adds") < explanation.why.index("vector work")


@pytest.mark.parametrize(("options", "cause"), [({"min_gain": 90}, "90% margin"), ({"max_cores": 8}, "--max-cores 8")])
def test_every_faster_trial_says_why_it_was_passed_over(options, cause):
    explanation = tiletune.explain(POW, **options)
    faster = [trial for trial in explanation.trials if (trial.simulated_us or 1e9) < explanation.result.time_us]
    assert faster
    assert all(cause in trial.passed_over for trial in faster)


def test_a_change_to_the_kernel_is_labelled_and_is_no_tiling():
    explanation = tiletune.explain(POW | {"shapes": [[3_000_000], []]})
    changes = {change["change"]: change for change in explanation.to_json()["kernel_changes"]}
    assert set(changes) == {"a second buffer for output", "half the vector work"}
    assert all(change["needs"] == "a new kernel" for change in changes.values())
    assert 1 < changes["half the vector work"]["speedup"] <= 2


def test_without_a_cost_model_a_few_safe_tilings_are_simulated_and_none_is_predicted(cli, jsonl, tmp_path, monkeypatch):
    monkeypatch.setattr(PortEvaluator, "model", None)
    explanation = tiletune.explain(POW)
    winner = explanation.result.best
    assert set(explanation.slices) == {"tile", "cores"} and sum(trial.won for trial in explanation.trials) == 1
    for knob, samples in explanation.slices.items():
        assert len(samples) <= 8 and [sample.value for sample in samples if sample.won] == [winner.knobs[knob]]
        for sample in samples:
            alone = tiletune.simulate(POW, knobs={**winner.knobs, knob: sample.value})
            assert (sample.predicted_us, sample.simulated_us, alone.ok) == (None, alone.time_us, True)
    done = cli("explain", jsonl(POW), "--html", tmp_path / "why.html")
    for text in (done.out, (tmp_path / "why.html").read_text().partition("<body>")[2]):
        assert "winner" in text and "predicted" not in text.lower()


def test_a_launch_of_fewer_blocks_than_cores_says_that_cores_is_a_limit():
    few, all_used = (tiletune.simulate(POW, knobs={"cores": 29, "tile": tile}).tiling for tile in (8192, 64))
    assert (few.block_dim, all_used.block_dim) == (9, 29)
    assert "upper limit" in tiling_cell(few) and "upper limit" not in tiling_cell(all_used)


def test_the_terminal_fits_80_columns_and_the_page_keeps_a_name_as_text(cli, jsonl, tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    page = tmp_path / "why.html"
    done = cli("explain", jsonl(POW | {"name": "<script>x</script>"}, POW | {"dtype": "int64"}), "--html", page)
    assert done.status == 1
    assert max(map(len, done.out.splitlines())) <= 80
    assert all(words in done.out for words in ("WINNER", "ALONG cores", "WITH NEW CODE"))
    assert "&lt;script&gt;" in page.read_text()
    assert page.read_text().count('role="img"') == 3


def test_the_page_replaces_its_own_kind_and_nothing_else(tmp_path):
    page, notes = tmp_path / "why.html", tmp_path / "notes.html"
    notes.write_text("<p>mine</p>")
    for _ in range(2):
        tiletune.explain(POW, html=page, trials=2)
    with pytest.raises(tiletune.InputError):
        tiletune.explain(POW, html=notes)
    assert notes.read_text() == "<p>mine</p>"


def test_results_and_trials_turn_into_a_dataframe():
    pytest.importorskip("pandas")
    comparison = tiletune.compare([POW | {"dtype": "int64"}, POW], jobs=1)
    table, (result,) = comparison.to_dataframe(), comparison.results
    assert (table["best_knobs_cores"][0], table["speedup"][0]) == (result.best.knobs["cores"], result.speedup)
    assert table["error"].notna().tolist() == [False, True]
    assert tiletune.to_dataframe(tiletune.explain(POW).trials)["simulated_us"].min() == result.time_us


def test_a_dataframe_without_pandas_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(tiletune.InputError, match="pip install pandas"):
        tiletune.to_dataframe([])
