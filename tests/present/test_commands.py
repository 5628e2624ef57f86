"""What `tune`, `compare` and `distil` take, and what they leave out."""

import numpy as np
import pytest

import tiletune

CHIP = "Ascend950PR_9599"
QUICK = {"trials": 2, "jobs": 1}
HEADER = "Name,Type,Accelerator Core,Duration(us),Input Shapes,Input Data Types\n"


@pytest.mark.parametrize("command", ["tune", "compare", "distil"])
def test_a_profile_s_typical_kernels_are_tuned_only_on_request(cli, profile_file, command):
    words = command, profile_file, "--platform", CHIP, "--trials", 2, "--jobs", 1, "--json"
    plain, asked = cli(*words), cli(*words, "--typical")
    assert [[line["op"] for line in done.lines] for done in (plain, asked)] == [["Pow"], ["Pow", "Abs"]]
    assert "left out 1 problem" in plain.err and "left out" not in asked.err


def test_so_they_are_from_python_unless_named_by_hand(profile_file):
    problems = tiletune.problems(profile_file, platform=CHIP)
    assert [problem.op for problem in problems] == ["Pow", "Abs"]
    for function in (tiletune.tune, tiletune.distil, lambda *given, **more: tiletune.compare(*given, **more).results):
        assert [result.problem.op for result in function(problems, **QUICK)] == ["Pow"]
        assert len(function(problems, typical=True, **QUICK)) == 2
    assert tiletune.tune(problems[1], **QUICK).problem.op == "Abs"


@pytest.mark.parametrize(
    "rows", ["Add1,N/A,N/A,3,N/A,N/A\n", "p,Pow,AI_VECTOR_CORE,3,N/A,N/A\n" + "f,Slice,AI_CORE,3,N/A,N/A\n" * 3]
)
def test_a_profile_without_shapes_is_an_error(cli, tmp_path, rows):
    (path := tmp_path / "level0.csv").write_text(HEADER + rows)
    done = cli("compare", path, "--platform", CHIP)
    assert (done.status, done.out) == (2, "") and "level 1" in done.err.splitlines()[-1]
    with pytest.raises(tiletune.InputError, match="level 1"):
        tiletune.compare(tiletune.problems(path, platform=CHIP))


def test_there_is_no_verdict_when_every_problem_fails(cli, profile_file):
    done = cli("compare", profile_file, "--platform", CHIP, "--pin", "nonsense=1", "--jobs", 1)
    assert (done.status, done.out) == (1, "No problem was tuned.\n")


def test_numpy_shapes_a_dataframe_and_a_platform_are_taken():
    pandas = pytest.importorskip("pandas")
    one = {"op": "Pow", "shapes": np.array([[4000], [4000]]), "dtype": "float32"}
    assert tiletune.tune(one, platform=CHIP, **QUICK).problem.shapes == ((4000,), (4000,))
    other = one | {"shapes": [np.array([5000]), ()], "calls": 3, "platform": "Ascend950PR_9579", "name": "other"}
    table = tiletune.compare(pandas.DataFrame([one, one, other]), platform=CHIP, **QUICK).to_dataframe()
    assert table.groupby("shapes").size().to_dict() == {((4000,), (4000,)): 2, ((5000,), ()): 1}
    assert sorted(table["platform"]) == ["Ascend950PR_9579", CHIP, CHIP]
    assert tiletune.to_dataframe(tiletune.tune(table, **QUICK))["speedup"].tolist() == table["speedup"].tolist()
