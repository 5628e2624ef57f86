"""Tables and a plot of regret, which is the simulated time over the optimum's, less one."""

import math
from pathlib import Path

import numpy as np
from tuners import PEER_SECONDS, PEER_SIMULATIONS, Trace

SIMULATIONS, SECONDS = 0, 1  # the two budgets, by their place in a trace
Runs = dict[str, list[Trace]]


def regrets(traces: list[Trace], axis: int, budget: float) -> list[float]:
    """Every run knows the vendor's tiling from the start. An unsafe one counts as twice the optimum."""
    return [min(1.0, trace[0][2], *(at[2] for at in trace if at[axis] <= budget)) for trace in traces]


def within(traces: list[Trace], axis: int, budget: float, regret: float = 0.01) -> float:
    return float(np.mean(np.array(regrets(traces, axis, budget)) <= regret))


def needed(traces: list[Trace], axis: int, share: float) -> float:
    """The budget at which `share` of the runs are within 1%."""
    firsts = sorted(next((at[axis] for at in trace if at[2] <= 0.01), math.inf) for trace in traces)
    return firsts[math.ceil(share * len(firsts) - 1e-9) - 1]


def _table(headers: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [headers, ["---"] * len(headers), *rows]) + "\n"


def tables(runs: Runs) -> str:
    ours = runs["tiletune"]
    ends = np.array([trace[-1] for trace in ours])
    share = within(ours, SIMULATIONS, math.inf)
    text = (
        f"tiletune ends within 1% on {share:.1%} of runs, worst regret {ends[:, 2].max():.2%}; it stops after "
        f"{ends[:, 0].mean():.0f} simulations and {ends[:, 1].mean() * 1000:.0f} ms on average, "
        f"{ends[:, 0].max():.0f} and {ends[:, 1].max() * 1000:.0f} ms at most.\n\n"
    )
    for axis, unit, budgets in (
        (SIMULATIONS, "simulations", (4, 16, 64, 256, 640)),
        (SECONDS, "s", (0.03, 0.1, 0.3, 1, 3)),
    ):
        rows = [
            [name, *(f"{within(traces, axis, b):.0%} ({np.mean(regrets(traces, axis, b)):.1%})" for b in budgets)]
            for name, traces in runs.items()
        ]
        text += _table(["Within 1% (mean regret) after", *(f"{budget} {unit}" for budget in budgets)], rows) + "\n"

    def cost(traces: list[Trace], axis: int, wanted: float) -> str:
        theirs, own = needed(traces, axis, wanted), needed(ours, axis, wanted)
        return "not reached" if theirs == math.inf else f"{theirs:.3g} ({theirs / own:.1f}x)"

    goals = [(axis, wanted) for wanted in (0.9, 0.98, share) for axis in (SIMULATIONS, SECONDS)]
    headers = [f"{wanted:.1%}: {('simulations', 'CPU s')[axis]}" for axis, wanted in goals]
    rows = [[name, *(cost(traces, *goal) for goal in goals)] for name, traces in runs.items()]
    limits = f"\nPeers were stopped at {PEER_SIMULATIONS} simulations or {PEER_SECONDS:g} CPU seconds.\n"
    return text + _table(["To get this share within 1%", *headers], rows) + limits


def plot(runs: Runs, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 7), layout="constrained")
    panels = figure.subplots(2, 2, sharex="col", sharey="row")
    for axis, label, low, high in (
        (SIMULATIONS, "simulations", 1, PEER_SIMULATIONS),
        (SECONDS, "CPU seconds", 1e-3, PEER_SECONDS),
    ):
        budgets = np.geomspace(low, high, 80)
        for name, traces in runs.items():
            width = 2.8 if name == "tiletune" else 1.3
            panels[0, axis].plot(
                budgets, [100 * np.mean(regrets(traces, axis, b)) for b in budgets], lw=width, label=name
            )
            panels[1, axis].plot(budgets, [100 * within(traces, axis, b) for b in budgets], lw=width)
        panels[1, axis].set(xscale="log", xlabel=label)
    panels[0, 0].set(yscale="log", ylabel="mean regret, % (simulated)")
    panels[1, 0].set(ylabel="runs within 1% of the optimum, %")
    for panel in panels.flat:
        panel.grid(alpha=0.3)
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(path, dpi=100)
