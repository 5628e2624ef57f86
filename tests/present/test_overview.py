"""What a report says of a whole model, of several chips and of families, and what it advises."""

import shlex
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tiletune.autotune.cli.comparison import show_comparison, show_job
from tiletune.autotune.cli.output import table
from tiletune.autotune.present.report.advice import next_steps
from tiletune.autotune.present.report.families import series_among
from tiletune.autotune.present.report.flags import flags_of
from tiletune.autotune.present.report.overview import Overview

OTHER = "Ascend950PR_9579"


def changed(result, **changes):
    return replace(result, problem=replace(result.problem, **changes))


def steps_of(results, summaries=()):
    return {step.title: step for step in next_steps(Overview(results, summaries))}


def test_the_parts_of_a_profile_add_up_and_typical_kernels_save_nothing(profiled):
    overview = Overview(*profiled)
    (profile,) = overview.profiles
    parts = {part.kind: part for part in profile.parts}
    times = {kind: part.time_us for kind, part in parts.items()}
    assert times == {"communication": 400, "lacking": 300, "skipped": 30, "typical": 150, "vendor": 120}
    assert parts["lacking"].operators.split() == ["FlashAttention", "20.0%,", "TransData", "10.0%"]
    assert (profile.total_us, profile.saved_us, profile.saved_range_us) == (1000, 15, (6, 18))
    assert "0.6% to 1.8% of the profile's time (1.0% to 3.0% of its compute time)" in profile.headline
    assert [result.problem.op for result in overview.results] == ["Pow", "Abs"]


def test_a_problem_from_another_file_is_not_in_the_profile_s_saving(profiled, result):
    results, summaries = profiled
    assert Overview([*results, changed(result("other"), profile_us=500)], summaries).profiles[0].saved_us == 15


@pytest.mark.parametrize(
    ("profile_us", "flagged"), [(None, False), (7.6, True), (7.7, False), (14.2, False), (14.3, True)]
)
def test_a_baseline_over_30_percent_off_the_profile_is_flagged(result, profile_us, flagged):
    one = changed(result("one", rule_us=10), profile_us=profile_us)
    assert [flag.label for flag in flags_of(one)] == ["off the profile"] * flagged


TIMES = st.floats(0.1, 1e6)


@given(rule_us=TIMES, profile_us=TIMES, speedups=st.lists(st.floats(0.2, 20), min_size=3, max_size=3))
def test_a_projection_is_no_more_than_either_time_can_bear(tuned, rule_us, profile_us, speedups):
    speedup, *ends = speedups
    times = {"rule_time_us": rule_us, "time_us": rule_us / speedup, "speedup_range": tuple(sorted(ends))}
    line = changed(replace(tuned, **times), profile_us=profile_us, calls=7).to_json()
    low, high = line["projected_saved_range_us"]
    assert low <= line["projected_saved_us"] <= high < 7 * min(rule_us, profile_us)
    assert line["projected_saved_us"] == pytest.approx(
        min(line["saved_us"], 7 * profile_us * (1 - 1 / speedup)), abs=1e-6
    )


@pytest.mark.parametrize(("profile_us", "low_us"), [(4, 0), (5.5, 0.5), (10, 2), (99, 2)])
def test_a_row_that_is_already_fast_in_the_profile_may_save_nothing(result, profile_us, low_us):
    assert changed(result("one", 10, 5), profile_us=profile_us).projected_saved_range_us[0] == low_us


@pytest.mark.parametrize(
    ("profile_times_us", "advised"),
    [
        ([15, 16, 17], True),
        ([15, 16, 17, 10], True),
        ([6, 6.5, 7], True),
        ([17.1, 9.1, 18, 9.3], False),  # two rows are slow, and two are not
        ([15, 19, 30], False),
        ([16, 16], False),
        ([50, 51, 52], False),  # no constant can move so far
        ([10, 11, 11], False),
    ],
)
def test_calibrating_is_advised_only_for_a_consistent_offset(result, profile_times_us, advised):
    results = [changed(result("one", rule_us=10), profile_us=time_us) for time_us in profile_times_us]
    assert ("Calibrate" in steps_of(results)) == advised


def test_chips_and_contexts_are_never_added(result):
    one = result("one", 10, 5)
    overview = Overview([one, changed(result("one", 20, 8), platform=OTHER), changed(one, context="in model")])
    assert [each.saved_range_us for (each,) in overview.totals.values()] == [(4, 12), (2, 6), (2, 6)]
    assert [len(row) for row in overview.side_by_side] == [3]


@pytest.mark.parametrize(
    ("shapes", "expected"),
    [
        ([((n, 64), (n, 1)) for n in (1, 8, 64, 99)], ["[n=1..99,64] [n,1]"]),
        ([((n, m), ()) for n in (2, 3, 4, 5) for m in (7, 9)], ["[n=2..5,7] []", "[n=2..5,9] []"]),
        ([((64, n), ()) for n in (128, 256, 512, 1024)], ["[64,n=128..1024] []"]),
        ([((n, 8), ()) for n in (1, 2, 3)] + [((5, 9), ())], []),
        ([((n, n + 1), ()) for n in range(1, 9)], []),
    ],
)
def test_a_family_differs_in_one_size(tuned, shapes, expected):
    found = series_among([changed(tuned, shapes=each) for each in shapes])
    assert [series.describe().removesuffix(" float32") for series in found] == expected


def test_the_advised_families_are_commands_that_read_back(cli, family, profiled):
    guessed, seen = steps_of([*family, *profiled[0]])["Distil"].commands
    assert seen[2:4] == ("--shape n=1..1024,8", "--shape n,1")
    assert guessed[2:4] == ("--shape n=1..70000", "--shape ''") and guessed[-1] == "--context 'in model'"
    assert len(cli("problems", *shlex.split(" ".join(seen[1:])), "--json").lines) == 1024


def test_only_real_gains_are_to_be_deployed(profiled, result, tuned):
    power, typical = profiled[0]
    assert "1 tiling of Pow." in steps_of([power, typical])["Patch the host code"].text
    assert list(steps_of([typical, result("kept", best=tuned.rule)])) == ["Nothing to deploy"]
    assert list(steps_of([result("limited", 10, 50)])) == ["Nothing to deploy"]
    assert "Measure" not in steps_of([result("done", evidence="measured")])


@pytest.mark.parametrize("show", [show_job, show_comparison])
def test_the_terminal_fits_80_columns_and_keeps_every_figure(show, profiled, family, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    results, summaries = profiled
    elsewhere = [changed(family[0], platform=chip) for chip in (OTHER, "Ascend950PR_9589", "Ascend950DT_9588")]
    show([*results, replace(family[0], bit_change="sums in another order"), *family[1:], *elsewhere], summaries)
    out = capsys.readouterr().out
    assert max(map(len, out.splitlines())) <= 80 and "\N{HORIZONTAL ELLIPSIS}" not in out
    words = " ".join(out.lower().split())
    assert all(text in words for text in ("0.6% to 1.8%", "6.00 to 18.00", "in model", "bits can differ"))


def test_many_gains_fit_a_screen_and_the_rest_are_counted(profiled, result, tuned, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    results, summaries = profiled
    gains = [result(f"layer {n}", calls=n) for n in range(1, 300)]
    show_comparison([results[0], *gains, *[result("kept", best=tuned.rule, best_us=10)] * 40], summaries)
    out = capsys.readouterr().out
    assert out.startswith("Projected saving") and len(out.splitlines()) <= 50
    assert all(words in out for words in ("layer 299", "292 smaller gains", "No gain: 40 problems", "Tuned: Pow"))


def test_what_other_bits_would_add_is_said(result, capsys):
    show_comparison([result("a", 10, 5, calls=2, other_bits_speedup=4.0), result("b")])
    assert "--no-same-bits would save about 5.00 µs more in 1 problem" in " ".join(capsys.readouterr().out.split())


def test_a_measured_time_without_a_compared_output_is_flagged(result):
    flags = [flags_of(result("a", evidence="measured", output_compared=compared)) for compared in (False, True)]
    assert [[flag.label for flag in each] for each in flags] == [["output not compared"], []]


def test_a_user_s_baseline_is_called_theirs(tuned, tmp_path, capsys):
    (tmp_path / "mine.toml").write_text('inputs = 1\ndtypes = ["float32"]\ninstructions = ["abs"]\n')
    mine = replace(changed(tuned, op=str(tmp_path / "mine.toml")), reason="", rule_harm="overruns")
    for show in (show_job, show_comparison):
        show([mine])
        out = capsys.readouterr().out.lower()
        assert "your" in out and "vendor" not in out


@pytest.mark.parametrize("columns", [72, 80, 100, 200])
def test_a_table_cuts_no_name_or_number(capsys, monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    row = ["SimThreadExponential", "[1024,64,1,64] [1024,1,1,64] bfloat16", "Ascend950PR_9599", "1,254", "a note " * 9]
    table(["Operator", "Problem", "Chip", ">Measured µs", "Notes"], [row])
    out = capsys.readouterr().out
    whole = " ".join(row).split() if columns >= 80 else [row[0], *row[2:4]]
    assert set(whole) <= set(out.split()) and max(map(len, out.splitlines())) <= columns


def test_a_product_goes_to_the_bank_and_changed_bits_are_named(result):
    steps = steps_of([changed(result("product"), op="MatMulV3"), result("other", bit_change="another order")])
    assert (
        "1 tiling of MatMulV3" in steps["Load a bank"].text and "1 tiling of Pow" in steps["Patch the host code"].text
    )
    consents = {title: "--no-same-bits" in step.commands[0] for title, step in steps.items()}
    assert consents == {"Measure": True, "Load a bank": False, "Patch the host code": True}
