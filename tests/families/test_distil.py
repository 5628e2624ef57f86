"""`distil` from end to end, with a fraction of its effort."""

import math
import re
import shlex
from string import Template

import pytest

import tiletune
from tiletune.autotune.distil import safety
from tiletune.autotune.families.rule import leaves
from tiletune.tiling.errors import ProblemError

pytestmark = pytest.mark.usefixtures("quick")


def members(distilled):
    family = distilled.rule.family
    return [family.case_at({"n": size}) for size in family.sweeps["n"].sizes()]


def test_a_rule_keeps_the_gain_of_tuning_each_shape_and_is_served(rope, tmp_path):
    distilled = tiletune.distil(rope("1..60"), tmp_path / "rules.db")
    assert distilled.findings.checked.startswith("addresses checked on all 60 shapes") and not distilled.cached

    problems = [case.problem for case in members(distilled)[2::11]]
    found = [tiletune.lookup(problem, tmp_path / "rules.db") for problem in problems]
    assert {each.source for each in found} == {"distilled"}
    assert all(tiletune.check(each.problem, each.tiling).ok for each in found)
    tuned = tiletune.tune(problems, tmp_path / "tuned.db", jobs=1, verify="addresses")
    gains = [
        result.rule_time_us / tiletune.simulate(each.problem, each.tiling).time_us for each, result in zip(found, tuned)
    ]
    assert math.log(math.prod(gains)) > 0.95 * math.log(math.prod(result.speedup for result in tuned)) > 1

    again = tiletune.distil(rope("1..60"), tmp_path / "rules.db")
    assert again.cached and (again.text, again.findings) == (distilled.text, distilled.findings)


def test_the_steering_flags_hold_on_every_shape(rope):
    distilled = tiletune.distil(rope("20..31"), max_cores=8, pins={"tile_rows": 32})
    tilings = [distilled.rule.tiling(case) for case in members(distilled)]
    assert {(tiling.block_dim <= 8, tiling.knobs["tile_rows"]) for tiling in tilings} == {(True, 32)}


def test_same_bits_keeps_out_the_template_that_changes_them():
    shapes = [["n=200..208", 7168], ["n", 7168], [7168]]
    row = {"op": "AddRmsNorm", "shapes": shapes, "dtype": "bfloat16", "platform": "Ascend910B2"}
    free, exact = (tiletune.distil(row, same_bits=flag, verify="addresses") for flag in (False, True))
    assert free.findings.bit_change and not exact.cached
    for case in members(exact):
        tiling = exact.rule.tiling(case)
        assert tiling == case.rule or not case.operator.bit_change(case.form, tiling, case.rule)


def test_a_declared_kernel_with_two_variables_and_shapes_beyond_the_simulator(root, monkeypatch):
    monkeypatch.setattr(safety, "RANDOM_SHAPES", 40)
    monkeypatch.setattr(safety, "_FRESH_SHAPES", 10)
    row = {"op": root / "examples/softmax.toml", "dtype": "float16", "platform": "Ascend910B2"}
    distilled = tiletune.distil(row | {"shapes": [["n=1..300|1000000000000", "d=64..512"]]}, verify="addresses")
    assert "on the edges of every branch and at random" in distilled.findings.checked
    assert any(recipe for _, recipe in leaves(distilled.rule.tree))
    huge = distilled.rule.family.case_at({"n": 10**12, "d": 512})
    assert distilled.rule.tiling(huge) == huge.rule


def test_workers_learn_the_same_rule(rope):
    alone, shared = (tiletune.distil(rope("3..12"), jobs=jobs, force=True) for jobs in (1, 2))
    assert (alone.text, alone.findings) == (shared.text, shared.findings)


def test_each_line_is_answered_in_order_and_plain_problems_are_gathered(cli, jsonl, rope):
    def plain(tokens, heads=128):
        return rope(1) | {"shapes": [[tokens, heads, 1, 64], *[[tokens, 1, 1, 64]] * 2], "outcome": "miss"}

    done = cli(
        "distil", jsonl(rope("0..8"), plain(3), plain(2, 5) | {"dtype": "float16"}, plain(4), rope("9..1")), "--json"
    )
    zero, family, lone, backwards = done.lines
    assert done.status == 1 and ":1: the ranges of a family must start at 1" in zero["error"]
    assert (family["shapes"][0], family["every_shape"], family["evidence"]) == (
        ["n=1..4", 128, 1, 64],
        True,
        "simulated",
    )
    assert lone["shapes"][0] == [2, 5, 1, 64] and "best" in lone
    assert "put the smaller size first" in backwards["error"]


def test_an_operator_that_the_header_cannot_serve_is_refused():
    row = {"op": "MatMulV3", "shapes": [["m=1..64", 256], [256, 256]], "dtype": "float16", "platform": "Ascend910B3"}
    with pytest.raises(ProblemError, match=r"--format bank.*same sweep"):
        tiletune.distil(row)


def test_the_guide_leads_from_one_shape_to_a_header(root, cli, tmp_path, monkeypatch):
    """With 24 tokens in place of 1,024. Its `patch` needs the vendor's source, so the header is exported instead."""
    monkeypatch.chdir(tmp_path)
    script = "".join(re.findall(r"```sh\n(.*?)```", (root / "docs/guide.md").read_text(), re.DOTALL))
    script = Template(script).substitute(dict(re.findall(r"^(\w+)='(.*)'$", script, re.MULTILINE)))
    for line in re.findall(r"^tiletune (?!patch)(.*)", script.replace("..1024", "..24"), re.MULTILINE):
        done = cli(*shlex.split(line))
        assert done.status == 0, done.err
    assert "distilled" in done.out
    assert cli("export", "--db", "model.db", "--format", "cpp", "--out", "tilings.h").status == 0
    assert "Distilled rules: 1." in (tmp_path / "tilings.h").read_text()
