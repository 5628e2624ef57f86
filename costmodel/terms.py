"""The cost model's formula: a predicted time as a sum of named terms, for the core that finishes last.

The chip's constants are the simulator's own. The fitted coefficients only correct the closed form of contention.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..kernels.lang.isa import Array
from ..kernels.sim.prices import hbm_ns, l2_ns
from ..tiling.platform import Platform
from .features import Features
from .pace import Memory, pace

Nanoseconds: TypeAlias = Any  # an array over the candidates


class Coefficients(NamedTuple):
    """Pure numbers. The defaults are only where a fit starts."""

    hbm_read: float = 1.0  # these four scale the simulator's own figures
    hbm_write: float = 1.0
    l2: float = 1.0
    exponent: float = 1.0
    crowding: float = 1.0  # on the transfers that are in flight with a core's own
    ramp: float = 0.5  # the first transfers meet little traffic, and are gone before the last ones start
    # These three shape the floor that bandwidth sets.
    drain: float = 0.7  # the share of a step, its loads aside, that is left once the memories have served everything
    head_start: float = 0.4  # the share of the dispatching in which they are already serving the first cores
    knee: float = 12.0  # the larger, the more sharply the time bends into the floor


class _Phase:
    """What the terms are made of, in nanoseconds. Only the first phase of a kernel pays for a launch."""

    def __init__(self, read: Features, platform: Platform, fitted: Coefficients, touched: Array, first: bool) -> None:
        c, self.blocks = platform.timing, read.blocks
        self.launch = read.caches.launch_ns(platform, read.blocks) * first
        self.dispatch, self.block_start = (float(c[name] * first) for name in ("dispatch_ns", "block_start_ns"))
        self.fetch = read.caches.fetch_ns(platform, read.blocks) * first
        self.waves = -(-read.blocks // read.cores)

        memory = Memory(
            hbm_read=hbm_ns(platform, False, *read.read[:-1]) * fitted.hbm_read / self.waves,
            hbm_write=hbm_ns(platform, True, *read.written[:-1]) * fitted.hbm_write / self.waves,
            l2_read=l2_ns(platform, read.read.lines) * fitted.l2 / self.waves,
            l2_write=l2_ns(platform, read.written.lines) * fitted.l2 / self.waves,
            spilled=np.maximum(0.0, 1 - read.caches.clean_l2_bytes(platform) / np.maximum(touched, 1)),
            load_latency=read.caches.load_latency_ns(platform),
            store_latency=float(c["store_latency_ns"]),
            dispatch=self.dispatch,
            exponent=c["contention_exponent"] * fitted.exponent,
            crowding=fitted.crowding,
            ramp=fitted.ramp,
            drain=fitted.drain,
            head_start=fitted.head_start,
            knee=fitted.knee,
        )
        self.pace = pace(read.loops, read.core, read.cores, memory)

    @cached_property
    def stalls(self) -> Nanoseconds:
        """The time for which the busiest pipe stands still within the loops."""
        return np.maximum(0.0, self.pace.alone - self.pace.set_up - self.pace.busiest_pipe)


def launch(phase: _Phase) -> Nanoseconds:
    """The fixed cost of a kernel, and of starting each wave of blocks."""
    return np.where(phase.pace.alone < 0, np.inf, phase.launch + phase.waves * phase.block_start)


def instruction_fetch(phase: _Phase) -> Nanoseconds:
    """Inside a model, the kernel's code is in no core's cache."""
    return np.full(len(phase.blocks), phase.fetch)


def dispatch(phase: _Phase) -> Nanoseconds:
    """Blocks start one after another, so the late ones finish late. Very many tiny blocks wait for nothing else."""
    running = phase.waves * (phase.pace.alone + phase.pace.contention + phase.block_start) - phase.block_start
    late = phase.pace.start + phase.waves * phase.dispatch
    return np.maximum(late, phase.blocks * phase.dispatch - running + (phase.waves > 1) * phase.pace.alone)


def set_up(phase: _Phase) -> Nanoseconds:
    """Instructions that run once on a core, as far as they hold up the rest."""
    return phase.waves * phase.pace.set_up


def busiest_pipe(phase: _Phase) -> Nanoseconds:
    """The steady state, were buffers unlimited."""
    return phase.waves * (phase.pace.alone - phase.pace.set_up - phase.stalls)


def fill_drain(phase: _Phase) -> Nanoseconds:
    """Nothing overlaps the first load and the last store."""
    return phase.waves * np.clip(phase.pace.first_step - phase.pace.busiest_pipe / phase.pace.steps, 0, phase.stalls)


def uneven_steps(phase: _Phase) -> Nanoseconds:
    """Steps of different kinds keep different pipes busy."""
    uneven = phase.waves * (phase.pace.busiest_by_step - phase.pace.busiest_pipe)
    return np.clip(uneven, 0, phase.waves * phase.stalls - fill_drain(phase))


def round_trips(phase: _Phase) -> Nanoseconds:
    """A buffer is refilled only after its transfer has landed and been used, and a scalar read holds back all else."""
    return phase.waves * phase.stalls - fill_drain(phase) - uneven_steps(phase)


def contention(phase: _Phase) -> Nanoseconds:
    """Waiting for HBM and L2 behind other cores' transfers."""
    return phase.waves * phase.pace.contention


_TERMS: tuple[Callable[[_Phase], Nanoseconds], ...] = (
    launch,
    instruction_fetch,
    dispatch,
    set_up,
    busiest_pipe,
    round_trips,
    uneven_steps,
    fill_drain,
    contention,
)
TERMS = tuple(term.__name__ for term in _TERMS)


def terms_us(phases: list[Features], platform: Platform, fitted: Coefficients) -> Array:
    """A row of `TERMS` for each candidate."""
    touched = sum(phase.read.payload + phase.written.payload for phase in phases)
    total = np.zeros((len(_TERMS), len(phases[0].blocks)))
    with np.errstate(all="ignore"):  # an illegal candidate may give anything
        for number, read in enumerate(phases):
            phase = _Phase(read, platform, fitted, np.asarray(touched), first=number == 0)
            total += [term(phase) for term in _TERMS]
    return total.T / 1000
