from dataclasses import replace

import pytest

from tiletune.autotune.options import Options
from tiletune.autotune.results import result_of
from tiletune.autotune.search.tune import tune_case
from tiletune.autotune.workload import read
from tiletune.tiling.case import resolve
from tiletune.tiling.problem import Problem


@pytest.fixture(scope="session")
def tuned():
    """A real result in which the vendor's tiling loses."""
    case = resolve(Problem("Pow", ((70000,), ()), "float32", "Ascend950PR_9599"))
    return result_of(case, tune_case(case, Options(verify="addresses")))


@pytest.fixture
def result(tuned):
    """The real result under another name, with round times."""

    def result(name, rule_us=10.0, best_us=5.0, calls=1, notes=(), **changes):
        problem = replace(tuned.problem, name=name, calls=calls, notes=notes)
        times = {"rule_time_us": rule_us, "time_us": best_us, "bound_us": 4.0, "speedup_range": (1.25, 2.5)}
        return replace(tuned, problem=problem, **times | changes)

    return result


@pytest.fixture
def family(tuned):
    """Four sizes of one problem, each slower for the vendor."""
    problems = {n: replace(tuned.problem, shapes=((100 * n, 8), (100 * n, 1))) for n in (1, 2, 4, 8)}
    cases = {n: resolve(problem) for n, problem in problems.items()}
    return [
        replace(
            tuned,
            problem=case.problem,
            rule=case.rule,
            best=case.parse_knobs({"cores": 1}),
            rule_time_us=10.0 + n,
            time_us=5.0,
        )
        for n, case in cases.items()
    ]


@pytest.fixture
def profile_file(tmp_path):
    """1,000 µs, of which Pow has 120 in three calls."""
    rows = [
        *["p,Pow,AI_VECTOR_CORE,40,70000;,FLOAT;FLOAT"] * 3,
        "a,Abs,AI_VECTOR_CORE,150,300000,FLOAT",
        "c,hcom_allReduce_,HCCL,400,N/A,N/A",
        "f,FlashAttention,MIX_AIC,200,8,FLOAT",
        "t,TransData,AI_VECTOR_CORE,100,8,FLOAT",
        "u,Pow,AI_CPU,30,8;,FLOAT;FLOAT",
    ]
    path = tmp_path / "kernel_details.csv"
    path.write_text("\n".join(["Name,Type,Accelerator Core,Duration(us),Input Shapes,Input Data Types", *rows]))
    return path


@pytest.fixture
def profiled(tuned, profile_file):
    """That profile's results and summaries, if tuning took each of its problems from 10 µs to 5."""
    workload = read([profile_file], tuned.problem.platform)
    times = {"rule_time_us": 10.0, "time_us": 5.0, "speedup_range": (1.25, 2.5)}
    results = [replace(tuned, problem=entry.problem, **times) for entry in workload.entries]
    typical = resolve(results[1].problem)
    results[1] = replace(results[1], rule=typical.rule, best=typical.parse_knobs({"cores": 1}))
    return results, workload.summaries
