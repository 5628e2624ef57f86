"""The simulator against times worked out by hand."""

import json
from itertools import pairwise

import pytest

import tiletune
from tiletune.kernels.lang.isa import Copy
from tiletune.kernels.lang.program import unroll
from tiletune.kernels.sim.programs import schedule_program
from tiletune.tiling.platform import Platform, architecture

KIB = 1024
QUIET = dict.fromkeys(architecture("c220").constants, 0.0) | {"contention_exponent": 2.0, "l2_share": 1.0}
QUIET |= {"l2_gbps": 1e12, "hbm_read_share": 1.0, "hbm_write_share": 1.0, "add": 1.0}


@pytest.fixture
def nanoseconds(sketch):
    """Each step loads 1 KiB, works on it and stores it, on a chip of four cores whose cycle is a nanosecond."""

    def simulate(
        steps=1, blocks=1, depth=1, hbm_gbps=1e12, dirty_l2=False, work=0, read=None, context="isolated", **timing
    ):
        def run(k, t):
            for step in k.loop(steps, k.cores(blocks) * steps):
                x, y = (k.queue(name, KIB, depth).at() for name in "xy")
                k.copy(x, k.inputs[0].at(step.index * KIB), [KIB])
                k.vector({"add": work}, Copy(y, x, [KIB]))
                if read is not None:
                    k.scalar({"add": read}, after=("vector",))
                k.copy(k.output.at(step.index * KIB), y, [KIB])

        chip, size = Platform("ideal", "c220", 4, 1000, 196608, 64, hbm_gbps, QUIET | timing), steps * blocks * KIB
        case, tiling = sketch(
            run, [("x", size, "uint8"), ("y", size, "uint8", "output")], blocks, chip, context=context
        )
        return pytest.approx(schedule_program(unroll(case, tiling)).run(chip, dirty_l2).time_us * 1000, rel=1e-4)

    return simulate


def test_one_tile_takes_the_sum_of_its_stages(nanoseconds):
    costs = {"launch_ns": 400, "dispatch_ns": 40, "block_start_ns": 300, "load_latency_ns": 200, "store_latency_ns": 70}
    assert nanoseconds(work=50, load_kib=10, store_kib=12, **costs) == 400 + 40 + 300 + 210 + 50 + 82


@pytest.mark.parametrize("steps", [10, 1000, 10**7])
def test_a_second_buffer_hides_the_load(nanoseconds, steps):
    costs = {"steps": steps, "work": 100, "load_kib": 60, "store_kib": 5}
    assert nanoseconds(depth=1, **costs) == steps * 160 + 5
    assert nanoseconds(depth=2, **costs) == 60 + steps * 100 + 5


def test_a_scalar_read_holds_back_the_next_load(nanoseconds):
    assert nanoseconds(steps=10, depth=2, work=100, read=7, load_kib=60, store_kib=5) == 10 * (60 + 100 + 7) + 5


def test_blocks_beyond_the_cores_wait_for_a_free_one(nanoseconds):
    assert nanoseconds(blocks=5, work=1000, dispatch_ns=10, block_start_ns=100) == 2 * (10 + 100 + 1000)


def test_loads_in_flight_share_hbm(nanoseconds):
    assert nanoseconds(blocks=4, hbm_gbps=KIB / 100, load_latency_ns=300) == 500  # (300² + 400²)^½


def test_writes_reach_hbm_only_once_l2_is_full(nanoseconds):
    assert nanoseconds(hbm_gbps=KIB / 100) == 100
    assert nanoseconds(hbm_gbps=KIB / 100, dirty_l2=True) == 200


@pytest.mark.parametrize(("blocks", "fetching"), [(1, 1), (4, 4), (8, 4)])
def test_inside_a_model_the_first_wave_fetches_the_code(nanoseconds, blocks, fetching):
    costs = {"blocks": blocks, "work": 10, "fetch_ns": 300, "fetch_block_ns": 80, "medium_code_cold": 2}
    waves = -(-blocks // 4)
    assert nanoseconds(context="in model", **costs) == 2 * (300 + 80 * fetching) + 10 * waves
    assert nanoseconds(context="back to back", **costs) == 10 * waves
    assert nanoseconds(medium_code_warm=0.5, **costs) == 0.5 * (300 + 80 * fetching) + 10 * waves


def test_fewer_than_the_least_blocks_launch_no_faster(nanoseconds):
    costs = {"work": 10, "least_blocks": 3, "dispatch_ns": 40, "set_up_cycles": 500}
    assert [nanoseconds(blocks=blocks, **costs) for blocks in (1, 3, 4)] == [630, 630, 670]


def test_what_l2_kept_costs_no_hbm_time_until_it_outgrows_l2(nanoseconds):
    slow_hbm = {"hbm_gbps": KIB / 100, "work": 1, "l2_kept_share": 0.75}
    assert nanoseconds(context="back to back", **slow_hbm) == 1
    assert nanoseconds(context="in model", **slow_hbm) == 25 + 1 + 25
    steps = 64 * 1024  # these touch twice the 64 MiB of L2
    assert nanoseconds(context="back to back", steps=steps, **slow_hbm).expected >= 200 * steps


def test_a_trace_has_a_track_per_core_and_pipe_and_ends_with_the_run(tmp_path):
    problem = {"op": "Pow", "shapes": [[300000], []], "dtype": "float32", "platform": "Ascend950PR_9599"}
    run = tiletune.simulate(problem, trace=tmp_path / "trace.json")
    tracks = {}
    for event in json.loads((tmp_path / "trace.json").read_text())["traceEvents"]:
        if event["ph"] == "X":
            tracks.setdefault((event["pid"], event["tid"]), []).append(event)
    assert len(tracks) == 37 * 4
    assert all(a["ts"] + a["dur"] <= b["ts"] for track in tracks.values() for a, b in pairwise(track))
    assert max(track[-1]["args"]["done_us"] for track in tracks.values()) == pytest.approx(run.time_us, abs=0.002)
    assert (run.breakdown["busy_cores"], run.breakdown["steps"]) == (37, 2)
