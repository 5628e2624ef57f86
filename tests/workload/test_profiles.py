import tracemalloc

import pytest

from tiletune.autotune.workload import launches, read
from tiletune.autotune.workload.items import item_of
from tiletune.tiling.errors import InputError

CHIP = "Ascend950PR_9599"
SWAP = {"op": "Transpose", "shapes": "32,6,6;3", "dtypes": "DT_BF16;INT64", "formats": "NCHW;ND", "out": "6,6,32"}


def calls(workload):
    return [entry.problem.calls for entry in workload.entries]


@pytest.mark.parametrize("kind", ["op_summary", "kernel_details"])
def test_repeats_merge_and_shares_tell_vendor_from_typical(load, profile, kind):
    rows = [{"us": 10}, SWAP | {"us": 20}, {"us": 20}, {"op": "Add", "us": 10}, {"op": "Conv2D", "us": 40}]
    workload = load(profile(rows, kind), "950pr_9599")
    power, swap, _ = (entry.problem for entry in workload.entries)
    assert (power.shapes, power.dtype, power.platform) == (((64, 8), ()), "float32", CHIP)
    assert (power.calls, power.profile_us, power.notes) == (2, 15, ())
    assert (swap.shapes, swap.dtype, swap.attrs) == (((32, 6, 6),), "bfloat16", {"perm": [1, 2, 0]})
    assert "guess" in swap.notes[0]
    (summary,) = workload.summaries
    assert summary.profile_us == 100
    assert summary.lines()[0].endswith("input: 3 problems from 4 of 5 rows, for Ascend950PR_9599")
    assert summary.lines()[1:] == [
        "  of 100.0 µs: 50.0% in the vendor's operators, 10.0% in typical kernels",
        "  skipped 1 row, 40.0% of the time: an operator that tiletune lacks (Conv2D)",
        "  a guess was needed for 1 problem; the notes say which",
    ]


@pytest.mark.parametrize(
    ("launch", "reason"),
    [
        ({"op": "N/A", "core": "N/A"}, "level 1"),
        ({"shapes": "N/A", "dtypes": "N/A"}, "level 1"),
        ({"op": "Pows"}, "Pows is not Pow"),
        ({"core": "AI_CPU"}, "AI_CPU"),
        ({"op": "hcom_allReduce_", "core": "HCCL"}, "communication"),
        ({"op": "kernel.toml"}, "tiletune lacks"),
        ({"op": "InterleaveRope"}, f"{CHIP} lacks"),
        ({"formats": "FRACTAL_NZ;ND"}, "blocked format"),
        ({"dtypes": "DT_INT4;DT_INT4"}, "unknown dtype 'DT_INT4'"),
        ({"dtypes": "FLOAT;INT32"}, "float32 and int32"),
        ({"dtypes": "FLOAT"}, "2 shape(s) for 1 dtype(s)"),
        ({"shapes": "-1,8;"}, "not a list of shapes"),
        ({"shapes": "3;4"}, "the operator refuses"),
        (SWAP | {"out": "7,7"}, "no perm turns"),
    ],
)
def test_unusable_rows_are_counted_by_reason(load, profile, launch, reason):
    workload = load(profile([launch, {}, launch]))
    assert calls(workload) == [1]
    line = workload.summaries[0].lines()[-1]
    assert "skipped 2 rows, 66.7% of the time" in line
    assert reason in line


def test_kernels_that_are_not_modelled_share_one_line(load, profile):
    (summary,) = load(profile([{"op": "Pows", "us": 3}, {"op": "TransData"}, {"op": "Conv2D", "us": 5}])).summaries
    assert summary.lines()[2:] == [
        "  skipped 3 rows, 100.0% of the time: kernels that tiletune does not model (Conv2D, Pows, TransData)"
    ]
    assert len(summary.details()) == 3 and "30.0% of the time: Pows is not Pow" in summary.details()[1]


def test_level_0_has_no_tensor_columns(load):
    workload = load("Name,Type,Accelerator Core,Duration(us)\nTranspose89,N/A,N/A,4\nConv2DTranspose,N/A,N/A,4\n")
    assert not workload.entries
    assert workload.summaries[0].lines()[-1].endswith("level 1 (some are named after Transpose)")


def test_an_omitted_input_is_no_scalar(load, profile):
    rows = [{"op": "Abs", "dtypes": "FLOAT;DT_UNDEFINED"}, {"op": "Abs", "shapes": "", "dtypes": "FLOAT"}]
    assert [entry.problem.shapes for entry in load(profile(rows)).entries] == [((64, 8),), ((),)]


@pytest.mark.parametrize("line", ["Pow,Pow,AI_VECTOR_CORE,5", 'a,Pow,AI_VECTOR_CORE,5,5,"""64,', "1," * 10 + "1"])
def test_a_ragged_line_is_named_and_the_rest_go_on(load, profile, line):
    header, *rows = profile([{}, {}]).splitlines()
    workload = load("\n".join([header, rows[0], line, rows[1]]))
    assert calls(workload) == [2]
    assert "a ragged line" in workload.summaries[0].lines()[-1]
    assert "input:3:" in workload.summaries[0].lines()[-1]


def test_a_total_row_does_not_count_twice(load, profile):
    assert load(profile([{}, {}]) + "Total,,,,4,,,,,\n").summaries[0].profile_us == 4


@pytest.mark.parametrize(("delimiter", "us"), [(",", "1,200.5"), (";", "1200,5"), (";", "1.200,5"), (";", "1 200,5")])
def test_durations_from_a_spreadsheet(load, profile, delimiter, us):
    assert load(profile([{"us": us}], delimiter=delimiter)).entries[0].problem.profile_us == 1200.5


def test_a_row_without_a_time_is_a_call_and_leaves_the_mean(load, profile):
    workload = load(profile([{"us": 6}, {"us": "N/A"}, {"us": "nan"}]))
    assert (calls(workload), workload.entries[0].problem.profile_us) == ([3], 6)
    assert "no time is counted for 2 rows" in workload.summaries[0].lines()[-1]


def test_lacking_operators_are_listed_briefly_by_time(load, profile):
    summary = load(profile([{"op": f"Op{us}", "us": us} for us in range(9)])).summaries[0]
    assert summary.lines()[-1].endswith("(Op8, Op7, Op6, Op5, Op4 and 4 more)")


@pytest.mark.parametrize(("platform", "cause"), [(None, "pass --platform"), ("Ascend999", "unknown platform")])
def test_a_profile_needs_a_chip(load, profile, platform, cause):
    with pytest.raises(InputError, match=cause):
        load(profile([{}]), platform)


def test_memory_does_not_grow_with_rows(save, profile, monkeypatch):
    monkeypatch.setattr(launches, "_REMEMBERED", 16)

    def peak(rows):
        path = save(profile([{"op": "Conv2D", "shapes": row} if row % 2 else {} for row in range(rows)]))
        tracemalloc.start()
        read([path], CHIP)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    peak(2)
    assert peak(10_000) < peak(1000) + 50_000


def test_files_merge_in_input_order_but_json_does_not(save, profile):
    line = '{"op": "Pow", "shapes": [[64, 8], []], "dtype": "float32"}'
    paths = [save(profile([{}]), "a"), save(line, "b"), save(profile([SWAP, {}], start=5), "c")]
    assert calls(read(paths, CHIP)) == [2, None, 1]
    assert calls(read([paths[0], paths[0]], CHIP)) == [1]


def test_a_folder_of_ranks_counts_each_launch_once(save, profile, tmp_path):
    for rank in ("r0_ascend_pt", "r1_ascend_pt"):
        save(profile([{}] * 3), f"{rank}/ASCEND_PROFILER_OUTPUT/kernel_details.csv")
        save('[{"name": "op", "ph": "X"}]', f"{rank}/ASCEND_PROFILER_OUTPUT/trace_view.json")
        save("OP Type,Core Type,Count\nPow,AI_CORE,3", f"{rank}/ASCEND_PROFILER_OUTPUT/op_statistic.csv")
        save(b"\0" * 99, f"{rank}/PROF_1/device_0/data/stars.data.slice_0")
        save(profile([{}] * 5, "op_summary", 7), f"{rank}/PROF_1/mindstudio_profiler_output/op_summary_1.csv")
    workload = read([tmp_path], CHIP)
    assert calls(workload) == [6]
    text = "\n".join(line for summary in workload.summaries for line in summary.lines())
    assert "skipped 6 files: not a workload" in text
    assert "skipped 2 files: another file holds the same launches" in text


def test_slices_and_second_exports_beside_kernel_details(save, profile, tmp_path):
    save(profile([{}] * 100), "kernel_details.csv")
    for stamp in ("20260101000000", "20260102000000"):
        save(profile([{}] * 60, "op_summary"), f"op_summary_slice_0_{stamp}.csv")
        save(profile([{}] * 40, "op_summary", start=1060), f"op_summary_slice_1_{stamp}.csv")
    save(profile([{}], start=9000), "another_run.csv")
    assert calls(read([tmp_path], CHIP)) == [101]


def test_a_folder_without_a_workload_is_refused(save, tmp_path):
    save("", "empty.csv")
    with pytest.raises(InputError, match="no workload in this folder"):
        read([tmp_path], CHIP)


def test_mixed_dtypes_and_nz_weights_reach_their_operators(load):
    header = "Name,Type,Duration(us),Input Shapes,Input Data Types,Input Formats,Output Shapes,Output Data Types\n"
    rows = [
        "c,Cast,2,64,DT_BF16,ND,64,FLOAT",
        'n,RmsNorm,3,"4,256;256",DT_BF16;DT_BF16,ND;ND,"4,256;4,1",DT_BF16;FLOAT',
        'm,MatMulV3,9,"512,1024;192,64,16,16",DT_BF16;DT_BF16,ND;FRACTAL_NZ,"512,3072",DT_BF16',
    ]
    cast, norm, product = (item_of(entry).problem for entry in load(header + "\n".join(rows), "910B4").entries)
    assert (cast.dtype, cast.attrs, norm.dtype) == ("bfloat16", {"to": "float32"}, "bfloat16")
    assert (product.shapes, product.attrs["weight_nz"], product.notes) == (((512, 1024), (1024, 3072)), True, ())
