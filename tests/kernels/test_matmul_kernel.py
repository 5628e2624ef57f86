"""MatMulV3's kernels: their order of blocks, their safety, and their times against a device's."""

import json
import math
from dataclasses import replace
from itertools import permutations
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tiletune
from tiletune.autotune.evaluate import evaluator
from tiletune.kernels.lang import sequence
from tiletune.kernels.ops import matmul
from tiletune.kernels.ops.matmul.order import BlockOrder
from tiletune.kernels.ops.matmul.rounds import Stripes, follow_visits
from tiletune.kernels.sim.cube.l2 import UNTOUCHED
from tiletune.kernels.sim.cube.rows import Rows
from tiletune.tiling.case import resolve
from tiletune.tiling.ops.matmul.launch import STRUCT, record_of
from tiletune.tiling.platform import architecture

ROOT = Path(__file__).parents[2]


def rows_of(path):
    return [json.loads(line) for line in (ROOT / path).read_text().splitlines()]


def product(m, n, k, layout="NN", bias=False, nz=False, **more):
    shapes = [[k, m] if layout[0] == "T" else [m, k], [n, k] if layout[1] == "T" else [k, n], *[[n]] * bias]
    attrs = {"transpose_x1": layout[0] == "T", "transpose_x2": layout[1] == "T", "weight_nz": nz}
    row = {"op": "MatMulV3", "shapes": shapes, "dtype": "bfloat16", "attrs": attrs, "platform": "Ascend910B3"}
    return resolve(tiletune.Problem.parse(row | more))


def changed(case, tiling, **fields):
    return case.tiling(tiling.template, record_of(tiling.key, tiling.fields)._replace(**fields)._asdict())


def walked(grid, tile, tiles, cores, order):
    """Each core's blocks, by walking the tiles one after another as the vendor's scheduler does."""
    blocks, dealt = [[] for _ in range(cores)], 0
    for i in range(tiles[0]):
        for j in range(tiles[1])[:: -1 if i % 2 else 1]:
            a, b = (
                size if at < count - 1 else whole - at * size
                for at, size, count, whole in zip((i, j), tile, tiles, grid)
            )
            run = 0
            for core in range(cores):
                own = range((core - dealt) % cores, a * b, cores)
                own, run = range(run, run + len(own)) if order else own, run + len(own)
                for t in own:
                    row, column = [(t % a, (t + t // math.lcm(a, b)) % b), divmod(t, b), divmod(t, a)[::-1]][order]
                    blocks[core].append((i * tile[0] + row, j * tile[1] + column))
            dealt += a * b
    return blocks


@given(st.data(), st.tuples(*[st.integers(1, 14)] * 2), st.integers(1, 24), st.integers(0, 2))
def test_the_order_equals_a_plain_walk_over_the_tiles(data, grid, cores, within):
    tile = [data.draw(st.integers(1, blocks)) for blocks in grid]
    tiles = [data.draw(st.integers(1, -(-blocks // size))) for blocks, size in zip(grid, tile)]
    fields = dict(zip(("M", "N", "mTileBlock", "nTileBlock", "mTileCntL2", "nTileCntL2"), (*grid, *tile, *tiles)))
    order = BlockOrder(SimpleNamespace(**fields, singleCoreM=1, singleCoreN=1, usedCoreNum=cores, calOrder=within))
    located = [[order.locate(core, at) for at in range(order.rounds(core))] for core in range(cores)]
    assert located == walked(grid, tile, tiles, cores, within)


def test_verdicts_agree_with_a_device_and_the_vendors_scheduler():
    for row in rows_of("tests/data/matmul_verdicts.jsonl"):
        tiling = row | {"tiling_data": dict(zip(STRUCT.fields, row["words"]))}
        assert tiletune.check(row, tiling, verify="addresses").ok == row["safe"], row["why"]


@pytest.mark.parametrize("layout", ["NN", "NT", "TN", "TT"])
def test_every_layout_replays_equal_to_numpy(layout):
    blocks = {"baseM": 32, "baseN": 48, "baseK": 32, "stepKa": 1, "stepKb": 2, "l2MTileBlock": 2, "cores": 3}
    for case in (
        product(96, 112, 192, layout, True),
        product(133, 70, 150, layout),
        product(50, 70, 90, layout, True, True),
    ):
        assert evaluator(case).violation(case.parse_knobs(blocks), "data") is None
    chunked = product(150, 130, 530, layout, bias=True)
    assert (
        evaluator(chunked).violation(
            chunked.tiling("chunk", {"singleCoreM": 144, "singleCoreN": 128, "stepM": 3, "cores": 3}), "data"
        )
        is None
    )


def test_the_keys_that_no_search_reaches_replay_too():
    aligned, converted = product(48, 128, 640), product(40, 128, 530)
    shifted = changed(
        aligned, aligned.parse_knobs({"baseM": 16, "baseK": 64, "stepKa": 3, "stepKb": 3}), tilingEnable=10000
    )
    cells = {"singleCoreM": 32, "singleCoreN": 128, "stepM": 1, "cores": 2}
    tilings = [
        (aligned, shifted),
        *((case, changed(case, case.tiling("chunk", cells), tilingEnable=6)) for case in (aligned, converted)),
    ]
    assert [(tiling.key, evaluator(case).violation(tiling, "data")) for case, tiling in tilings] == [
        (1114112, None),
        (65632, None),
        (96, None),
    ]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"singleCoreK": 448}, "terms of the sums are never counted"),
        ({"singleCoreK": 528}, "past the end of x1"),
        ({"singleCoreM": 64}, "past the end of the L0C buffer"),
        ({"baseK": 1024}, "overruns L"),
    ],
)
def test_running_the_kernel_finds_harm_without_the_stated_limits(monkeypatch, fields, words):
    monkeypatch.setattr(matmul, "require_sound_fields", lambda *_: None)
    case = product(256, 256, 512)
    assert words in evaluator(case).violation(changed(case, case.parse_knobs({"baseM": 32, "baseN": 64}), **fields))


def test_the_size_limit_of_a_replay_follows_the_terms():
    case = product(1024, 1024, 4096)  # its output has only 2 MiB
    assert tiletune.check(case.problem, case.rule).verified == "addresses"
    with pytest.raises(tiletune.ProblemError, match="--verify addresses"):
        evaluator(case).violation(case.rule, "data")


@pytest.mark.parametrize(
    ("length", "offset", "pieces"),
    [(512, 0, [1, 0, 0, 0, 0]), (416, 416, [0, 1, 0, 2, 1]), (1536, 256, [2, 2, 0, 0, 0]), (32, 480, [0, 0, 0, 0, 1])],
)
def test_a_row_is_cut_into_the_largest_aligned_pieces(length, offset, pieces):
    assert Rows(1, length, offset, (4096,)).pieces().tolist() == pieces


def test_l2_sees_who_shares_a_stripe_and_what_was_touched_since():
    numbers = np.array([[0, 0], [1, 2], [0, 2]])  # three rounds on two cores
    (reuse,) = follow_visits(np.array([3, 3]), [Stripes(numbers, 100)], 1)
    assert reuse.sharers.tolist() == [[2, 2], [1, 1], [1, 1]]
    assert reuse.distances_bytes[0].tolist() == [[UNTOUCHED] * 2, [UNTOUCHED] * 2, [304, 202]]


def test_an_order_that_outgrows_l2_is_slower_and_a_warm_l2_is_faster():
    case = product(5120, 5120, 4096, platform="Ascend910B4")
    untiled = case.parse_knobs({"l2MTileBlock": 40, "l2NTileBlock": 20})
    assert evaluator(case).time_us(untiled) > 1.03 * evaluator(case).time_us(case.rule)
    cold, warm = (product(2048, 32, 8192, context=context) for context in ("isolated", "back to back"))
    assert evaluator(cold).time_us(cold.rule) > 1.1 * evaluator(warm).time_us(warm.rule)


@pytest.mark.parametrize("context", ["isolated", "back to back"])
def test_the_cost_model_tells_l2_tiles_and_orders_apart_as_the_simulator_does(context):
    case = product(1100, 4096, 11008, "NT", platform="Ascend910B4", context=context)
    tiles = [(3, 8, 0), (6, 8, 0), (6, 8, 1), (6, 8, 2), (6, 32, 0), (2, 32, 1), (1, 1, 0)]
    knobs = [dict(zip(("l2MTileBlock", "l2NTileBlock", "l2IterateOrder"), each)) for each in tiles]
    own, tilings = evaluator(case), [case.parse_knobs({"baseM": 208, "baseN": 128} | each) for each in knobs]
    simulated = [own.time_us(each) for each in tilings]
    assert max(simulated) > 1.2 * min(simulated)
    for tiling, time_us in zip(tilings, simulated):
        slack = 0.02 if time_us < 1.1 * min(simulated) else 0.08
        assert sum(own.model.explain(case, tiling).values()) == pytest.approx(time_us, rel=slack)


def test_a_thin_block_is_bound_by_its_steps_as_on_a_910b3():
    """There the vendor's two rounds took 94 to 103 us for any N up to 56, and 24 blocks as long as 32."""
    cases = [product(m, n, 16384, context="back to back") for m, n in ((3072, 17), (4096, 24), (4096, 56))]
    assert [evaluator(case).time_us(case.rule) for case in cases] == pytest.approx([99.86, 101.1, 102.7], rel=0.08)


def test_conversion_tiles_that_split_l2_lines_cost_what_a_profile_shows_and_only_a_host_can_mend_them():
    """Measured in a training run, and in no fit: 18.4 ms, and 4.2 ms for a TransData of the same x1."""
    case = product(4096, 1024, 151936, platform="Ascend910B4", context="in model")
    case = replace(case, platform=replace(case.platform, mhz=1650))
    now_us = evaluator(case).time_us(case.rule)
    assert now_us == pytest.approx(18432, rel=0.1)
    *_, change = evaluator(case).kernel_changes(case.rule, [])
    assert change.needs == "a change to the host" and change.speedup > 1.3
    forged = replace(case.rule, data=STRUCT.pack(case.rule.fields | {"baseAN": 16}))
    assert "not a conversion tile" in evaluator(case).violation(forged)


def test_sampling_a_long_loop_of_blocks_keeps_its_time(monkeypatch):
    case = product(8192, 16384, 512)
    whole = evaluator(case).time_us(case.rule)
    monkeypatch.setattr(sequence, "_MOST_KEPT", 1000)
    assert whole != evaluator(case).time_us(case.rule) == pytest.approx(whole, rel=0.01)


def test_the_documented_constants_rank_tilings_as_a_910b3_does():
    """With the cube's constants as they stand before any fit, on the sweeps that mislead a count of bytes."""
    arch, errors = architecture("c220"), []
    unfitted = {name: each.value for name, each in arch.constants.items() if each.group == "cube"}
    for shape in ("17x4096x16384", "3072x17x16384", "4096x24x16384", "1536x2560x3072", "1408x4992x6272"):
        times = []
        for row in (row for row in rows_of("benchmarks/timings/matmul.jsonl") if shape in row.get("group", "")):
            case = resolve(tiletune.Problem.parse(row))
            case = replace(case, platform=case.platform.with_timing(unfitted))
            times.append((evaluator(case).time_us(case.tiling_in(row)), row["time_us"]))
        assert len(times) > 1
        assert all(a[0] < b[0] for a, b in permutations(times, 2) if a[1] * 1.1 < b[1]), shape
        errors += [abs(ours / real - 1) for ours, real in times]
    assert np.median(errors) < 0.06
