"""Jobs on real worker processes."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import psutil
import pytest

from tiletune.autotune.jobs import processes, run_job
from tiletune.autotune.options import Options
from tiletune.autotune.results import Result
from tiletune.db.interchange import read_records
from tiletune.db.reader import Reader
from tiletune.tiling.errors import InputError

# A user's script, with no __main__ guard.
SCRIPT = """
import contextlib
import io
import signal
import sys
from tiletune.autotune.jobs import run_job
from tiletune.autotune.options import Options
from tiletune.tiling.case import resolve
from tiletune.tiling.problem import Problem

signal.signal(signal.SIGINT, signal.default_int_handler)  # a test run in the background starts with it ignored
row = {"op": "Pow", "dtype": "float32", "platform": "Ascend950PR_9599"}
cases = [resolve(Problem.parse(row | {"shapes": [[50_000 + 9_770 * n], []]})) for n in range(int(sys.argv[1]))]
if len(cases) > 100:  # it will be interrupted, and Python can lose a Ctrl-C while it imports or numba compiles
    with contextlib.redirect_stderr(io.StringIO()):  # of the notice that it compiles
        list(run_job(cases[:2], Options(), "warm.db", jobs=1))
print("script", flush=True)
try:
    for result in run_job(cases, Options(), "store.db", jobs=2):
        print(result.cached, flush=True)
except KeyboardInterrupt:
    sys.exit(130)
print(sorted({"numba", "optuna", "dask"} & set(sys.modules)))
"""


@contextmanager
def script(folder, count):
    (folder / "kernels").mkdir()
    for name in ("db.py", "kernels/__init__.py"):
        (folder / name).write_text("raise SystemExit('the module of the user was imported')")
    (folder / "script.py").write_text(SCRIPT)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "script.py", str(count)], cwd=folder, process_group=0, **pipes) as client:
        try:
            assert client.stdout.readline() == "script\n"
            yield client
        finally:
            client.kill()


def children(pid):
    """The workers, without the processes that track their semaphores."""
    return {child.pid for child in psutil.Process(pid).children() if "--process-name" in child.cmdline()}


def test_two_workers_match_one_and_survive_bad_problems(sweep, trapped, tmp_path):
    cases = sweep(12)
    serial = list(run_job(cases, Options(), tmp_path / "1.db", jobs=1))
    harmful = [trapped(1000), trapped(2000, int, "x")]
    *results, killed, raised = run_job(cases + harmful, Options(), tmp_path / "2.db", jobs=2)
    assert results == serial and all(isinstance(result, Result) for result in results)
    assert "two worker processes died" in killed.error
    assert raised.error.startswith("ValueError: invalid literal")


def test_a_problem_that_kills_its_workers_spares_the_one_beside_it(trapped, db, tmp_path):
    """One executor for all workers would end both problems, at each death."""
    deaths, starts = tmp_path / "deaths", tmp_path / "starts"
    deaths.touch()
    note = "import os, time\nwith open({!r}, 'a') as file: file.write('x')\n".format
    kill = f"while not os.path.exists({str(starts)!r}): time.sleep(0.01)\nos.kill(os.getpid(), 9)"
    outlast = f"while os.path.getsize({str(deaths)!r}) < 2: time.sleep(0.01)"
    cases = [trapped(1000, exec, note(str(deaths)) + kill), trapped(2000, exec, note(str(starts)) + outlast)]
    killed, spared = run_job(cases, Options(), db, jobs=2)
    assert "two worker processes died" in killed.error
    assert isinstance(spared, Result) and starts.read_text() == "x"


def test_workers_that_die_before_their_task_cost_nothing_and_closing_ends_busy_ones(case, trapped, db, monkeypatch):
    before, start = children(os.getpid()), processes.Processes.__init__

    def start_and_kill(pool, workers):
        start(pool, workers)
        for pid in children(os.getpid()) - before:
            os.kill(pid, signal.SIGKILL)

    monkeypatch.setattr(processes.Processes, "__init__", start_and_kill)
    job = run_job([trapped(1000, print, "a stray line"), trapped(2000, time.sleep, 600)], Options(), db, jobs=2)
    assert isinstance(next(job), Result)
    assert len(children(os.getpid()) - before) == 2
    job.close()
    assert children(os.getpid()) == before


def test_workers_that_cannot_start_end_the_job(sweep, db, monkeypatch):
    monkeypatch.setattr(processes, "_prepare_worker", os._exit)
    with pytest.raises(InputError, match="die as they start"):
        list(run_job(sweep(4), Options(), db, jobs=2))


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_a_stopped_script_leaves_its_results_and_no_workers(tmp_path, db, stop, status):
    with script(tmp_path, 500) as client:
        assert [client.stdout.readline() for _ in range(3)] == ["False\n"] * 3
        assert len(children(client.pid)) == 2
        (os.killpg if stop == signal.SIGINT else os.kill)(client.pid, stop)  # a terminal signals the whole group
        output, errors = client.communicate(timeout=60)  # workers hold its standard error open while they live
    assert client.returncode == status and "Traceback" not in errors
    assert errors == "" or stop == signal.SIGKILL  # after a kill, loky says that it is freeing semaphores
    with Reader(db) as reader:
        assert 3 + len(output.split()) <= len(list(read_records(reader.location))) < 500


def test_ctrl_c_while_workers_start_prints_no_traceback(tmp_path):
    with script(tmp_path, 500) as client:
        while len(children(client.pid)) < 2:
            time.sleep(0.01)
        time.sleep(0.1)  # they are importing
        os.killpg(client.pid, signal.SIGINT)
        _, errors = client.communicate(timeout=60)
    assert (client.returncode, errors) == (130, "")


def test_a_cached_job_loads_no_search(search, sweep, tmp_path, db):
    list(run_job(sweep(3), Options(), db, jobs=1))
    with script(tmp_path, 3) as client:
        assert client.stdout.read().split() == ["True", "True", "True", "[]"]


def test_a_worker_whose_heap_has_grown_is_kept(trapped, db, recwarn):
    """loky looks at a worker's memory at most once a second, after a task."""
    grow = "import sys, time; sys.held = b'x' * 350_000_000; time.sleep(1.1)"
    before = children(os.getpid())
    job = run_job([trapped(1000 * n, exec, grow) for n in range(1, 7)], Options(), db, jobs=2)
    workers = set()
    for result in job:
        assert isinstance(result, Result)
        workers |= children(os.getpid()) - before
    assert len(workers) == 2
    assert not [warning for warning in recwarn if "memory leak" in str(warning.message)]
