"""The search as an Optuna study: what it records, and that its sampler, trials and callbacks decide the result."""

import optuna
import pytest
from optuna.trial import TrialState

import tiletune
from tiletune.autotune.options import Options
from tiletune.autotune.search.finalists import Finalists
from tiletune.autotune.search.tune import run_study
from tiletune.tiling.case import resolve

POW = {"op": "Pow", "shapes": [[300000], []], "dtype": "float32", "platform": "Ascend950PR_9599"}
ROPE = {
    "op": "InterleaveRope",
    "shapes": [[1, 128, 256, 64], [1, 1, 256, 64], [1, 1, 256, 64]],
    "dtype": "bfloat16",
    "platform": "Ascend910B2",
}


def case_of(problem):
    return resolve(tiletune.Problem.parse(problem))


def only_study(storage):
    (name,) = optuna.get_all_study_names(storage)
    return optuna.load_study(study_name=name, storage=storage)


def test_the_rule_is_trial_0_and_the_best_trial_is_the_winner_under_its_knobs_names():
    storage = optuna.storages.InMemoryStorage()
    result = tiletune.tune(POW, storage=storage, min_gain=0)
    study = only_study(storage)
    assert (study.trials[0].value, study.trials[0].params["tile"]) == (result.rule_time_us, result.rule.knobs["tile"])
    assert study.best_params == {"layout": "scalar", **result.best.knobs}
    assert study.best_trial.user_attrs["simulated_us"] == tiletune.simulate(POW, result.best).time_us
    assert study.best_trial.user_attrs["predicted_us"] == pytest.approx(
        tiletune.simulate(POW, result.best).predicted_us
    )
    assert len(study.trials) == result.simulations


def test_the_sampler_decides_the_result():
    def pinned(base):
        with pytest.warns(optuna.exceptions.ExperimentalWarning):
            return optuna.samplers.PartialFixedSampler({"cores": 60, "tile": 2560}, base)

    for base in (optuna.samplers.RandomSampler(0), tiletune.ScreeningSampler()):
        record = run_study(case_of(POW), Options(sampler=pinned(base), trials=5, min_gain=0))
        assert [dict(tiling.knobs) for tiling in record.finalists.times_us][1:] == [{"tile": 2560, "cores": 60}]


def test_the_screening_sampler_learns_from_the_trials_and_not_from_the_model_alone(monkeypatch):
    """On a simulator that is slow with many blocks, which the cost model knows nothing of, the trials lead to few."""
    options, simulate = Options(min_gain=0, trials=8), Finalists._simulate
    usual = run_study(case_of(POW), options)
    monkeypatch.setattr(Finalists, "_simulate", lambda self, t: simulate(self, t) * (1.3 if t.block_dim > 58 else 1))
    odd = run_study(case_of(POW), options)
    assert odd.trials[1].params == usual.trials[1].params  # the model's own pick
    assert min(tiling.block_dim for tiling in list(usual.finalists.times_us)[1:]) > 58
    assert 37 < odd.finalists.ranked()[0].block_dim <= 58


def test_no_trials_are_spent_on_a_gain_that_the_margin_would_refuse():
    usual, hopeless = (run_study(case_of(POW), Options(min_gain=margin)) for margin in (0, 60))
    assert len(hopeless.trials) == 2 < len(usual.trials)


def test_a_callback_can_stop_the_study_and_can_add_trials():
    stopped = tiletune.tune(POW, callbacks=[lambda study, trial: study.stop()])
    assert (stopped.best, stopped.simulations) == (stopped.rule, 1)

    def suggest_once(study, trial):
        if trial.number == 0:
            study.enqueue_trial({"layout": "scalar", "tile": 1024, "cores": 7})

    study = run_study(case_of(POW), Options(callbacks=[suggest_once]))
    assert study.trials[1].user_attrs["knobs"] == {"tile": 1024, "cores": 7}
    assert study.best_value < study.trials[0].value / 1.1


def test_an_ordinary_sampler_is_scored_by_the_model_and_only_its_promising_trials_are_simulated():
    study = run_study(case_of(ROPE), Options(sampler=optuna.samplers.RandomSampler(0), trials=60))
    assert len(study.trials) >= 60
    complete = study.get_trials(states=(TrialState.COMPLETE,))
    assert 1 < sum("simulated_us" in trial.user_attrs for trial in complete) < len(complete) / 2
    assert all(t.value == t.user_attrs.get("simulated_us", t.user_attrs["predicted_us"]) for t in complete)
    assert "simulated_us" in study.best_trial.user_attrs
    assert all("pruned_because" in trial.user_attrs for trial in study.get_trials(states=(TrialState.PRUNED,)))


def test_a_stored_study_goes_on_where_it_stopped(cli, jsonl, tmp_path):
    url, problems = f"sqlite:///{tmp_path}/studies.db", jsonl(POW)
    (first,) = cli("tune", problems, "--storage", url, "--min-gain", 0, "--json").lines
    count, weak = len(only_study(url).trials), ("--sampler", "random", "--trials", 2)
    (again,) = cli("tune", problems, "--storage", url, "--min-gain", 0, "--force", *weak, "--json").lines
    origins = [trial.user_attrs["origin"] for trial in only_study(url).trials]
    assert (len(origins), origins.count("baseline")) == (count + 2, 1)
    assert again["best"] == first["best"]


def test_a_search_for_a_core_limit_does_not_resume_the_study_of_all_tilings():
    storage = optuna.storages.InMemoryStorage()
    tiletune.tune(POW, storage=storage)
    limited = tiletune.tune(POW, storage=storage, cores_only=True)
    assert limited.best == tiletune.tune(POW, cores_only=True, force=True).best
    assert len(optuna.get_all_study_names(storage)) == 2


def test_a_wrong_storage_or_study_is_refused(cli, jsonl):
    done = cli("tune", jsonl(POW), "--storage", "studies.db")
    assert (done.status, "sqlite:///" in done.err) == (2, True)
    with pytest.raises(tiletune.InputError, match="this process only"):
        tiletune.tune(POW, callbacks=[print], jobs=2)
    with pytest.raises(tiletune.InputError, match="sampler="):
        optuna.create_study(sampler=tiletune.ScreeningSampler()).ask().suggest_int("x", 1, 2)


def test_the_example_in_the_docs_runs(root, capsys):
    exec((root / "docs/search.md").read_text().split("```python")[1].split("```")[0], {})
    assert "'cores':" in capsys.readouterr().out
