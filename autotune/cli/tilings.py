"""The commands that need no store: `problems`, `rule`, `check` and `simulate`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, get_args

import rich_click as click

from ...db.record import Verified
from ...tiling.case import Case
from ...tiling.errors import InputError
from ...tiling.operator import Tiling
from ...tiling.problem import Problem
from ..api import rule_of_case
from ..results import Simulation, Verdict
from ..wording import microseconds
from ..workload import Entry
from .flags import json_flag
from .inputs import Given, takes_problems
from .options import assignments
from .output import console, emit, problem_cell, say, table, tiling_cell


@dataclass(frozen=True)
class _Ruled:
    problem: Problem
    tiling: Tiling

    def to_json(self) -> dict[str, Any]:
        return self.problem.to_json() | self.tiling.to_json()


@click.command()
@takes_problems
@json_flag
def problems(given: Given, json: bool) -> None:
    """List the problems that the readers find, and say what they skip."""

    def show(found: list[Problem]) -> None:
        rows = (
            (p.op, p.describe(), p.platform, p.calls or "", microseconds(p.profile_us) if p.profile_us else "", note)
            for p in found
            for note in ["; ".join(filter(None, (p.name, *p.notes)))]
        )
        table(["Operator", "Problem", "Chip", ">Calls", ">Measured µs", "Notes"], rows)

    for line in (line for summary in given.summaries for line in summary.details()):
        say(line)
    emit(given.each(lambda case, _: case.problem), json, show)


@click.command()
@takes_problems
@click.option(
    "--patched", is_flag=True, help="Run the host as it stands, with tiletune's patch. A port needs --kernel."
)
@json_flag
def rule(given: Given, patched: bool, json: bool) -> None:
    """Show the baseline: the vendor's or the author's tiling, byte for byte."""

    def show(ruled: list[_Ruled]) -> None:
        table(
            ["Problem", "Patched host" if patched else "Baseline"],
            ((problem_cell(r.problem), tiling_cell(r.tiling)) for r in ruled),
        )
        if len(ruled) == 1:
            print()
            table(["Field", "Value"], ruled[0].tiling.fields.items())

    emit(given.each(lambda case, _: _Ruled(case.problem, rule_of_case(case, patched))), json, show)


@click.command()
@takes_problems
@click.option("--verify", type=click.Choice(get_args(Verified)), help="Default: data for outputs up to 256 MiB.")
@json_flag
def check(given: Given, verify: Verified | None, json: bool) -> None:
    """Run the tiling_key, block_dim and tiling_data of each line, or else its baseline, and say whether it is safe."""
    from ..api.tilings import check_row

    def show(verdicts: list[Verdict]) -> None:
        rows = ((problem_cell(v.problem), "safe" if v.ok else "UNSAFE", v.reason) for v in verdicts)
        table(["Problem", "Verdict", "Reason"], rows)

    emit(given.each(lambda case, entry: check_row(case, entry.row, verify)), json, show)


@click.command()
@takes_problems
@click.option("--knob", multiple=True, help="NAME=NUMBER; others are as in the rule. Repeatable.")
@click.option("--template", help="The template that the knobs belong to.")
@click.option("--trace", help="Write one problem's pipe timeline, for Perfetto.")
@json_flag
def simulate(given: Given, knob: Sequence[str], template: str | None, trace: str | None, json: bool) -> None:
    """Time the tiling or the knobs of each input line, or else the vendor's tiling."""
    from ..api.tilings import simulate_tiling

    if trace and len(given.required()) != 1:
        raise InputError(f"--trace takes one problem, not {len(given.required())}")
    knobs = assignments("--knob", knob)
    flags = {"knobs": knobs, "template": template}

    def serve(case: Case, entry: Entry) -> Simulation:
        return simulate_tiling(case, case.tiling_in(flags if knobs or template else entry.row), trace)

    emit(given.each(serve), json, _show_simulations)


def _show_simulations(runs: list[Simulation]) -> None:
    def row(run: Simulation) -> tuple[str, ...]:
        parts = run.breakdown
        times = {"simulated": run.time_us, "predicted": run.predicted_us, "bound": run.bound_us}
        spent = {name.removesuffix("_us"): us for name, us in parts.items() if name.endswith("_us") and us}
        shares = {"HBM" if name == "hbm" else name: us for name, us in spent.items()}
        load = f"\n{parts['busy_cores']} busy core(s), up to {parts['steps']:,} tile(s) each"
        return (
            problem_cell(run.problem),
            tiling_cell(run.tiling) + load + ("" if run.ok else f"\nUNSAFE: {run.reason}"),
            "\n".join(f"{name} {microseconds(us):>7}" for name, us in times.items() if us is not None),
            "\n".join(f"{name} {microseconds(us):>7} {us / run.time_us:4.0%}" for name, us in shares.items()),
        )

    table(["Problem", "Tiling", ">Time, µs", ">Where it goes, µs"], map(row, runs))
    console().print("\nThe pipes are those of the core that finishes last, and they overlap. HBM is the whole chip's.")
