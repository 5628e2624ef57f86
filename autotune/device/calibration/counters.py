"""The simulator's counterpart of the profiler's pipe counters."""

import numpy as np

from ....kernels.lang.isa import LOAD, STORE
from ....kernels.sim.timing import Schedule, Simulation

PIPES = {"vector": "aiv_vec_time", LOAD: "aiv_mte2_time", STORE: "aiv_mte3_time"}  # ours, and the profiler's counters


def counters_us(schedule: Schedule, run: Simulation) -> dict[str, float]:
    """For how long each pipe has an instruction in flight, on the mean core. The run must have recorded its starts."""
    phase = schedule.main
    ops, timed, pipes = phase.ops, run.phases[schedule.phases.index(phase)], list(phase.core.pipes)
    previous_done = np.append(0.0, timed.done)
    previous_done[ops.lanes] = 0
    in_flight = (timed.done - np.maximum(timed.starts, previous_done[:-1])) * ops.weight
    by_lane = np.diff(np.append(0, in_flight.cumsum())[ops.lanes])
    return dict(zip(pipes, (by_lane.reshape(-1, len(pipes)).mean(axis=0) / 1000).tolist()))
