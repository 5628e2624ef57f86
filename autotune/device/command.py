"""The user's timing command: run it on a folder, and read its time."""

import os
import re
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from ...tiling.errors import InputError
from .process import RunFailed, run

_TIME = re.compile(r"([0-9]+\.?[0-9]*(?:[eE][-+]?[0-9]+)?|\.[0-9]+)\s*(?:[u\u00b5\u03bc]s)?")
_LEAST_US, _MOST_US = 1e-3, 1e9
_QUOTED_CHARACTERS = 200


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    timeout: float  # seconds for each run

    @classmethod
    def parse(cls, text: str, timeout: float) -> "Command":
        if os.name != "posix":
            raise InputError("--measure needs Linux or macOS")
        try:
            words = shlex.split(text)
        except ValueError as error:
            raise InputError(f"--measure: {str(error).lower()} in {text!r}") from None
        if not words or not words[0]:
            raise InputError("--measure needs a command")
        program = os.path.expanduser(words[0])  # noqa: PTH111 (pathlib would drop the ./ of ./run)
        if shutil.which(program) is None:
            why = "no such program"
            if os.path.isfile(program):  # noqa: PTH113 (pathlib raises on a name that is too long)
                why = "not executable" if os.sep in program else f"not on PATH; write ./{program}"
            raise InputError(f"--measure: {words[0]}: {why}")
        return cls((program, *words[1:]), timeout)

    def time_us(self, folder: Path) -> float:
        """Run once. `folder` must be new, so that no earlier run's profile is in it."""
        status, output, error = run([*self.words, str(folder)], self.timeout)
        if status:
            fate = f"exited with status {status}" if status > 0 else f"was killed by signal {-status}"
            raise RunFailed(f"{fate}: {_quote(error or output)}" if error or output else fate)
        return reported_us(output, folder)


def reported_us(last_line: str, folder: Path) -> float:
    """The time of a run that exited with 0: its last line of output, or else the profile that it left."""
    printed = _TIME.fullmatch(last_line)
    if printed and _LEAST_US <= float(printed[1]) <= _MOST_US:
        return float(printed[1])
    files = sorted(folder.rglob("OpBasicInfo*.csv"), key=lambda file: len(file.parts))  # the nearest to the top first
    if not files:
        said = f"{_quote(last_line)} last, which is no time in microseconds," if last_line else "nothing"
        raise RunFailed(f"printed {said} and left no OpBasicInfo.csv")
    if len(files) > 1 and len(files[0].parts) == len(files[1].parts):
        raise RunFailed("left several OpBasicInfo.csv files; it must time one kernel")

    from ..workload.op_basic_info import op_basic_info_us

    try:
        return op_basic_info_us(files[0])
    except InputError as error:
        raise RunFailed(f"left an unusable profile: {str(error).replace(f'{folder}{os.sep}', '')}") from None


def _quote(line: str) -> str:
    return repr(f"{line[:_QUOTED_CHARACTERS]}..." if len(line) > _QUOTED_CHARACTERS else line)
