"""A kit's round trip: `export`, the shell runner with stand-ins for a device, and `collect`."""

import json
import os
import shutil
import subprocess
from dataclasses import replace

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tiletune
from tiletune.autotune.device import lineup
from tiletune.autotune.device.kit import cksum
from tiletune.autotune.device.race import LEAST_PAIRS
from tiletune.db.interchange import read_records
from tiletune.db.store import Store

LIGHT = {"op": "Pow", "shapes": [[70000], []], "dtype": "float32", "platform": "Ascend950PR_9599"}
HEAVY = LIGHT | {"shapes": [[60000], []], "calls": 1000}
TILINGS = 4  # of each problem; fewer than usual, for speed
VENDOR = """grep -q '"baseline": true' "$1/case.json" """


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kit")
    tiletune.tune([LIGHT, HEAVY], folder / "store.db", verify="addresses")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lineup, "HANDFUL", TILINGS - 1)
        tiletune.export([LIGHT, HEAVY], folder / "store.db", format="kit", out=folder / "kit")
    return folder


@pytest.fixture
def kit(exported, tmp_path):
    shutil.copy(exported / "store.db", os.environ["TILETUNE_DB"])
    return shutil.copytree(exported / "kit", tmp_path / "a kit's $folder")


@pytest.fixture
def run(kit, tmp_path):
    """Run the kit with a shell script as its command. Unless `whole`, it fails on the second problem."""

    def run(script, *flags, whole=False):
        stop = """grep -qF '[[70000]' "$1/case.json" && exit 9\n"""
        (tmp_path / "timer.sh").write_text(stop * (not whole) + script)
        words = ["sh", kit / "run.sh", "--repeats", "1", *flags, "sh", tmp_path / "timer.sh"]
        env = os.environ | {"TILETUNE_CANN": "8.5.0"}
        return subprocess.run(words, capture_output=True, text=True, cwd=tmp_path, env=env, timeout=120)

    return run


def heavy_tiling(kit, number):
    return next(kit.glob("0001-*")) / str(number) / "tiling.bin"


def is_tiling(kit, number):
    return f'grep -q {heavy_tiling(kit, number).read_bytes().hex()} "$1/case.json"'


@settings(max_examples=10)
@given(st.binary(max_size=600))
def test_the_checksum_is_that_of_posix(content):
    assert cksum(content) == int(subprocess.check_output(["cksum"], input=content).split()[0])


def test_a_partly_run_kit_is_collected_and_resumed(kit, run, cli, tmp_path):
    timer = (
        f"echo >> count; if {VENDOR}; then echo 10; elif {is_tiling(kit, 3)}; then echo ' 5.0 us'; else echo 8; fi\n"
    )
    assert cli("collect", kit).status == 0
    assert (
        run(
            '[ "$(cat count | wc -l)" -lt 9 ] || { kill "$(cut -d" " -f2 */results/running)"; exit; }\n' + timer
        ).returncode
        == 130
    )
    done = cli("collect", kit, "--json")
    assert (done.status, [line["reason"] for line in done.lines]) == (0, ["not run yet", "stopped after 9 runs"])

    assert run(timer, whole=True).returncode == 0
    assert len((tmp_path / "count").read_text()) == 2 * TILINGS * (1 + LEAST_PAIRS)  # no run was repeated
    light, heavy = tiletune.collect(kit)
    assert (light.speedup, heavy.speedup, heavy.best.data) == (1.25, 2, heavy_tiling(kit, 3).read_bytes())
    assert (tiletune.lookup(HEAVY).evidence, tiletune.lookup(HEAVY).tiling) == ("measured", heavy.best)
    assert {line["cann"] for line in cli("db", "list", "--evidence", "measured", "--json").lines} == {"8.5.0"}
    assert sum(map(len, [record.details.get("measurements", []) for record in read_records(None)])) == 2 * TILINGS
    with pytest.raises(tiletune.InputError, match="holds measurements"):
        tiletune.export(format="kit", out=kit)


def test_a_hanging_and_a_failing_tiling_are_withdrawn(kit, run, tmp_path):
    stored = tiletune.lookup(HEAVY).tiling
    profile = """printf 'Op Name,Task Duration(us),\r\n"a,b",9,\r\n"a,b",7,\r\n"a,b",6,\r\n' > "$1/OpBasicInfo.csv" """
    done = run(
        f"if {is_tiling(kit, 1)}; then sleep 99 & echo $! > pid; wait; fi\n"
        f"if {is_tiling(kit, 2)}; then [ -e once ] && echo 'wrong output' >&2 && exit 3; touch once; echo 4; exit; fi\n"
        f"if {VENDOR}; then echo 14; else {profile}; fi\n",
        *("--timeout", "3"),
    )
    assert "did not finish in 3 s" in done.stderr and "status 3: wrong output" in done.stderr
    sleeper = int((tmp_path / "pid").read_text())
    assert not psutil.pid_exists(sleeper) or psutil.Process(sleeper).status() == psutil.STATUS_ZOMBIE
    light, heavy = tiletune.collect(kit)
    assert "vendor's tiling could not be measured" in light.error
    assert (heavy.speedup, heavy.best.data) == (2, heavy_tiling(kit, 3).read_bytes())
    with Store() as store:
        (record,) = (each for each in read_records(store.location) if each.stamp.evidence == "measured")
        assert len(store.held(record.key).withdrawn) == 2
    assert heavy_tiling(kit, 1).read_bytes() == stored.data


def test_noise_is_judged_as_measure_judges_it_and_an_old_kit_yields_to_a_newer_measurement(kit, run):
    run(
        f"echo >> count; n=$((($(wc -l < count) - 1) / {TILINGS} % 2))\n"
        f"if {VENDOR}; then echo $((10 + n * 4)); else echo $((9 + n * 4)); fi"
    )
    assert "within the noise" in tiletune.collect(kit)[1].reason
    with Store() as store:
        (record,) = (each for each in read_records(store.location) if each.stamp.evidence == "measured")
        store.put(replace(record, time_us=7.0, created="2999-01-01T00:00:00+00:00"))
    again = tiletune.collect(kit)[1]
    assert again.time_us == 7 and "a newer measurement" in again.reason


def test_a_time_below_the_floor_fails_its_tiling_and_a_comparison_is_recorded(kit, run):
    run(f'touch "$1/compared"; if {VENDOR}; then echo 10; elif {is_tiling(kit, 1)}; then echo 0.3; else echo 8; fi')
    heavy = tiletune.collect(kit)[1]
    assert (heavy.speedup, heavy.output_compared) == (1.25, True)
    with Store() as store:
        (record,) = (each for each in read_records(store.location) if each.stamp.evidence == "measured")
        (failure,) = store.held(record.key).withdrawn.values()
    assert "gave 0.3 µs" in failure


def test_a_torn_line_is_dropped_and_crlf_is_read(kit, run, tmp_path):
    timer = f"echo >> count; if {VENDOR}; then echo 10; else echo 8; fi"
    run(timer)
    log = next(kit.glob("results/0001*"))
    log.write_bytes(b"\r\n".join(log.read_bytes().splitlines()[:-2])[:-5])
    assert tiletune.collect(kit)[1].reason == f"stopped after {TILINGS * (1 + LEAST_PAIRS) - 3} runs"
    run(timer)
    assert len((tmp_path / "count").read_text()) == TILINGS * (1 + LEAST_PAIRS) + 3
    for path in (log, kit / "checksums", *kit.rglob("*.json")):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    log.write_bytes(log.read_bytes().replace(b"\r\n", b"  \r\n"))
    assert tiletune.collect(kit)[1].speedup == 1.25


def test_a_bad_file_costs_one_problem(kit, run, cli):
    run("echo 8", whole=True)
    log, launch = next(kit.glob("results/0001*")), heavy_tiling(kit, 0).with_name("case.json")
    changes = [
        (launch, lambda old: json.dumps(json.loads(old) | {"block_dim": 1}).encode()),
        (log, lambda old: old.replace(b"ok 8\n", b"ok 7\n", 1)),
        (log, lambda old: old.partition(b"\n")[2]),
        (log, lambda _: next(kit.glob("results/0002*")).read_bytes()),
    ]
    for path, change in changes:
        whole = path.read_bytes()
        path.write_bytes(change(whole))
        done = cli("collect", kit, "--json")
        assert (done.status, done.lines[0]["evidence"]) == (1, "measured") and path.name in done.lines[1]["error"]
        path.write_bytes(whole)
    assert len(cli("db", "list", "--evidence", "measured", "--json").lines) == 1


def test_an_altered_tiling_is_not_run_and_an_altered_manifest_is_refused(kit, run, cli):
    heavy_tiling(kit, 2).write_bytes(b"other")
    done = run("echo 8", whole=True)
    assert done.returncode == 1 and "was altered" in done.stderr and "1 of 2 problems" in done.stderr
    (kit / "kit.json").write_bytes((kit / "kit.json").read_bytes().replace(b"60000", b"60001"))
    done = cli("collect", kit)
    assert done.status == 2 and "kit.json was altered" in done.err


def test_a_kit_of_the_whole_store_runs_the_largest_saving_first(kit, tmp_path):
    """One call of the light problem saves more, and the heavy one's calls are not given here."""
    light, heavy = tiletune.tune([LIGHT, HEAVY], verify="addresses")
    assert light.saved_us > heavy.saved_us / HEAVY["calls"] > 0
    tiletune.export(format="kit", out=tmp_path / "all")
    assert (tmp_path / "all" / "0001-Pow-60000").is_dir()


def test_a_kit_replaces_only_a_kit(kit, tmp_path):
    (kit / "timer.sh").write_text("mine")
    tiletune.export([LIGHT], format="kit", out=kit)
    assert {path.name for path in kit.iterdir()} == {
        "0001-Pow-70000",
        "checksums",
        "kit.json",
        "msprof.sh",
        "run.sh",
        "timer.sh",
    }
    (tmp_path / "run.sh").write_text("mine")
    with pytest.raises(tiletune.InputError, match="not from an earlier export"):
        tiletune.export([LIGHT], format="kit", out=tmp_path)
    assert (tmp_path / "run.sh").read_text() == "mine"
