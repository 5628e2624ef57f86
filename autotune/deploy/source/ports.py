"""Run a port's tilings on the kernel of the user's own checkout, against that checkout's own baseline.

A port follows one release. This shows that its tilings fit another, whatever that release is called.
"""

import itertools
import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ....tiling.case import Case, resolve_on
from ....tiling.errors import ProblemError, raised_as
from ....tiling.operator import Tiling
from ....tiling.registry import copies_of
from ....tiling.source.case import SourceCase
from ....tiling.source.diagnostics import CompileError
from ....tiling.source.host import Host
from ....tiling.source.operator import HOST, SourceOperator, load_source
from ....tiling.source.survey import snake_case
from ...distil import shapes
from ...evaluate import evaluator
from ...evaluate.port_reference import against_port
from ...families.family import Family
from ...families.rule import Rule, choose
from ...options import Options
from ...records import gate
from ...records.origin import case_from
from ..header.contents import Item
from .drafts import drafted_host

RULE_SHAPES = 48  # of each rule, that the kernel is run on
_POOL, _PER_LEAF = 400, 8
_SMALL_BYTES = 16 * 2**20  # a leaf's larger shapes are run only if it has no others, or as its one large shape
_LARGE_BYTES = 256 * 2**20


class Proof(NamedTuple):
    statement: str
    unfit: list[tuple[Item, str]]  # entries and rules that must stay out, although the kernel takes our tilings


class _Unsafe(ProblemError):
    """The kernel does not take our tilings."""


def prove(folder: Path, drafts: Mapping[Path, str], installs: Sequence[Item], wanted: Options) -> Proof:
    """Raises `ProblemError` if the operator must be left alone. The tilings are taken from the patched host itself."""
    hosts: dict[str, tuple[SourceOperator, Host]] = {}
    run, unfit = 0, []
    for item in installs:
        with raised_as(ProblemError, "its tilings cannot be tried on this checkout's kernel"):
            cases = _cases(item)
            if cases and item.op not in hosts:  # an in-place variant has a folder beside the one with the host
                operator = load_source(folder.with_name(snake_case(item.op)), item.op)
                operator.input_names(cases[0].platform)  # this compiles its host
                hosts[item.op] = operator, drafted_host(operator.folder, drafts)
        try:
            if not (used := sum(_run(port, *hosts[item.op], wanted) for port in cases)):
                raise ProblemError("this checkout's host does not take it, so it could not be run")
            run += used
        except (_Unsafe, CompileError):
            raise
        except ProblemError as error:
            unfit.append((item, str(error)))
    return Proof(f"{run:,} tuned tiling(s) ran right on this checkout's own kernel", unfit)


def _run(port: Case, operator: SourceOperator, patched: Host, wanted: Options) -> bool:
    """False if the patched host keeps its own tiling.

    The port's times hold where its baseline is the checkout's. Against another, the tiling is simulated again.
    """
    case = as_source(port, operator)
    launch = patched.tiling(case.form.invocation)
    tiling, own = case.restore(HOST, launch.key, launch.block_dim, launch.data, {}), evaluator(case)
    if tiling == case.rule:
        return False
    mends = own.violation(case.rule)
    about = f"on this checkout's kernel, the tuned tiling of {port.problem.describe()}"
    if violation := against_port(port, case, tiling) if mends else own.violation(tiling, "data"):
        raise _Unsafe(f"{about} is unsafe: {violation}")
    as_tuned = mends or case.rule == port.rule
    if objection := wanted.objection(case, tiling) if as_tuned else gate.objection(case, tiling, wanted):
        raise ProblemError(f"{about} {objection}")
    return True


def as_source(port: Case, operator: SourceOperator) -> SourceCase:
    """The same call, as the operator's own definition describes it."""
    problem, host = port.problem, operator.host
    if not isinstance(host, Host):
        raise ProblemError(f"{operator.folder.path} has no host")
    definition = host.definition(port.platform)
    attrs = {each.name: problem.attrs[each.name] for each in definition.attrs if each.name in problem.attrs}
    attrs["input_dtypes"] = [each.dtype for each in port.operator.kernel_inputs(problem, port.form)]
    written = [tensor.name for tensor in port.form.tensors if tensor.role == "output"]
    if len(written) < len(definition.outputs):  # a caller leaves outputs out by passing empty ones
        attrs["output_shapes"] = [problem.shapes[0] if each.name in written else [0] for each in definition.outputs]
    case = resolve_on(operator, port.platform, problem.to_json() | {"attrs": attrs})
    assert isinstance(case, SourceCase)
    return case


def patched_tiling(case: Case) -> Tiling:
    """What the host gives as it stands, with tiletune's patch if it has one. A port's is in a declared checkout."""
    if isinstance(case, SourceCase):
        folder = case.operator.folder.path
    elif copies := copies_of(case.operator.name):
        folder = copies[0].folder
    else:
        raise ProblemError(f"--patched runs the host of {case.operator.name} itself: name its checkout with --kernel")
    operator = load_source(folder, case.operator.name, patched=True)
    if isinstance(case, SourceCase):
        case = resolve_on(operator, case.platform, case.problem.to_json())
    else:
        case = as_source(case, operator)
    return replace(case.rule, knobs={})  # the patch does not say which knobs gave its bytes


def _cases(item: Item) -> list[Case]:
    origin = item.origin or {}
    try:
        case = case_from(origin["problem"], {"platform": origin["platform"]} if "platform" in origin else {})
        rule = Rule.parse(origin["rule"], Family.parse(origin["rule"]["family"], case)) if "rule" in origin else None
    except (LookupError, TypeError, AttributeError):
        raise ProblemError("the header does not say what it was tuned for; export it again") from None
    return _sample(rule) if rule else [case]


def _sample(rule: Rule) -> list[Case]:
    """Shapes on the edges of the rule's leaves and inside them, as many for each pair of leaf and vendor's key."""
    family, rng = rule.family, random.Random(0)
    pool = shapes.varied(family, rng, _POOL)
    edges = shapes.edges(family, rule.tree, rng, pool, 2)
    groups: dict[object, list[Case]] = defaultdict(list)
    for point in dict.fromkeys([*edges, *shapes.within_leaves(family, rule.tree, rng, pool, _PER_LEAF), *pool]):
        with suppress(ProblemError):
            case = family.case_at(values := shapes.values_at(family, point))
            if rule.tiling(case) not in (None, case.rule):
                groups[choose(rule.tree, values), case.rule.key].append(case)
    turns = itertools.zip_longest(*map(_affordable, groups.values()))
    return [case for turn in turns for case in turn if case][: max(RULE_SHAPES, len(groups))]


def _affordable(cases: list[Case]) -> list[Case]:
    """One large shape, and then the small ones in their order."""
    by_size = sorted(cases, key=lambda case: case.form.moved_bytes)
    large = [case for case in by_size if case.form.moved_bytes <= _LARGE_BYTES][-1:] or by_size[:1]
    return [*large, *(case for case in cases if case.form.moved_bytes <= _SMALL_BYTES and case is not large[0])]
