"""What a report says of a whole model, of several chips and of families, and what it advises."""

import shlex
from dataclasses import replace

import pytest

from tiletune.autotune.cli.comparison import show_comparison, show_job
from tiletune.autotune.cli.output import table
from tiletune.autotune.present.report.advice import next_steps
from tiletune.autotune.present.report.families import families
from tiletune.autotune.present.report.flags import flags_of
from tiletune.autotune.present.report.overview import Overview

OTHER = "Ascend950PR_9579"


def changed(result, **changes):
    return replace(result, problem=replace(result.problem, **changes))


def steps_of(results, summaries=()):
    return {step.title: step for step in next_steps(Overview(results, summaries), families(results))}


def test_the_parts_of_a_profile_add_up_and_typical_kernels_save_nothing(profiled):
    overview = Overview(*profiled)
    (profile,) = overview.profiles
    parts = {part.kind: part for part in profile.parts}
    times = {kind: part.time_us for kind, part in parts.items()}
    assert times == {"communication": 400, "lacking": 300, "skipped": 30, "typical": 150, "vendor": 120}
    assert parts["lacking"].operators.split() == ["FlashAttention", "20.0%,", "TransData", "10.0%"]
    assert (profile.total_us, profile.saved_us) == (1000, 60)
    assert "10.0% of the time outside communication" in " ".join(profile.remarks)
    assert [result.problem.op for result in overview.results] == ["Pow", "Abs"]


def test_a_problem_from_another_file_is_not_in_the_profile_s_saving(profiled, result):
    results, summaries = profiled
    assert Overview([*results, changed(result("other"), profile_us=500)], summaries).profiles[0].saved_us == 60


@pytest.mark.parametrize(
    ("profile_us", "flagged"), [(None, False), (7.6, True), (7.7, False), (14.2, False), (14.3, True)]
)
def test_a_baseline_over_30_percent_off_the_profile_is_flagged(result, profile_us, flagged):
    one = changed(result("one", rule_us=10), profile_us=profile_us)
    assert [flag.label for flag in flags_of(one)] == ["off the profile"] * flagged
    assert ("Calibrate" in steps_of([one])) == flagged


def test_chips_and_contexts_are_never_added(result):
    one = result("one", 10, 5)
    overview = Overview([one, changed(result("one", 20, 8), platform=OTHER), changed(one, context="in model")])
    assert [each.saved_us for (each,) in overview.totals.values()] == [12, 5, 5]
    assert [len(row) for row in overview.side_by_side] == [3]


@pytest.mark.parametrize(
    ("shapes", "expected"),
    [
        ([((n, 64), (n, 1)) for n in (1, 8, 64, 99)], ["[n=1..99,64] [n,1]"]),
        ([((n, m), ()) for n in (2, 3, 4, 5) for m in (7, 9)], ["[n=2..5,7] []", "[n=2..5,9] []"]),
        ([((n, 8), ()) for n in (1, 2, 3)] + [((5, 9), ())], []),
        ([((n, n + 1), ()) for n in range(1, 9)], []),
    ],
)
def test_a_family_differs_in_one_size(tuned, shapes, expected):
    found = families([changed(tuned, shapes=each) for each in shapes])
    assert [series.problem.describe().removesuffix(" float32") for series in found] == expected


def test_the_advised_families_are_commands_that_read_back(cli, family, profiled):
    seen, guessed = steps_of([*family, *profiled[0]])["Distil"].commands
    assert seen[2:4] == ("--shape n=100..800,8", "--shape n,1")
    assert guessed[2:4] == ("--shape n=1..300000", "--shape ''") and guessed[-1] == "--context 'in model'"
    assert len(cli("problems", *shlex.split(" ".join(seen[1:])), "--json").lines) == 701


def test_only_real_gains_are_to_be_deployed(profiled, result, tuned):
    power, typical = profiled[0]
    assert "1 tiling of Pow, saving 60.00\xa0µs projected" in steps_of([power, typical])["Patch the host code"].text
    assert list(steps_of([typical, result("kept", best=tuned.rule)])) == ["Nothing to deploy"]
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
    assert all(text in words for text in ("projected saving 60.00 6.0%", "1,000 100.0%", "in model", "bits"))


def test_a_user_s_baseline_is_called_theirs(tuned, tmp_path, capsys):
    (tmp_path / "mine.toml").write_text('inputs = 1\ndtypes = ["float32"]\ninstructions = ["abs"]\n')
    mine = replace(changed(tuned, op=str(tmp_path / "mine.toml")), reason="", rule_harm="overruns")
    for show in (show_job, show_comparison):
        show([mine])
        out = capsys.readouterr().out.lower()
        assert "your" in out and "vendor" not in out


@pytest.mark.parametrize("columns", [72, 80, 200])
def test_a_table_cuts_no_word_that_it_has_room_for(capsys, monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    row = ["SimThreadExponential", "[1024,64,1,64] [1024,1,1,64] bfloat16", "Ascend950PR_9599", "1,254", "a note " * 9]
    table(["Operator", "Problem", "Chip", ">Measured µs", "Notes"], [row])
    out = capsys.readouterr().out
    assert set(" ".join(row).split()) <= set(out.split()) and max(map(len, out.splitlines())) <= columns


def test_a_product_goes_to_the_bank_and_changed_bits_are_named(result):
    steps = steps_of([changed(result("product"), op="MatMulV3"), result("other", bit_change="another order")])
    assert "1 tiling of MatMulV3" in steps["Load a bank"].text and "--same-bits" not in steps["Load a bank"].text
    assert "1 tiling of Pow" in steps["Patch the host code"].text and "--same-bits" in steps["Patch the host code"].text
