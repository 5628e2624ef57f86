"""Jobs on a real Dask scheduler and its workers. Everything listens on loopback only."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager
from importlib.util import find_spec

import pytest

from tiletune.autotune.distil.spread import Setting, Spread
from tiletune.autotune.distil.trials import Attempt, run_trial
from tiletune.autotune.families.family import Family
from tiletune.autotune.jobs import cluster, run_job
from tiletune.autotune.options import Options
from tiletune.autotune.results import Result
from tiletune.costmodel.library import model_for
from tiletune.tiling.errors import InputError

dask = pytest.mark.skipif(find_spec("distributed") is None, reason="needs the cluster extra")
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class Dask:
    def __init__(self, folder, stack):
        self.folder, self._stack = folder, stack
        file = folder / "scheduler.json"
        self.scheduler = self._start("dask_scheduler", "--port", "0", "--scheduler-file", file)
        while not (file.exists() and file.read_text().endswith("}")):
            assert self.scheduler.poll() is None
            time.sleep(0.05)
        self.address = json.loads(file.read_text())["address"]

    def add_workers(self, count):
        from distributed import Client

        with Client(self.address, set_as_default=False) as client:
            wanted = len(client.nthreads()) + count
            workers = [self._start("dask_worker", self.address, "--nthreads", "1", "--no-nanny") for _ in range(count)]
            client.wait_for_workers(wanted, timeout=120)
        return workers

    def _start(self, program, *arguments):
        command = [sys.executable, "-m", f"distributed.cli.{program}", *arguments, *LOOPBACK]
        env = os.environ | {"TILETUNE_CACHE": str(self.folder / "cache"), "DASK_TEMPORARY_DIRECTORY": str(self.folder)}
        env["DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES"] = "1"
        process = self._stack.enter_context(
            subprocess.Popen(command, cwd=self.folder, env=env, stderr=subprocess.DEVNULL)
        )
        self._stack.callback(process.kill)
        return process


@contextmanager
def scheduler(folder):
    folder.mkdir()
    with ExitStack() as stack:
        yield Dask(folder, stack)


@dask
def test_a_job_with_users_files_outlives_a_worker(case, sweep, trapped, tmp_path, db, monkeypatch):
    kernel, chip = tmp_path / "mine.toml", tmp_path / "chip.toml"
    kernel.write_text('name = "Mine"\ninputs = 1\ndtypes = ["float32"]\ninstructions = ["abs", "exp"]\n')
    chip.write_text('base = "Ascend910B2"\nvector_cores = 20\n')
    cases = [*sweep(8), case(0, op=str(kernel), shapes=[[300_000]], platform=str(chip))]
    kernel.unlink()
    chip.unlink()
    serial = list(run_job(cases, Options(), tmp_path / "serial.db", jobs=1))
    assert all(isinstance(result, Result) for result in serial)

    with scheduler(tmp_path / "hosts") as hosts:
        victim, _ = hosts.add_workers(2)
        job = run_job([*cases, trapped(1000, int, "x")], Options(), db, cluster=hosts.address)
        first = next(job)
        victim.kill()
        *rest, raised = job
        assert [first, *rest] == serial
        assert raised.error.startswith("ValueError")
        assert not (hosts.folder / "cache").exists()  # no worker calibrated

        family = Family.parse(cases[0].problem.to_json() | {"shapes": [["n=1000..9000"], []]})
        setting, orders = (
            Setting(family, Options(), model_for(family.case.platform)),
            [Attempt((1000,), None), Attempt((9000,), None)],
        )
        with closing(cluster.Cluster(hosts.address)) as workers:  # as `distil` uses them
            assert workers.workers
            assert Spread(setting, workers).map("", run_trial, orders) == [run_trial(setting, each) for each in orders]

        with monkeypatch.context() as patch, pytest.raises(InputError, match=r"runs tiletune .* this job runs other"):
            patch.setattr(cluster, "release", lambda: "other")
            list(run_job([case(2000)], Options(), db, cluster=hosts.address))


@dask
def test_a_fatal_problem_then_no_workers_then_no_scheduler(case, trapped, tmp_path, db, monkeypatch):
    with scheduler(tmp_path / "hosts") as hosts:
        hosts.add_workers(2)
        (fatal,) = run_job([trapped(1000)], Options(), db, cluster=hosts.address)
        assert "2 workers died while tuning it" in fatal.error

        with monkeypatch.context() as patch, pytest.raises(InputError, match="has had no workers"):
            patch.setattr(cluster, "PATIENCE_S", 0.1)
            list(run_job([case(2000)], Options(), db, cluster=hosts.address))

        monkeypatch.setattr(cluster, "CONNECT_S", 1.0)
        pool = cluster.Cluster(hosts.address)
        hosts.scheduler.kill()
        with pytest.raises(InputError, match=hosts.address):
            while True:
                pool.collect()
        pool.close()


@dask
def test_an_unreachable_scheduler_is_refused(case, db, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_S", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="cannot reach a Dask scheduler"):
            list(run_job([case(1000)], Options(), db, cluster=f"tcp://127.0.0.1:{reserved.getsockname()[1]}"))


def test_missing_dask_names_the_extra(case, db, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"dask\[distributed\]"):
        list(run_job([case(1000)], Options(), db, cluster="tcp://127.0.0.1:1"))
