"""The cost model's formula: a predicted time as a sum of named physical terms, for the core that finishes last."""

from typing import NamedTuple

import numpy as np

from ..kernels.isa import Array
from ..kernels.jit import inline, jit

TERMS = (
    "launch",  # the fixed cost of a kernel
    "dispatch",  # blocks start one after another, so the late ones finish late
    "set_up",  # instructions that run once on a core
    "busiest_pipe",  # the steady state, were buffers unlimited
    "round_trips",  # a buffer is refilled only after its transfer has landed and been used
    "uneven_steps",  # steps of different kinds stall on different things
    "fill_drain",  # nothing overlaps the first load and the last store
    "contention",  # waiting for HBM and L2 behind other cores' transfers
)


class Chip(NamedTuple):
    """The fitted coefficients, in nanoseconds unless named otherwise. The defaults are only where a fit starts."""

    launch: float = 1000.0
    dispatch: float = 25.0
    block_start: float = 300.0
    load_latency: float = 300.0
    store_latency: float = 150.0
    step: float = 30.0
    division: float = 15.0
    read_kib: float = 0.7
    write_kib: float = 1.0
    l2_kib: float = 0.2
    row_bytes: float = 10.0  # HBM bytes lost to each strided row
    transfer_bytes: float = 100.0  # and to each transfer
    misaligned: float = 0.1
    l2_absorbs: float = 1.0  # the share of L2 that is touched before writes reach HBM
    exponent: float = 2.5  # how sharply waiting sets in
    crowding: float = 1.0  # on the transfers that are in flight with a core's own
    ramp: float = 0.5  # the first transfers meet little traffic, and are gone before the last ones start
    stalls: float = 0.7  # on `uneven_steps`
    heavy_ends: float = 0.7  # how far filling and draining follow the heaviest step, not the average one


@inline
def _wait(alone: float, shared: float, exponent: float) -> float:
    return (alone**exponent + shared**exponent) ** (1 / exponent) - alone  # type: ignore[no-any-return]


@inline
def _bus_bytes(traffic: Array, side: int, n: int, chip: Chip) -> float:
    gaps = traffic[side, 1, n] * chip.row_bytes + traffic[side, 3, n] * chip.transfer_bytes
    return float(traffic[side, 0, n] + traffic[side, 2, n] * chip.misaligned + gaps)


@jit
def terms(
    busy: Array,
    weights: Array,
    body: Array,
    loops: Array,
    core: Array,
    blocks: Array,
    divisions: Array,
    traffic: Array,
    chip: Chip,
    cores: int,
    cycle_ns: float,
    l2_bytes: float,
) -> Array:
    """A row of `TERMS` for each candidate, in nanoseconds. The arrays are those of `Features`."""
    out = np.zeros((len(blocks), len(TERMS)))
    pipes, now = np.empty(3), np.empty(3)
    trips = np.empty((len(loops), 3))  # per loop, summed over steps: its time, its loads, its stores
    worst_trips = np.empty((len(loops), 3))
    for n in range(len(blocks)):
        step_time, latest = chip.step + divisions[n] * chip.division, -1.0
        waves, used = (blocks[n] + cores - 1) // cores, min(core[-1, n] + 1, cores)
        steps_, pipe_, ends_, load_, store_ = 1.0, 0.0, 0.0, 0.0, 0.0
        for probe in range(len(core)):
            pipes.fill(0.0)
            trips.fill(0.0)
            steps = opening = set_up = slowest_sum = ends = heaviest_ends = 0.0
            for kind in range(len(weights)):
                weight = weights[kind, probe, n]
                if weight <= 1e-9:
                    continue
                now.fill(0.0)
                for j in range(len(body)):
                    time = busy[j, kind, probe, n] * cycle_ns
                    if body[j, 3] == 1:
                        opening += weight * time
                    elif body[j, 3]:
                        set_up += weight * (time + body[j, 1] * chip.load_latency + body[j, 2] * chip.store_latency)
                    else:
                        now[body[j, 0]] += time
                slowest = max(now[0], now[1], now[2], step_time)
                path, loads, stores = _span(busy, body, 0, len(body) - 1, kind, probe, n, cycle_ns, chip)
                overlapped = path - max(now[0], now[1], now[2])
                for loop in range(len(loops)):
                    first = loops[loop, 0]
                    if first < 0 or busy[first, kind, probe, n] > 0:
                        trip, loads, stores = _span(
                            busy, body, max(first, 0), loops[loop, 1], kind, probe, n, cycle_ns, chip
                        )
                        slowest = max(slowest, trip / loops[loop, 2])
                        trips[loop, 0] += weight * trip
                        trips[loop, 1] += weight * loads
                        trips[loop, 2] += weight * stores
                for pipe in range(3):
                    pipes[pipe] += weight * now[pipe]
                steps, slowest_sum, ends = steps + weight, slowest_sum + weight * slowest, ends + weight * overlapped
                heaviest_ends = max(heaviest_ends, overlapped * min(1.0, weight))
            if steps == 0:
                continue
            ends /= steps
            set_up += max(
                0.0, opening - (pipes[0] + steps * chip.load_latency) * (pipes[0] > 0)
            )  # beside the first load
            ends += chip.heavy_ends * max(0.0, heaviest_ends - ends)
            scalar = (steps - 1) * step_time + max(pipes[0], pipes[1], pipes[2]) / steps
            pipe_time = bound = max(pipes[0], pipes[1], pipes[2], scalar)
            for loop in range(len(loops)):
                bound = max(bound, trips[loop, 0] / loops[loop, 2])
            stalls = chip.stalls * max(0.0, slowest_sum - bound) * (steps - 1) / steps
            waiting = _steady(trips, loops, steps, pipe_time, 0.0, 0.0) - pipe_time
            start = (core[probe, n] % cores + 1) * chip.dispatch
            total = start + set_up / steps + pipe_time + waiting + stalls + ends
            if total > latest:
                latest = total
                out[n, 1], out[n, 2], out[n, 3] = start, set_up / steps + step_time, pipe_time
                out[n, 4], out[n, 5], out[n, 6] = waiting, stalls, ends
                steps_, pipe_, ends_, load_, store_ = steps, pipe_time, ends, pipes[0] / steps, pipes[2] / steps
                for loop in range(len(loops)):
                    for column in range(3):
                        worst_trips[loop, column] = trips[loop, column]
        if latest < 0:
            out[n, 0] = np.inf
            continue

        # Little's law: the share of all transfers that is in flight with one is its duration over the time in which
        # they are issued. That duration depends on the share, so go round a few times.
        read, written = traffic[0, 0, n], traffic[1, 0, n]
        spilled = max(0.0, 1 - chip.l2_absorbs * l2_bytes / (read + written))
        kib = 1024.0 * waves
        hbm_read = _bus_bytes(traffic, 0, n, chip) * chip.read_kib / kib
        hbm_write = _bus_bytes(traffic, 1, n, chip) * chip.write_kib / kib
        l2_read, l2_write = traffic[0, 4, n] * chip.l2_kib / kib, traffic[1, 4, n] * chip.l2_kib / kib
        depth, own = 1, 1 / (used * steps_)
        for loop in range(len(loops)):
            depth = max(depth, loops[loop, 2])
        most = min(1.0, depth / steps_)
        alone = load_ + chip.load_latency if load_ else pipe_, store_ + chip.store_latency
        calm, contention = pipe_ + out[n, 4], 0.0
        for share, write_time in ((1 - spilled, 0.0), (spilled, hbm_write)):  # before L2 fills, and after
            if share == 0:
                continue
            loading = storing = most
            steady, load_wait, store_wait = calm, 0.0, 0.0
            for _ in range(5):
                hbm, l2 = hbm_read * loading + write_time * storing, l2_read * loading + l2_write * storing
                load_wait = _wait(alone[0], max(hbm, l2), chip.exponent) if read else 0.0
                store_wait = _wait(alone[1], max(hbm if write_time else 0.0, l2), chip.exponent)
                steady = _steady(worst_trips, loops, steps_, pipe_, load_wait, store_wait)
                issuing = (used * chip.dispatch + steady * (steps_ - 1) / steps_) / chip.crowding
                loading = min(most, own + 1 / (issuing / (alone[0] + load_wait) + chip.ramp))
                storing = min(most, own + 1 / (issuing / (alone[1] + store_wait) + chip.ramp))
            floor = max(hbm_read + write_time, l2_read + l2_write) - out[n, 1] - ends_
            contention += share * max(steady + load_wait + store_wait - calm, floor - calm)
        out[n, 7] = contention
        running = 0.0
        for term in range(2, len(TERMS)):
            out[n, term] *= waves
            running += out[n, term]
        out[n, 0] = chip.launch + (waves - 1) * chip.block_start
        out[n, 1] = max(out[n, 1], blocks[n] * chip.dispatch - running)
    return out


@inline
def _span(
    busy: Array, body: Array, first: int, last: int, kind: int, probe: int, n: int, cycle_ns: float, chip: Chip
) -> tuple[float, float, float]:
    """The time from one instruction's start to another's end, and whether a load and a store lie on the way."""
    time = loads = stores = 0.0
    for j in range(first, last + 1):
        if busy[j, kind, probe, n] > 0 and not body[j, 3]:
            time += busy[j, kind, probe, n] * cycle_ns
            loads, stores = max(loads, body[j, 1]), max(stores, body[j, 2])
    return time + loads * chip.load_latency + stores * chip.store_latency, loads, stores


@inline
def _steady(trips: Array, loops: Array, steps: float, pipe_time: float, load_wait: float, store_wait: float) -> float:
    """The time of all steps at the pace of the slowest loop. The first `depth` steps find their buffers free."""
    steady = pipe_time
    for loop in range(len(loops)):
        trip = (trips[loop, 0] + trips[loop, 1] * load_wait + trips[loop, 2] * store_wait) / steps
        rounds = (steps - 0.999) // loops[loop, 2]
        steady = max(steady, rounds * trip + (steps - rounds * loops[loop, 2]) * pipe_time / steps)
    return steady
