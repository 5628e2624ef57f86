"""What to do next: what to measure, and by which route each gain reaches a running model."""

import itertools
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from ....tiling.errors import TiletuneError
from ....tiling.problem import Problem
from ....tiling.registry import find_operator
from ...families.family import Family
from ...results import Result
from ...wording import counted, listed, microseconds
from .families import Series, swept
from .overview import Overview, Setting, author, grouped, saving_us

MOST_EXAMPLES = 3
_MOST_TOKENS = 4096  # the end of a range that is only suggested
_CALIBRATE = "tiletune calibrate"


Command = tuple[str, ...]  # its name, and then each flag with its value, quoted for a shell


class Step(NamedTuple):
    title: str
    text: str
    examples: Sequence[str] = ()
    commands: Sequence[Command] = ()

    @property
    def needs_store(self) -> bool:
        return any(name != _CALIBRATE for name, *_ in self.commands)


def next_steps(overview: Overview, families: Sequence[Series]) -> list[Step]:
    real = [result for result in overview.results if author(result) != "typical"]
    gains = [result for result in real if result.best != result.rule]
    routes = grouped(gains, _route)
    steps = [*_calibrate(real), *_measure([result for result in gains if result.evidence == "simulated"])]
    if banked := routes.get("bank"):
        text = (
            f"{_worth(banked)} Point TUNE_BANK_PATH at the folder; nothing is rebuilt. "
            "Tune and export with --bank set to the installed bank, or one of its records may be displaced."
        )
        steps.append(Step("Load a bank", text, commands=[_export("bank", "bank")]))
    if patched := routes.get("patch"):
        text = f"{_worth(patched)} This takes a rebuild of the vendor's operators."
        steps.append(Step("Patch the host code", text, commands=[("tiletune patch CHECKOUT",)]))
    if own := routes.get("own"):
        text = f"{_worth(own)} Your host code looks the tilings up in the header."
        steps.append(Step("Export a header", text, commands=[_export("cpp", "tilings.h")]))
    steps += _distil([*routes.get("patch", ()), *routes.get("own", ())], families)
    if not gains and (overview.results or overview.profiles):
        steps.append(Step("Nothing to deploy", "No tiling was found that beats the baseline of a real kernel."))
    return steps


def _export(format: str, out: str) -> Command:
    return "tiletune export", f"--format {format}", f"--out {out}"


def _route(result: Result) -> Literal["bank", "patch", "own"]:
    if author(result) == "user":
        return "own"
    operator = find_operator(result.problem.op)
    return "bank" if operator.deployment.route == "bank" else "patch" if operator.host_function else "own"


def _worth(results: Sequence[Result]) -> str:
    def basis(result: Result) -> tuple[Setting, str]:
        return Setting.of(result.problem), result.evidence if result.projected_saved_us is None else "projected"

    groups = grouped(results, basis)
    several = len({setting for setting, _ in groups}) > 1
    savings = (
        f"{microseconds(sum(map(saving_us, group)))}\N{NO-BREAK SPACE}µs {kind}" + f" on {setting}" * several
        for (setting, kind), group in groups.items()
    )
    operators = listed(list(grouped(results, lambda result: result.problem.op)), 2 * MOST_EXAMPLES)
    changing = sum(bool(result.bit_change) for result in results)
    bits = f" With {changing:,} of them the output's bits can differ, as --no-same-bits allows." * (changing > 0)
    return f"{counted(len(results), 'tiling')} of {operators}, saving {'; '.join(savings)}.{bits}"


def _calibrate(results: Sequence[Result]) -> Iterator[Step]:
    off = [result for result in results if result.disagrees and result.evidence == "simulated"]
    if off:
        chips = {result.problem.platform for result in results if result.problem.profile_us}
        chip = shlex.quote(chips.pop()) if len(chips) == 1 else "CHIP"
        text = (
            f"The simulator is far from the profile on {counted(len(off), 'problem')}. If the chip is the one that "
            "was profiled, fit it to the profile, and compare again with --platform fitted.toml."
        )
        yield Step(
            "Calibrate",
            text,
            commands=[(_CALIBRATE, "--timings PROFILE", f"--platform {chip}", "--out fitted.toml")],
        )


def _measure(gains: Sequence[Result]) -> Iterator[Step]:
    def example(result: Result) -> str:
        problem = result.problem
        return f"{problem.op} {problem.describe()} on {problem.platform}, {result.speedup:.2f}x simulated"

    if gains:
        text = "Time the largest savings on a device first. A kit runs on any host with a shell:"
        examples = list(dict.fromkeys(map(example, gains[: 8 * MOST_EXAMPLES])))[:MOST_EXAMPLES]
        yield Step("Measure", text, examples, [_export("kit", "kit")])


def _distil(gains: Sequence[Result], families: Sequence[Series]) -> Iterator[Step]:
    """The families that were seen, and those of a profile's problems, whose first axis usually counts tokens."""
    gaining = {result.problem for result in gains}
    seen = [series for series in families if any(result.problem in gaining for result in series.results)]
    covered = {result.problem for series in seen for result in series.results}
    lone = (result.problem for result in gains if result.problem.profile_us and result.problem not in covered)
    problems = itertools.chain((series.problem for series in seen), filter(None, map(_over_tokens, lone)))
    commands = list(dict.fromkeys(map(_distil_command, itertools.islice(problems, 8 * MOST_EXAMPLES))))
    if commands:
        text = "A header's entries hit only these exact shapes. Where requests change a size, cover its whole range:"
        yield Step("Distil", text, commands=commands[:MOST_EXAMPLES])


def _over_tokens(problem: Problem) -> Problem | None:
    """The first axis swept, with that of every other input that shares it. None if the operator refuses that."""
    first = problem.shapes[0]
    starts = itertools.accumulate(map(len, problem.shapes), initial=0)
    axes = tuple(
        start for start, shape in zip(starts, problem.shapes) if len(shape) == len(first) > 0 and shape[0] == first[0]
    )
    with suppress(TiletuneError):
        if axes:
            family = swept(problem, axes, 1, max(first[0], _MOST_TOKENS))
            Family.parse(family.to_json()).case_at({"n": first[0] + 1})
            return family
    return None


def _distil_command(problem: Problem) -> Command:
    def joined(value: object) -> str:
        return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)

    flags = [
        ("--op", problem.op),
        *(("--shape", joined(shape)) for shape in problem.shapes),
        ("--dtype", problem.dtype),
        *(("--attr", f"{name}={joined(value)}") for name, value in problem.attrs.items()),
        ("--platform", problem.platform),
        *[("--context", problem.context)] * (problem.context != "isolated"),
    ]
    return "tiletune distil", *map(shlex.join, flags)
