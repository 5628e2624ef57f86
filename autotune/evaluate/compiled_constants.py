"""What other values of a kernel's own constants would gain. They hold for every shape, so no winner depends on one."""

import re
from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from dataclasses import replace

from ...kernels.lang.isa import Fault
from ...tiling.errors import ProblemError
from ...tiling.operator import Tiling
from ...tiling.source.case import SourceCase
from ...tiling.source.folder import Folder
from ...tiling.source.operator import SourceOperator
from ...tiling.source.text import code_of, line_of
from ...tiling.source.tree import Tree
from . import KernelChange, evaluator
from .baseline import baseline_of

_DEFINITION = r"(?:\bconst(?:expr)?\s+[\w: ]+\s+|#\s*define\s+)({name})\b\s*=?\s*(\d+)[uUlL]*[ \t]*(?=;|$)"
_SIZES = r"\w*(?:BUFFER_?NUM|DEPTH|TILE|CHUNK|ROWS|LENGTH)\w*"  # others are mostly facts about the chip or a dtype
_MOST_CONSTANTS = 3  # each costs two builds


def constant_changes(case: SourceCase, winner: Tiling) -> Iterator[KernelChange]:
    """Each constant is halved and doubled, in the host too where that repeats it. Only right results count."""
    folder, now_us = case.operator.folder, evaluator(case).time_us(winner)
    for name, (value, place) in list(_constants(folder).items())[:_MOST_CONSTANTS]:
        timed = {other: _time_us(case, winner, name, other) for other in (value // 2, value * 2) if other}
        if right := [(time_us, other) for other, time_us in timed.items() if time_us is not None]:
            time_us, other = min(right)
            change, needs = f"{name} = {other} in place of {value}", f"an edit of {place}, which holds for all shapes"
            yield KernelChange(change, time_us, now_us / time_us, dict(winner.knobs), needs)


def _constants(folder: Folder) -> dict[str, tuple[int, str]]:
    """By name, the value and the place of each in the operator's own kernel files."""
    pattern = re.compile(_DEFINITION.format(name=_SIZES), re.MULTILINE | re.IGNORECASE)
    own = {file: code_of(text) for file, text in folder.kernel.texts.items() if not file.startswith("..")}
    return {
        found[1]: (int(found[2]), f"{file}:{line_of(code, found.start(1))}")
        for file, code in own.items()
        for found in pattern.finditer(code)
    }


def _time_us(case: SourceCase, winner: Tiling, name: str, value: int) -> float | None:
    """With the winner's knobs. None if that does not compile, is unsafe, or gives another output."""
    old, folder = case.operator, case.operator.folder
    edited = replace(folder, host=_with(folder.host, name, value), kernel=_with(folder.kernel, name, value))
    with suppress(ProblemError, Fault):
        usual = baseline_of(old, case.form).sample
        changed = SourceCase.of(case.problem, SourceOperator(edited, old.settings, "", old.patched), case.platform)
        tiling, runner = changed.tiling(winner.template, dict(winner.knobs)), usual.runner_of(changed.operator)
        checked = runner.check(changed.operator.launch_of(changed.form, tiling))
        if not checked.errors and not usual.disagreement(checked):
            return checked.trace.schedule(changed).run(case.platform).time_us
    return None


def _with(tree: Tree, name: str, value: int) -> Tree:
    pattern, edited = re.compile(_DEFINITION.format(name=name), re.MULTILINE), copy(tree)

    def with_value(found: re.Match[str]) -> str:
        return found[0][: found.start(2) - found.start()] + str(value) + found[0][found.end(2) - found.start() :]

    edited.texts = {file: pattern.sub(with_value, text) for file, text in tree.texts.items()}
    return edited
