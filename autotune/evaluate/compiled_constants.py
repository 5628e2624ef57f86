"""What other values of a kernel's own constants would gain. They hold for every shape, so no winner depends on one."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace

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
_MOST_RUNS = 3  # on data, for each build


def constant_changes(case: SourceCase, winner: Tiling, nearby: Iterable[Tiling]) -> Iterator[KernelChange]:
    """Each constant is halved and doubled, in the host too where that repeats it. Only right results count.

    The knobs of the `nearby` tilings are tried as well as the winner's, since a second buffer may need a smaller tile.
    """
    now_us, tilings = evaluator(case).time_us(winner), [*dict.fromkeys([winner, *nearby])]
    for name, (value, place) in list(_constants(case.operator.folder).items())[:_MOST_CONSTANTS]:
        timed = {other: _fastest(case, tilings, name, other) for other in (value // 2, value * 2) if other}
        if right := {other: found for other, found in timed.items() if found}:
            other = min(right, key=lambda each: right[each][0])
            (time_us, best), needs = right[other], f"an edit of {place}, which holds for all shapes"
            yield KernelChange(f"{name} = {other} in place of {value}", time_us, now_us / time_us, best.knobs, needs)


def _constants(folder: Folder) -> dict[str, tuple[int, str]]:
    """By name, the value and the place of each in the operator's own kernel files."""
    pattern = re.compile(_DEFINITION.format(name=_SIZES), re.MULTILINE | re.IGNORECASE)
    own = {file: code_of(text) for file, text in folder.kernel.texts.items() if not file.startswith("..")}
    return {
        found[1]: (int(found[2]), f"{file}:{line_of(code, found.start(1))}")
        for file, code in own.items()
        for found in pattern.finditer(code)
    }


def _fastest(case: SourceCase, tilings: Sequence[Tiling], name: str, value: int) -> tuple[float, Tiling] | None:
    """With the knobs of one of the tilings. None if each is unsafe or gives another output, or nothing compiles."""
    old, folder, baseline = case.operator, case.operator.folder, baseline_of(case.operator, case.form)
    edited = replace(folder, host=_with(folder.host, name, value), kernel=_with(folder.kernel, name, value))
    changed = replace(case, operator=SourceOperator(edited, old.settings, "", old.patched))
    runner, timed = baseline.sample.runner_of(changed.operator), []
    for usual in tilings:
        with suppress(ProblemError):
            tiling = changed.tiling(usual.template, dict(usual.knobs))
            launch = changed.operator.launch_of(case.form, tiling)
            if not (trace := runner.trace(launch, baseline.steering.needs_data)).errors:
                timed.append((trace.schedule(case).run(case.platform).time_us, tiling, launch))
    for time_us, tiling, launch in sorted(timed, key=lambda each: each[0])[:_MOST_RUNS]:
        checked = runner.check(launch)
        if not checked.errors and not baseline.sample.disagreement(checked):
            return time_us, tiling
    return None


def _with(tree: Tree, name: str, value: int) -> Tree:
    pattern, edited = re.compile(_DEFINITION.format(name=name), re.MULTILINE), copy(tree)

    def with_value(found: re.Match[str]) -> str:
        return found[0][: found.start(2) - found.start()] + str(value) + found[0][found.end(2) - found.start() :]

    edited.texts = {file: pattern.sub(with_value, text) for file, text in tree.texts.items()}
    return edited
