"""Tables and a plot of regret, which is a simulated time over the best that is known, less one."""

import math
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from tuners import GOAL, PEER_SECONDS, PEER_SIMULATIONS, Trace

SIMULATIONS, SECONDS, REGRET = range(3)  # places in an entry of a trace, once its times are regrets
Row = dict[str, Any]  # one problem's runs


def _runs(rows: list[Row]) -> dict[str, list[Trace]]:
    """By tuner, with regrets in place of times."""
    return {
        name: [[(*at[:2], at[2] / row["best_us"] - 1) for at in trace] for row in rows for trace in row["traces"][name]]
        for name in rows[0]["traces"]
    }


def _with_a_gain(rows: list[Row]) -> list[Row]:
    """Those on which the vendor's tiling is not already within the goal."""
    return [row for row in rows if _runs([row])["tiletune"][0][0][REGRET] > GOAL]


def _costs(traces: list[Trace], axis: int) -> np.ndarray:
    """What each run spent to get within the goal, in ascending order."""
    return np.sort([next((at[axis] for at in trace if at[REGRET] <= GOAL), math.inf) for trace in traces])


def _needed(traces: list[Trace], axis: int, share: float) -> float:
    """The budget at which `share` of the runs are within the goal."""
    return float(_costs(traces, axis)[math.ceil(share * len(traces) - 1e-9) - 1])


def _table(rows: list[Row]) -> str:
    runs, shares = _runs(rows), (0.5, 0.9, 0.99)

    def cost(traces: list[Trace], share: float) -> str:
        simulations, seconds = (_needed(traces, axis, share) for axis in (SIMULATIONS, SECONDS))
        if seconds == math.inf:
            return "not reached"
        own = _needed(runs["tiletune"], SECONDS, share)
        ratio = f" ({seconds / own:.1f}x)" * (traces is not runs["tiletune"] and own < math.inf)
        return f"{simulations:.0f}, {seconds * 1000:,.0f} ms{ratio}"

    lines = [["Tuner", "Ends within 1%", "Worst regret", *(f"Cost for {share:.0%}" for share in shares)], ["---"] * 6]
    for name, traces in runs.items():
        ends = np.array([trace[-1][REGRET] for trace in traces])
        lines.append([name, f"{np.mean(ends <= GOAL):.1%}", f"{ends.max():.1%}", *(cost(traces, s) for s in shares)])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def tables(rows: list[Row]) -> str:
    ends, hard = np.array([trace[-1] for trace in _runs(rows)["tiletune"]]), _with_a_gain(rows)
    operators = Counter(row["problem"].split()[0] for row in rows)
    sizes = sorted(row["tilings"] for row in rows if row["tilings"])
    worst = {row["problem"]: max(trace[-1][REGRET] for trace in _runs([row])["tiletune"]) for row in rows}
    lines = [
        f"{len(rows)} problems: {', '.join(f'{count} {name}' for name, count in operators.most_common())}.",
        *([f"They have {sizes[0]} to {sizes[-1]} tilings, {sizes[len(sizes) // 2]} at the median."] if sizes else []),
        f"tiletune stops after {ends[:, SIMULATIONS].mean():.0f} simulations and {ends[:, SECONDS].mean() * 1000:.0f} "
        f"ms on average, and {ends[:, SIMULATIONS].max():.0f} and {ends[:, SECONDS].max() * 1000:.0f} ms at most.",
        f"A peer is stopped within 1%, at {PEER_SIMULATIONS} simulations or at {PEER_SECONDS:g} CPU seconds.",
        "A cost is the simulations and the CPU time after which that share of the runs is within 1%.",
        f"\n{_table(rows)}",
        *([f"The {len(hard)} on which the vendor's tiling is not within 1%:\n\n{_table(hard)}"] if hard else []),
        *(f"tiletune missed by {regret:.1%}: {problem}" for problem, regret in worst.items() if regret > GOAL),
    ]
    return "\n".join(lines) + "\n"


def plot(groups: dict[str, list[Row]], path: Path) -> None:
    """Of the problems on which there is something to find."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 1 + 3 * len(groups)), layout="constrained")
    panels = figure.subplots(len(groups), 2, sharex="col", sharey=True, squeeze=False)
    axes = (SIMULATIONS, "simulations", 1, PEER_SIMULATIONS), (SECONDS, "CPU seconds", 1e-3, PEER_SECONDS)
    for pair, (size, rows) in zip(panels, groups.items()):
        hard = _with_a_gain(rows)
        for panel, (axis, label, low, high) in zip(pair, axes):
            budgets = np.geomspace(low, high, 300)
            for name, traces in _runs(hard).items():
                shares = 100 * _costs(traces, axis).searchsorted(budgets, "right") / len(traces)
                panel.plot(budgets, shares, lw=2.8 if name == "tiletune" else 1.3, label=name)
            panel.set(xscale="log", xlabel=label, title=f"{size} spaces, {len(hard)} problems")
            panel.grid(alpha=0.3)
        pair[0].set(ylabel="runs within 1% (simulated), %")
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(path, dpi=100)
