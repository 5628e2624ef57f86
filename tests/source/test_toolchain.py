"""The compiler, its cache, and the child processes that run what it builds."""

import os
import shlex
import subprocess
import sys
import threading
import time

import pytest

from tiletune.tiling.errors import InputError
from tiletune.tiling.source import compiler as compilers
from tiletune.tiling.source.cache import cache_folder, entry, remove_unused
from tiletune.tiling.source.child import Child, ChildFailed
from tiletune.tiling.source.compiler import Compiler, NoCompiler, compiler
from tiletune.tiling.source.diagnostics import CompileError, compile_error
from tiletune.tiling.source.toolchain import Library, Unit, build

ECHO = r"""
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int main() {
    const int in = atoi(getenv("TILETUNE_REQUESTS")), out = atoi(getenv("TILETUNE_REPLIES"));
    char frame[9];
    while (read(in, frame, 9) == 9) {
        printf("got %c\n", frame[8]);
        fflush(stdout);
        if (frame[8] == 'c') abort();
        while (frame[8] == 'l') pause();
        if (frame[8] == 'm') {
            void* volatile memory = malloc(1 << 30);
            frame[8] = memory ? 'y' : 'n';
        }
        write(out, frame, 9);
    }
}
"""


def library_in(folder, answer=7):
    folder.mkdir(exist_ok=True)
    (folder / "api.h").write_text("#pragma once\nint Answer();\ntemplate <class T> int Size(T t) { return t.size; }\n")
    (folder / "api.cpp").write_text(f"int Answer() {{ return {answer}; }}\n")
    return Library("the test API", folder, "api.h", ("api.cpp",))


def unit(text):
    return Unit("main.cpp", {"main.cpp": f'#line 1 "op_host/main.cpp"\n{text}\n'})


@pytest.fixture(scope="module")
def build_cache(tmp_path_factory):
    """These tests watch entries being made, so they cannot use a cache that outlives the run."""
    return tmp_path_factory.mktemp("builds")


@pytest.fixture
def library(tmp_path):
    return library_in(tmp_path / "library")


@pytest.fixture
def runs(monkeypatch):
    """The compiler's runs from now on."""
    seen, run = [], Compiler.run
    monkeypatch.setattr(Compiler, "run", lambda self, *rest: seen.append(rest) or run(self, *rest))
    return seen


def test_a_program_is_built_once_for_each_content_wherever_it_lies(tmp_path, library, runs):
    main = unit("int main() { return Answer(); }")
    program = build(library, [main], "it", tmp_path)
    assert subprocess.run([program]).returncode == 7
    runs.clear()
    assert build(library_in(tmp_path / "elsewhere"), [main], "it", tmp_path / "other") == program
    assert not runs
    assert subprocess.run([build(library_in(tmp_path / "changed", 8), [main], "it", None)]).returncode == 8


def test_flags_and_included_files_are_part_of_the_key(library):
    def status(header, flag):
        files = {"main.cpp": '#include "n.h"\nint main() { return N + M; }', "n.h": header}
        return subprocess.run([build(library, [Unit("main.cpp", files, (flag,))], "it", None)]).returncode

    assert [status("#define N 1", "-DM=2"), status("#define N 2", "-DM=2"), status("#define N 1", "-DM=5")] == [3, 4, 6]


def test_compiling_is_announced_on_stderr_only(library, capsys):
    build(library, [unit("int main() { return 11; }")], "the host of Announced", None)
    out, err = capsys.readouterr()
    assert not out
    assert err.count("compiling the host of Announced\n") == 1


def test_a_failure_is_remembered_and_names_the_users_line_and_the_unknown_name(tmp_path, library, runs):
    broken = unit("int main() {\n    return Frobnicate(1);\n}")
    for folder in ("mine", "theirs"):
        runs.clear()
        with pytest.raises(CompileError) as error:
            build(library, [broken], "the host", tmp_path / folder)
        assert f"{tmp_path}/{folder}/op_host/main.cpp:2: " in str(error.value)
        assert "model of the test API declares Frobnicate" in str(error.value)
        assert "\n" not in str(error.value)
    assert not runs


def test_an_error_inside_our_header_is_put_at_the_users_call(tmp_path, library):
    with pytest.raises(CompileError, match=r"op_host/main\.cpp:3: "):
        build(library, [unit("int main() {\n\n    return Size(1);\n}")], "the host", tmp_path)


def test_a_link_error_names_the_symbol_and_is_not_remembered(library, runs, tmp_path):
    for _ in range(2):
        runs.clear()
        with pytest.raises(CompileError, match=r"undefined.*nowhere"):
            build(library, [unit("extern int nowhere;\nint main() { return nowhere; }")], "it", tmp_path)
    assert len(runs) == 1


@pytest.mark.parametrize(
    "output",
    [
        "op_host/a.cpp:4:2: error: no member named 'GetFoo' in 'gert::TilingContext'",
        "op_host/a.cpp:4:2: error: 'class gert::TilingContext' has no member named 'GetFoo'; did you mean 'GetBar'?",
    ],
)
def test_both_compilers_words_for_an_unknown_member_are_understood(tmp_path, output):
    assert str(compile_error(output, "it", "the API", tmp_path)).endswith("the API declares GetFoo")


def test_a_killed_compiler_is_not_remembered(library, monkeypatch, tmp_path):
    build(library, [unit("int main() { return Answer(); }")], "it", tmp_path)
    main = unit("int main() { return 12; }")
    with monkeypatch.context() as patch:
        patch.setattr(Compiler, "run", lambda *_: (1, "g++: fatal error: Killed signal terminated program cc1plus"))
        with pytest.raises(CompileError, match="Killed"):
            build(library, [main], "it", tmp_path)
    assert subprocess.run([build(library, [main], "it", tmp_path)]).returncode == 12


def test_without_a_compiler_one_line_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.delenv("CXX", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(compilers.importlib.util, "find_spec", lambda _: None)
    with pytest.raises(
        NoCompiler, match=r"^[^\n]*install g\+\+ \(11 or later\) or clang\+\+[^\n]*pip install ziglang[^\n]*$"
    ):
        compiler()


def test_cxx_may_have_arguments_and_a_wrong_one_is_not_passed_over(monkeypatch):
    command = compiler().command
    monkeypatch.setenv("CXX", shlex.join([*command, "-DCHOSEN"]))
    assert compiler().command == (*command, "-DCHOSEN")
    for wrong in ("no-such-compiler", "true", "'", "gcc", "/usr/bin/x86_64-linux-gnu-gcc-12"):
        monkeypatch.setenv("CXX", wrong)
        with pytest.raises(NoCompiler, match="CXX is"):
            compiler()


def test_a_gcc_that_is_too_old_is_not_used(monkeypatch, tmp_path):
    def release(major):
        (script := tmp_path / f"g++-{major}").write_text(
            f"#!/bin/sh\necho '#define __cpp_concepts 201907L'\necho '#define __GNUC__ {major}'\n"
        )
        script.chmod(0o755)
        monkeypatch.setenv("CXX", str(script))
        return compiler()

    assert not release(11).is_clang
    with pytest.raises(NoCompiler, match="CXX is"):
        release(10)


def test_parallel_jobs_make_an_entry_once():
    made, found = [], []

    def make(folder):
        made.append(folder)
        time.sleep(0.05)
        (folder / "file").write_text("whole")

    def use():
        found.append((entry("parallel", make) / "file").read_text())

    jobs = [threading.Thread(target=use) for _ in range(4)]
    for job in jobs:
        job.start()
    for job in jobs:
        job.join()
    assert (len(made), found) == (1, ["whole"] * 4)


def test_a_killed_job_leaves_no_entry_and_no_lock():
    killed = (
        "import os; from tiletune.tiling.source.cache import entry; entry('killed', lambda _: os.kill(os.getpid(), 9))"
    )
    assert subprocess.run([sys.executable, "-c", killed]).returncode == -9
    assert (entry("killed", lambda folder: (folder / "file").touch()) / "file").exists()


def test_only_what_was_not_used_for_a_month_is_removed(monkeypatch, tmp_path):
    monkeypatch.setenv("TILETUNE_CACHE", str(tmp_path))
    old, used = (entry(key, lambda folder: (folder / "file").touch()) for key in ("old", "used"))
    for folder in (old, used):
        os.utime(folder, (0, 0))
    entry("used", None)
    remove_unused()
    assert [folder.name for folder in (cache_folder() / "compiled").iterdir() if folder.is_dir()] == ["used"]


def test_a_cache_that_cannot_be_written_is_named(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("TILETUNE_CACHE", str(tmp_path / "file"))
    with pytest.raises(InputError, match=r"cannot write .*file"):
        entry("any", None)


@pytest.fixture
def child(library):
    started = Child(build(library, [unit(ECHO)], "it", None), memory_bytes=2**29)
    yield started
    started.close()


def test_what_a_child_prints_does_not_disturb_its_replies(child):
    assert [child.ask(letter, 30) for letter in (b"a", b"b")] == [b"a", b"b"]
    assert child.output() == "got a\ngot b\n"


def test_a_childs_memory_is_limited(child):
    assert child.ask(b"m", 30) == b"n"


def test_a_child_that_crashes_is_reported(child):
    with pytest.raises(ChildFailed, match=r"aborted \(SIGABRT\): got c"):
        child.ask(b"c", 30)
    assert not child.is_alive


def test_a_child_that_hangs_is_ended(child):
    with pytest.raises(ChildFailed, match=r"did not finish within 0\.2 s"):
        child.ask(b"l", 0.2)
    assert not child.is_alive
