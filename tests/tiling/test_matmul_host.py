"""MatMulV3's host side against the vendor's compiled code, and the reading of its rows in a profile."""

import hashlib
import json
from pathlib import Path

import pytest

import tiletune
from tiletune.tiling.call import Call
from tiletune.tiling.case import resolve
from tiletune.tiling.ops.matmul.calls import read_product
from tiletune.tiling.ops.matmul.record import parse_record

ROWS = [json.loads(line) for line in (Path(__file__).parents[1] / "data/matmul_tilings.jsonl").read_text().splitlines()]
CAUSES = {
    "R1": "MatMulV2",
    "R2": "keeps x2 in L1",
    "R3": "keeps x2 in L1",
    "R4": "order of chunks",
    "R5": "divides K",
    "2^31-1": "must be from 1 to",
    "unequal K": "K is .* in x1",
    "bias": "bias must have",
    "2-D": "2 axes",
}


def case_of(row):
    return resolve(tiletune.Problem.parse(row))


def assert_launches(case, tiling, row):
    digest, workspace = (
        hashlib.sha256(tiling.data).hexdigest()[:16],
        case.operator.deployment.workspace_bytes(case.form, tiling),
    )
    wanted = tuple(row[name] for name in ("tiling_key", "block_dim", "sha256", "workspace_bytes"))
    assert (tiling.key, tiling.block_dim, digest, workspace) == wanted, row


def test_the_rule_is_the_vendors_under_every_key_that_it_picks():
    rows = [row for row in ROWS if "sha256" in row and "knowledge" not in row]
    for row in rows:
        case = case_of(row)
        assert_launches(case, case.rule, row)
        assert case.parse_knobs(case.rule.knobs, case.rule.template) == case.rule
    assert {row["tiling_key"] for row in rows} == {0, 32, 96, 65536, 65568, 65632}


@pytest.mark.parametrize(("kind", "cause"), CAUSES.items())
def test_a_refusal_names_its_cause(kind, cause):
    rows = [row for row in ROWS if kind in row.get("refused", "")]
    assert rows
    for row in rows:
        with pytest.raises(tiletune.ProblemError, match=cause):
            tiletune.rule(row)


def test_a_bank_record_launches_what_the_vendors_host_would_and_has_its_id():
    rows = [row for row in ROWS if "knowledge" in row]
    for row in rows:
        case, record = case_of(row), parse_record(row["knowledge"])
        assert_launches(case, case.parse_knobs(record._asdict()), row)
        assert_launches(case, case_of(row | {"attrs": row["attrs"] | {"bank_record": row["knowledge"]}}).rule, row)
        assert json.loads(case.operator.deployment.bank.line(case.form, record._asdict()))["id"] == row["id"]
    assert {row["tiling_key"] for row in rows} == {0, 32, 65536, 65568, 1114112}


def test_knobs_that_are_left_out_suit_the_block_that_is_given():
    problem = {"op": "MatMulV3", "shapes": [[3072, 4096], [4096, 32]], "dtype": "float16", "platform": "Ascend910B3"}
    tiling = case_of(problem).parse_knobs({"baseM": 512})
    assert (tiling.fields["baseM"], tiling.fields["baseN"], tiling.block_dim) == (512, 32, 20)
    assert tiletune.check(problem, tiling, verify="addresses").ok


def test_a_strip_that_no_recipe_has_is_refused():
    problem = {"op": "MatMulV3", "shapes": [[1024, 4096], [4096, 1024]], "dtype": "float16", "platform": "Ascend910B3"}
    with pytest.raises(tiletune.ProblemError, match="stepM must be from 1 to 3"):
        case_of(problem).parse_knobs({"singleCoreM": 128, "singleCoreN": 128, "stepM": 0}, "chunk")


@pytest.mark.parametrize(
    ("x1", "x2", "y", "transposes", "guessed"),
    [
        ((64, 32), (48, 32), (64, 48), (False, True), False),
        ((64, 32), (32, 48), (64, 48), (False, False), False),
        ((32, 64), (32, 48), (64, 48), (True, False), False),
        ((32, 64), (48, 32), (64, 48), (True, True), False),
        ((64, 32), (32, 32), (64, 32), (False, True), True),
        ((64, 64), (64, 48), (64, 48), (False, False), True),
    ],
)
def test_transposes_follow_from_the_three_shapes(x1, x2, y, transposes, guessed):
    call = read_product(Call([x1, x2], [y]))
    assert (call.attrs["transpose_x1"], call.attrs["transpose_x2"]) == transposes
    assert any("guess" in note for note in call.notes) == guessed


def test_a_blocked_weight_gets_its_lengths_from_x1_and_y():
    dtypes = ["bfloat16", "bfloat16", "float32"]
    call = read_product(
        Call([(4, 1000), (63, 13, 16, 16), (200,)], [(4, 200)], dtypes=dtypes, formats=["ND", "FRACTAL_NZ", "ND"])
    )
    assert call.shapes == [(4, 1000), (200, 1000), (200,)]
    assert call.attrs == {"weight_nz": True, "transpose_x1": False, "transpose_x2": True}
    assert (set(call.dtypes), call.formats) == ({"bfloat16"}, ())


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (Call([(64, 32), (48, 32)], [(64, 50)]), "no transposes"),
        (Call([(2, 4, 16, 16), (48, 32)], [(64, 48)], formats=["FRACTAL_NZ", "ND"]), "only the weight"),
        (Call([(64, 32), (48, 32)], [(64, 48)], dtypes=["float16"] * 2, output_dtypes=["float32"]), "one dtype"),
    ],
)
def test_a_call_out_of_scope_is_refused(call, cause):
    with pytest.raises(tiletune.ProblemError, match=cause):
        read_product(call)


def test_a_profile_says_which_products_tuning_cannot_help(cli, tmp_path):
    (profile := tmp_path / "kernel_details.csv").write_text(
        "Name,Type,Duration(us),Input Shapes,Input Data Types,Input Formats,Output Shapes,Output Data Types\n"
        'a,MatMulV3,90,"""4096,2048;1024,2048""",DT_BF16;DT_BF16,ND;ND,"""4096,1024""",DT_BF16\n'
        'b,MatMulV2,30,"""512,2048;1024,2048""",DT_BF16;DT_BF16,ND;ND,"""512,1024""",DT_BF16\n'
    )
    done = cli("problems", profile, "--platform", "910B4", "--json")
    (row,) = done.lines
    assert row["attrs"]["transpose_x2"] and "notes" not in row
    assert "MatMulV2" in done.err and "no tiling or bank record" in done.err
    typed = {name: row[name] for name in ("op", "shapes", "dtype", "attrs", "platform")}
    assert "MatMulV2" in case_of(typed).problem.notes[0]
