"""Find a C++20 compiler, and run it."""

import importlib.util
import os
import re
import shlex
import signal
import subprocess
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ..errors import ProblemError
from .cache import content_key

STANDARD = "-std=c++20"
_SECONDS = 900
_OLDEST_GCC = 11  # g++ 10 takes the flag, but lacks the bit_cast of C++20
_C_DRIVER = re.compile(r"(?:.*[-/])?(?:gcc|cc|clang)(?:-[\d.]+)?")  # it compiles C++, but links no C++ library


class NoCompiler(ProblemError):
    """Operators from source cannot be served on this machine. The built-in ones can."""


class Compiler(NamedTuple):
    command: tuple[str, ...]
    version: str  # a hash of its predefined macros, which hold its release and its target
    is_clang: bool
    can_zero_locals: bool

    def run(self, arguments: Sequence[str], folder: Path) -> tuple[int, str]:
        """The exit status and the messages, which are in English whatever the user's locale."""
        with subprocess.Popen(
            [*self.command, *arguments],
            cwd=folder,
            env=os.environ | {"LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            process_group=0,
        ) as process:
            try:
                output = process.communicate(timeout=_SECONDS)[0]
            except subprocess.TimeoutExpired:
                raise ProblemError(f"the compiler did not finish within {_SECONDS} s") from None
            finally:
                if process.returncode is None:
                    os.killpg(process.pid, signal.SIGKILL)
        return process.returncode, output.decode(errors="replace")


def compiler() -> Compiler:
    """`CXX`, or else the first of g++, clang++ and the ziglang package that takes C++20."""
    if sys.platform != "linux":
        raise NoCompiler("an operator from source needs Linux: use a container, or WSL on Windows")
    return _find(os.environ.get("CXX", "").strip(), os.environ.get("PATH", ""))


@cache
def _find(chosen: str, _path: str) -> Compiler:
    if chosen:
        if _C_DRIVER.fullmatch(chosen):
            raise NoCompiler(f"CXX is {chosen!r}, a C compiler; name its C++ driver, such as g++ or clang++")
        if found := _probe(_words(chosen)):
            return found
        raise NoCompiler(f"CXX is {chosen!r}, which does not run as a C++20 compiler; correct it or unset it")
    commands: list[tuple[str, ...]] = [("g++",), ("clang++",)]
    if importlib.util.find_spec("ziglang"):
        commands.append((sys.executable, "-m", "ziglang", "c++"))
    if found := next(filter(None, map(_probe, commands)), None):
        return found
    raise NoCompiler(
        f"an operator from source needs a C++20 compiler: install g++ ({_OLDEST_GCC} or later) or clang++, "
        "or `pip install ziglang`"
    )


def _words(command: str) -> tuple[str, ...]:
    """A path is made absolute, since the compiler runs in another folder."""
    try:
        program, *rest = [command] if Path(command).is_file() else shlex.split(command)
    except ValueError:
        return (command,)
    return str(Path(program).absolute()) if "/" in program else program, *rest


def _probe(command: tuple[str, ...]) -> Compiler | None:
    try:
        done = subprocess.run(
            [*command, STANDARD, "-dM", "-E", "-x", "c++", "-"], input=b"", capture_output=True, timeout=_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    macros = done.stdout.decode(errors="replace")
    if done.returncode or "__cpp_concepts" not in macros:
        return None
    majors = {name: int(major) for name, major in re.findall(r"__(GNUC|clang_major)__ (\d+)", macros)}
    if "clang_major" not in majors and majors.get("GNUC", 0) < _OLDEST_GCC:
        return None
    can_zero_locals = majors.get("clang_major", 0) >= 16 or majors.get("GNUC", 0) >= 12
    version = content_key(sorted(macros.splitlines()), command[1:])
    return Compiler(command, version, "clang_major" in majors, can_zero_locals)
