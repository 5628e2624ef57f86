import os
import select
import signal
import subprocess
import sys
import time

import psutil
import pytest

from tiletune.autotune.device import device_tuner, process
from tiletune.autotune.device.command import Command
from tiletune.autotune.device.process import RunFailed
from tiletune.tiling.errors import InputError


@pytest.fixture
def time_us(program, tmp_path):
    (tmp_path / "run").mkdir()
    return lambda code, timeout=60: Command.parse(program(code), timeout).time_us(tmp_path / "run")


def profile(path, us):
    text = f"Op Name,Op Type,Task Duration(us),Block Dim,\nkernel,vector,{us},48,\n"
    return f"file = folder / {path!r}; file.parent.mkdir(parents=True, exist_ok=True); file.write_text({text!r})\n"


@pytest.mark.parametrize(
    ("command", "options", "complaint"),
    [
        (" ", {}, "needs a command"),
        ("''", {}, "needs a command"),
        ("no-such-timer --fast", {}, "no-such-timer: no such program"),
        ("true 'open", {}, "no closing quotation"),
        (__file__, {}, "not executable"),
        ("true", {"run_timeout": float("nan")}, "measure-timeout"),
    ],
)
def test_a_wrong_call_is_refused_at_once(command, options, complaint):
    with pytest.raises(InputError, match=complaint):
        device_tuner(command, **options)


def test_no_shell_reads_the_arguments(program, tmp_path):
    command = program("print(1 + (sys.argv[1:-1] == ['two words', '$HOME', '*', '|']))")
    assert Command.parse(f"{command} 'two words' $HOME * |", 60).time_us(tmp_path) == 2


@pytest.mark.parametrize(
    "code",
    [
        "print('warming up 3'); print(12.5); print()",
        "print(' 1.25e1 us'); print('noise', file=sys.stderr)",
        r"sys.stdout.buffer.write(b'\xff' * 200000 + b'\r\n12.5\r\n')",
        profile("OpBasicInfo.csv", 12.5) + "print('done')",
        profile("OPPROF_1/kernel/0/OpBasicInfo_2026.csv", 12.5) + "print(0)",
        profile("OpBasicInfo.csv", 99) + "print(12.5)",
    ],
    ids=["last line", "unit", "binary log", "profile", "nested profile", "both"],
)
def test_the_time_is_read(time_us, code):
    assert time_us(code) == 12.5


@pytest.mark.parametrize(
    ("code", "complaint"),
    [
        *(
            (f"print({text!r})", "no time in microseconds")
            for text in ("nan", "inf", "0", "-3", "1e999", "3 ms", "1,5")
        ),
        ("pass", "printed nothing and left no OpBasicInfo.csv"),
        ("print(5); sys.exit('device 0 is busy')", "status 1: 'device 0 is busy'"),
        ("os.kill(os.getpid(), 9)", "killed by signal 9"),
        (profile("OpBasicInfo.csv", "NA"), "profile: OpBasicInfo.csv:2: .* positive number"),
        (profile("a/OpBasicInfo.csv", 1) + profile("b/OpBasicInfo.csv", 2), "several"),
    ],
)
def test_a_bad_run_names_its_cause(time_us, code, complaint):
    with pytest.raises(RunFailed, match=complaint):
        time_us(code)


def test_a_hang_is_ended(time_us):
    with pytest.raises(RunFailed, match=r"did not finish in 0\.2 s"):
        time_us("import time; time.sleep(60)", timeout=0.2)


def test_endless_output_is_ended(time_us, monkeypatch):
    monkeypatch.setattr(process, "_MOST_OUTPUT_BYTES", 1000)
    with pytest.raises(RunFailed, match="printing more than"):
        time_us("import time; print('x' * 2000, flush=True); time.sleep(60)")


# Every member of the family holds a named pipe open, so its reader sees the end once all of them are gone.
FAMILY = """
import signal, subprocess, time
pipe = open(here / "pipe", "w")
signal.signal(signal.SIGTERM, signal.SIG_IGN)
subprocess.Popen(["sleep", "60"], stdout=pipe)
if os.path.exists("/proc/self/stat"):
    subprocess.Popen(["sleep", "60"], stdout=pipe, process_group=0)
    if HANG:
        subprocess.Popen(["sleep", "60"], stdout=pipe, start_new_session=True)
print("ready", file=pipe, flush=True)
time.sleep(60 * HANG)
print(7)
"""


@pytest.fixture
def listen(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    pipe = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    yield lambda: os.read(pipe, 100) if select.select([pipe], [], [], 30)[0] else None
    os.close(pipe)


def test_a_run_that_succeeds_leaves_no_children(time_us, listen, monkeypatch):
    monkeypatch.setattr(process, "_GRACE_SECONDS", 0.05)
    assert time_us("HANG = False" + FAMILY) == 7
    assert (listen(), listen()) == (b"ready\n", b"")


def test_a_child_may_clean_up_after_its_parent_is_gone(time_us, tmp_path, monkeypatch):
    send = psutil.Process.send_signal  # as on a busy machine, each signal takes effect before the next is sent
    monkeypatch.setattr(psutil.Process, "send_signal", lambda *given: (send(*given), time.sleep(0.05)))
    child = "trap 'sleep 0.1; touch released; exit' TERM; sleep 60 & echo; wait"
    start = f"subprocess.Popen(['sh', '-c', {child!r}], cwd=here, stdout=subprocess.PIPE).stdout.readline()"
    assert time_us(f"import subprocess; {start}; print(7)") == 7
    assert (tmp_path / "released").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["Ctrl-C", "SIGTERM"])
def test_an_interrupted_run_is_ended_with_its_children(program, listen, tmp_path, number):
    job = (
        "import signal, sys; from tiletune.autotune.device import command, process; process._GRACE_SECONDS = 0.05;"
        "signal.signal(signal.SIGINT, signal.default_int_handler);"
        "command.Command.parse(sys.argv[1], 60).time_us(sys.argv[2])"
    )
    arguments = [sys.executable, "-c", job, program("HANG = True" + FAMILY), tmp_path]
    with subprocess.Popen(arguments, stderr=subprocess.DEVNULL) as tuner:
        assert listen() == b"ready\n"
        tuner.send_signal(number)
        assert listen() == b""
    assert tuner.returncode != 0
