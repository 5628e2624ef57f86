"""What to do next: what to measure, and by which route each gain reaches a running model."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median
from typing import NamedTuple

from ....tiling.case import resolve
from ....tiling.errors import TiletuneError
from ....tiling.registry import checkouts, copies_of, find_operator, is_folder
from ...families.family import Family
from ...families.finding import LEAST_SIZES, find_families, over_tokens
from ...results import MOST_PROFILE_ERROR, Result
from ...wording import counted, listed, share
from ...workload.workload import UNPORTED
from .overview import MOST_OPERATORS, Overview, author, grouped

Command = tuple[str, ...]  # its name, and then each flag with its value, quoted for a shell

_MOST_FAMILIES = 2
_LEAST_UNPORTED = 0.005  # of the compute time, for which a checkout is worth suggesting
# An offset from a profile is consistent if most of several problems lie near its median. The ranges of the timing
# constants allow for a factor of about 2.
_LEAST_PROBLEMS, _MOST_OF_THEM, _NEAR, _MOST_FACTOR = 3, 0.75, 0.15, 2


class Step(NamedTuple):
    title: str
    text: str
    commands: Sequence[Command] = ()


# By route: the step's title, what it takes, and its command.
_ROUTES: dict[str, tuple[str, str, Command]] = {
    "bank": (
        "Load a bank",
        "Point TUNE_BANK_PATH at the folder; nothing is rebuilt.",
        ("tiletune export", "--format bank", "--out bank"),
    ),
    "patch": ("Patch the host code", "Then rebuild the operators.", ("tiletune patch",)),
    "header": (
        "Export a header",
        "Your host code looks them up in it.",
        ("tiletune export", "--format cpp", "--out tilings.h"),
    ),
}


def next_steps(overview: Overview) -> list[Step]:
    real = [result for result in overview.results if author(result) != "typical"]
    gains = [result for result in real if result.best != result.rule and (result.speedup > 1 or result.rule_harm)]
    steps, kernels = list(_calibrate(real)), _kernel_flags(real)
    if unmeasured := [result for result in gains if result.evidence == "simulated"]:
        command = "tiletune export", "--format kit", "--out kit", *kernels, *_consent(unmeasured)
        text = "Time the winners first: run this kit on the device's host, and then collect its times."
        steps.append(Step("Measure", text, [command]))
    routes = grouped(gains, _route)
    for route, (title, text, command) in _ROUTES.items():
        if own := routes.get(route):
            operators = listed(list(grouped(own, lambda result: result.problem.op)), MOST_OPERATORS)
            text = f"{counted(len(own), 'tiling')} of {operators}. {text}"
            if any(author(result) == "source" and result.problem.notes for result in own):
                text += " A tiling hits only if what was assumed for it is right."
            tails = (
                [(each, "--write") for each in dict.fromkeys(map(_checkout, own))] if route == "patch" else [kernels]
            )
            steps.append(Step(title, text, [(*command, *tail, *_consent(own)) for tail in tails]))
    steps += _limit_cores([result for result in gains if _route(result) == "patch"], kernels)
    steps += _distil(real, [result for result in gains if _route(result) != "bank" and author(result) != "source"])
    if overview.results and not gains:
        steps.append(Step("Nothing to deploy", "No tiling was found that beats the baseline of a real kernel."))
    return [*steps, *_add_checkouts(overview)]


def same_flags(overview: Overview) -> str:
    """Those of the comparison that the steps' commands need too, and do not carry."""
    return "--db, --kernel and --bank" if "user" in map(author, overview.results) else "--db and --bank"


def _kernel_flags(results: Sequence[Result]) -> Command:
    """A store holds no source. All the checkouts keep their order, which decides between two copies of a type."""
    ops = [result.problem.op for result in results if author(result) == "source"]
    folders = [*checkouts(), *filter(is_folder, ops)] if ops else []
    return tuple(shlex.join(["--kernel", folder]) for folder in dict.fromkeys(folders))


def _checkout(result: Result) -> str:
    op = result.problem.op
    return shlex.quote(op if is_folder(op) else next((each.checkout for each in copies_of(op)), "CHECKOUT"))


def _limit_cores(patched: Sequence[Result], kernels: Command) -> Iterator[Step]:
    simulated = [result for result in patched if result.evidence == "simulated"]
    kept = [result for result in simulated if result.core_limit_share and result.saving_us > 0]
    if kept:
        kept_us = sum(result.saving_us * (result.core_limit_share or 0) for result in kept)
        part = min(1.0, kept_us / sum(max(0, result.saving_us) for result in simulated))
        text = f"That keeps {part:.0%} of the patch's saving, and nothing is rebuilt."
        command = "tiletune export", "--format limits", "--out limits.json", *kernels, *_consent(kept)
        yield Step("Or limit the cores", text, [command])


def _add_checkouts(overview: Overview) -> Iterator[Step]:
    for profile in () if checkouts() else overview.profiles[:1]:
        unported = profile.summary.skipped.get(UNPORTED)
        if unported and unported.time_us >= _LEAST_UNPORTED * profile.compute_us:
            text = (
                f"Vector kernels with no port take {share(unported.time_us, profile.compute_us)} of the compute time "
                f"({unported.details(UNPORTED)}). Add --kernel CHECKOUT to tune those whose 910B source is open, as "
                "in ops-nn, ops-transformer or vllm-ascend."
            )
            yield Step("Tune more", text)


def _route(result: Result) -> str:
    if author(result) == "user":
        return "header"
    operator = find_operator(result.problem.op)
    if operator.deployment.route == "bank":
        return "bank"
    return "patch" if operator.host_function or author(result) == "source" else "header"


def _consent(results: Sequence[Result]) -> Command:
    """Tilings that change bits were tuned on request, and go out only on request."""
    return ("--no-same-bits",) if any(result.bit_change for result in results) else ()


def _calibrate(results: Sequence[Result]) -> Iterator[Step]:
    """A chip's constants can explain a consistent offset, but not some rows that are slow for reasons of their own."""
    profiled = [result for result in results if result.problem.profile_us and result.evidence == "simulated"]
    by_chip = grouped(profiled, lambda result: result.problem.platform)
    if len(by_chip) != 1 or len(profiled) < _LEAST_PROBLEMS:  # of several chips, any may be the one that was profiled
        return
    ratios = [1 + (result.profile_error or 0) for result in profiled]
    usual = median(ratios)
    consistent = sum(abs(ratio / usual - 1) <= _NEAR for ratio in ratios) >= _MOST_OF_THEM * len(ratios)
    if consistent and abs(usual - 1) > MOST_PROFILE_ERROR and 1 / _MOST_FACTOR <= usual <= _MOST_FACTOR:
        text = (
            f"Most simulated times are about {abs(usual - 1):.0%} {'above' if usual > 1 else 'below'} the profile's. "
            "If this is the chip that was profiled, fit it, and compare again with --platform fitted.toml."
        )
        chip = shlex.join(["--platform", *by_chip])
        yield Step("Calibrate", text, [("tiletune calibrate", "--timings PROFILE", chip, "--out fitted.toml")])


def _distil(results: Sequence[Result], gains: Sequence[Result]) -> Iterator[Step]:
    """The families that gain, in a sweep or a profile. For a profile's problem that is in none, a guess at one."""
    try:
        cases = {result.problem: resolve(result.problem) for result in results if gains}
    except TiletuneError:  # a user's kernel or platform file may have gone since
        return
    homes = dict(zip(cases, find_families(list(cases.values()))))
    members = Counter(map(id, homes.values()))
    commands: dict[Command, None] = {}
    for result in gains:
        home = homes[result.problem]
        swept = isinstance(home, Family) and members[id(home)] >= LEAST_SIZES * len(home.sweeps)
        if len(commands) == _MOST_FAMILIES or not (swept or result.problem.profile_us):
            continue
        if family := home if isinstance(home, Family) else over_tokens(home):
            commands[_distil_command(family)] = None
    if commands:
        yield Step("Distil", "A tiling hits only its exact shape. If a size varies, cover its range.", list(commands))


def _distil_command(family: Family) -> Command:
    def joined(value: object) -> str:
        return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)

    problem = family.case.problem
    flags = [
        ("--op", problem.op),
        *(("--shape", joined(shape)) for shape in family.to_json()["shapes"]),
        ("--dtype", problem.dtype),
        *(("--attr", f"{name}={joined(value)}") for name, value in problem.attrs.items()),
        ("--platform", problem.platform),
    ]
    if problem.context != "isolated":
        flags.append(("--context", problem.context))
    return "tiletune distil", *map(shlex.join, flags)
