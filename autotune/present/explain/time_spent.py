"""Cut a simulated run into parts that add up, so that two tilings can be compared part by part.

The run is followed on the core that finishes last. Its pipes overlap, so a moment is counted once, for the first of
these that is busy: the arithmetic, the loads, the stores, the scalar unit. What is left is waiting for memory.
"""

import numpy as np

from ....kernels.lang.isa import LOAD, SCALAR, STORE, Array
from ....kernels.sim import engine
from ....kernels.sim.timeline import Timeline
from ...wording import microseconds
from .explanation import TimeSpent

_LAUNCH, _WAITING, _OTHER_PHASES = "launch and dispatch", "waiting for memory", "the kernel's other phases"
_LAST_PIPES = {LOAD: "loads that nothing hides", STORE: "stores that nothing hides", SCALAR: "scalar work"}
_WORTH_NAMING = 0.1  # of the time saved


def time_spent(rule: Timeline, best: Timeline) -> list[TimeSpent]:
    before, after = _parts_us(rule), _parts_us(best)
    parts = (TimeSpent(part, before.get(part, 0.0), after.get(part, 0.0)) for part in before | after)
    return [part for part in parts if max(part.rule_us, part.best_us) > 1e-6]


def why(parts: list[TimeSpent]) -> str:
    """The parts that explain the difference, or if there is none, the part that is left to attack."""
    saved_us = sum(part.rule_us - part.best_us for part in parts)
    if abs(saved_us) < 1e-6:
        most = max(parts, key=lambda part: part.best_us)
        return f"{most.best_us / sum(part.best_us for part in parts):.0%} of the simulated time goes to {most.part}."
    changes = sorted(((part.rule_us - part.best_us, part.part) for part in parts), reverse=True)
    named = [(us, part) for us, part in changes if abs(us) >= _WORTH_NAMING * abs(saved_us)]
    saves = [f"{microseconds(us)} µs of {part}" for us, part in named if us > 0]
    adds = [f"{microseconds(-us)} µs of {part}" for us, part in reversed(named) if us < 0]
    sentences = (f"{verb} {_listed(items)}" for verb, items in (("saves", saves), ("adds", adds)) if items)
    return f"On the simulator the winner {'. It '.join(sentences)}."


def _listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def _parts_us(timeline: Timeline) -> dict[str, float]:
    main, placed = timeline.schedule.main, timeline.placed
    last_core = placed[placed[:, engine.END].argmax(), engine.CORE]
    own = np.flatnonzero(placed[:, engine.CORE] == last_core)
    start_us, end_us = placed[own, engine.START].min() / 1000, placed[own, engine.END].max() / 1000
    spans = [each for block in own.tolist() if block < len(main.steps_by_block) for each in timeline.spans(block)]
    launch_us = (
        start_us if main is timeline.schedule.phases[0] else timeline.run.phases[0].placed[0, engine.START] / 1000
    )
    parts, busy, covered_us = {_LAUNCH: float(launch_us)}, [np.zeros((2, 0))], 0.0
    for pipe in [*(pipe for pipe in main.core.pipes if pipe not in _LAST_PIPES), *_LAST_PIPES]:
        busy += [np.array([each.start, each.released]) for each in spans if each.pipe == pipe]
        before_us, covered_us = covered_us, _covered_us(*np.hstack(busy))
        parts[_LAST_PIPES.get(pipe, f"{pipe} work")] = covered_us - before_us
    parts[_WAITING] = float(end_us - start_us) - covered_us
    return parts | {_OTHER_PHASES: timeline.run.time_us - sum(parts.values())}


def _covered_us(starts: Array, ends: Array) -> float:
    """The length of the union of some intervals."""
    order = starts.argsort()
    reached = np.maximum.accumulate(np.append(-np.inf, ends[order]))
    return float((reached[1:] - np.maximum(starts[order], reached[:-1])).clip(0).sum())
