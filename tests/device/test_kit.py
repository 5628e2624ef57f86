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
from tiletune.autotune.device.kit import cksum
from tiletune.db.interchange import read_records
from tiletune.db.store import Store

LIGHT = {"op": "Pow", "shapes": [[300000], []], "dtype": "float32", "platform": "Ascend950PR_9599"}
HEAVY = LIGHT | {"shapes": [[200000], []], "calls": 1000}
VENDOR = """grep -q '"baseline": true' "$1/case.json" """


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kit")
    tiletune.tune([LIGHT, HEAVY], folder / "store.db", verify="addresses")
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
        stop = """grep -qF '[[300000]' "$1/case.json" && exit 9\n"""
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
    assert len((tmp_path / "count").read_text()) == 2 * (7 + 10)  # no run was repeated
    light, heavy = tiletune.collect(kit)
    assert (light.speedup, heavy.speedup, heavy.best.data) == (1.25, 2, heavy_tiling(kit, 3).read_bytes())
    assert (tiletune.lookup(HEAVY).evidence, tiletune.lookup(HEAVY).tiling) == ("measured", heavy.best)
    assert {line["cann"] for line in cli("db", "list", "--evidence", "measured", "--json").lines} == {"8.5.0"}
    assert sum(map(len, [record.details.get("measurements", []) for record in read_records(None)])) == 14
    with pytest.raises(tiletune.InputError, match="holds measurements"):
        tiletune.export(format="kit", out=kit)


def test_a_hanging_and_a_failing_tiling_are_withdrawn(kit, run, tmp_path):
    stored = tiletune.lookup(HEAVY).tiling
    profile = """printf 'Op Name,Task Duration(us),\r\n"a,b",9,\r\n"a,b",7,\r\n"a,b",6,\r\n' > "$1/OpBasicInfo.csv" """
    done = run(
        f"if {is_tiling(kit, 1)}; then sleep 99 & echo $! > pid; wait; fi\n"
        f"if {is_tiling(kit, 2)}; then [ -e once ] && echo 'wrong output' >&2 && exit 3; touch once; echo 1; exit; fi\n"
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
        f"echo >> count; n=$(($(wc -l < count) / 2 % 2))\n"
        f"if {VENDOR}; then echo $((10 + n * 4)); else echo $((9 + n * 4)); fi"
    )
    assert tiletune.collect(kit)[1].speedup == 1
    with Store() as store:
        (record,) = (each for each in read_records(store.location) if each.stamp.evidence == "measured")
        store.put(replace(record, time_us=7.0, created="2999-01-01T00:00:00+00:00"))
    again = tiletune.collect(kit)[1]
    assert again.time_us == 7 and "a newer measurement" in again.reason


def test_an_altered_kit_is_refused_whole(kit, run, cli):
    run("echo 8")
    log = next(kit.glob("results/0001*"))
    changes = {
        heavy_tiling(kit, 2): lambda old: old[:-1] + bytes([old[-1] ^ 1]),
        heavy_tiling(kit, 0).with_name("case.json"): lambda old: json.dumps(
            json.loads(old) | {"block_dim": 1}
        ).encode(),
        kit / "kit.json": lambda old: old.replace(b"200000", b"200001"),
        log: lambda old: old.replace(b"ok 8\n", b"ok 7\n", 1),
        kit / "checksums": lambda old: old.partition(b"\n")[2],
    }
    for path, change in changes.items():
        whole = path.read_bytes()
        path.write_bytes(change(whole))
        done = cli("collect", kit)
        assert done.status == 2 and "altered" in done.err
        assert path in (log, kit / "checksums") or "altered" in run("echo 8").stderr
        path.write_bytes(whole)
    assert cli("db", "list", "--evidence", "measured", "--json").lines == []


def test_a_kit_replaces_only_a_kit(kit, tmp_path):
    (kit / "timer.sh").write_text("mine")
    tiletune.export([LIGHT], format="kit", out=kit)
    assert {path.name for path in kit.iterdir()} == {
        "0001-Pow-300000",
        "checksums",
        "kit.json",
        "problems",
        "run.sh",
        "timer.sh",
    }
    (tmp_path / "run.sh").write_text("mine")
    with pytest.raises(tiletune.InputError, match="not from an earlier kit"):
        tiletune.export([LIGHT], format="kit", out=tmp_path)
    assert (tmp_path / "run.sh").read_text() == "mine"
