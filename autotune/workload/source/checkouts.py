"""Which of a profile's rows the declared checkouts can serve, and what to say about those that they did."""

import sys
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ....tiling.errors import InputError, ProblemError
from ....tiling.platform import Platform
from ....tiling.problem import Problem
from ....tiling.registry import copies_of, find_operator
from ....tiling.source.index import standing
from ....tiling.source.operator import SourceOperator, load_source
from ....tiling.source.survey import ONLY_950, squeezed
from ...wording import counted, listed
from ..workload import MOST_NAMED, Skip, Summary
from .operators import OperatorRows, setting_text
from .row import Row

if TYPE_CHECKING:
    from ..profiles import Launches

_NOT_VECTOR = "only vector kernels run from source, not cube or communication"
_EXPERIMENT = (
    "its only source is experimental, and not what the vendor ships; if you built it, give --kernel its folder"
)


def refusal(op: str, ran_on_cube: bool, platform: Platform) -> Skip | None:
    """Why no row of this type can be tuned from its source, as far as is known without a compiler."""
    source = copies_of(op)[0]
    if platform.arch not in SourceOperator.archs:
        return Skip("operators run from source on the 910B and 910_93 only", source.type, lacking=True)
    if source.is_experimental and not source.refusal:
        return Skip(_EXPERIMENT, source.type)
    try:
        cause = source.refusal or (None if ran_on_cube else load_source(source.folder, source.type).folder.refusal)
    except ProblemError as error:
        cause = str(error)
    if ran_on_cube or "only vector kernels" in (cause or ""):
        return Skip(_NOT_VECTOR, source.type, lacking=True)
    if cause == ONLY_950:
        return Skip("the checkouts have source for the 950 only", source.type, lacking=True)
    return Skip(f"{source.type} cannot be run", source.type, cause) if cause else None


def read_rows(
    unread: Sequence["Launches"], summary: Summary, blank: Problem, supplied: Mapping[str, Mapping[str, Any]]
) -> None:
    """Give each its problem, or move it to the skipped rows. This compiles the host and the kernel of each type."""
    by_type: dict[str, dict[Row, Launches]] = defaultdict(dict)
    for launches in unread:
        assert launches.row
        by_type[launches.problem.op][launches.row] = launches
    supplied = {_type_among(by_type, name): attrs for name, attrs in supplied.items()}
    assumed = []
    for number, (op, own) in enumerate(by_type.items(), 1):
        if sys.stderr.isatty():
            print(f"reading the rows of {op}, {number} of {len(by_type)}", file=sys.stderr, flush=True)
        operator = load_source(copies_of(op)[0].folder, op)
        name = op if find_operator(op) is operator else str(operator.folder.path)  # a port for the 950 has the name
        reader = OperatorRows(operator, replace(blank, op=name), supplied.get(op, {}))
        summary.tunable_us["source"].pop(op, None)
        for row, verdict in reader.read(list(own)).items():
            _enter(own[row], verdict)
        summary.notes += _choice_of_copy(op)
        if reader.has_assumed:
            values = (setting_text(name, "|".join(map(str, each))[:40]) for name, each in reader.guessed.items())
            assumed.append(" ".join([op, *values]))
    if assumed:
        shown = listed(sorted(assumed, key=lambda text: "=" not in text), 2 * MOST_NAMED)
        summary.notes.append(
            f"assumed for {counted(len(assumed), 'operator')}: the attributes' defaults, unless shown ({shown}). "
            "Correct them with --attr TYPE.NAME=VALUE; each problem's notes list all"
        )


def _type_among(types: Collection[str], name: str) -> str:
    for op in types:
        if squeezed(op) == squeezed(name):
            return op
    known = f"it has {listed(list(types), 2 * MOST_NAMED)}" if types else "give the checkout with --kernel"
    raise InputError(f"attributes are given for {name!r}, but the profile has no such operator from source; {known}")


def _enter(launches: "Launches", verdict: Problem | Skip) -> None:
    summary, op = launches.summary, launches.problem.op
    if isinstance(verdict, Problem):
        launches.problem, launches.row = verdict, None
        summary.tunable_us["source"][op] += launches.time_us
    else:
        summary.used -= launches.calls
        example = f"as at {launches.where}: {verdict.cause}"
        summary.skip(verdict.reason, op, example, launches.time_us, count=launches.calls)


def _choice_of_copy(op: str) -> list[str]:
    used, *others = (each for each in copies_of(op) if standing(each) == standing(copies_of(op)[0]))
    if not others:
        return []
    if others[0].checkout != used.checkout:
        return [f"{op} is taken from {used.checkout}, not from {others[0].checkout}: the last --kernel counts"]
    return [f"{op} is taken from {used.folder}; to take {others[0].folder}, add a --kernel that names it"]
