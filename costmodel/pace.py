"""The compiled part of the cost model: how long the last core takes, alone and behind the other cores' transfers.

A *sketch* is a core's instruction stream cut down to a few steps of each kind, each with a weight for how many it
stands for. It is timed by the machine's rules for pipes and buffers. Contention then has a closed form.
"""

from typing import NamedTuple

import numpy as np

from ..kernels.jit import inline, jit
from ..kernels.lang.isa import Array
from ..kernels.lang.structure import AFTER, CLOSE, OPEN, PIPE, READS, TURN, WRITES
from .features import (
    FIRST_ENTRY,
    FIRST_ROW,
    INNERMOST,
    KINDS,
    LEADING,
    LOADS,
    LOADS_INPUT,
    OUTER_ENTRIES,
    STORES,
    Loops,
)

_NONE = 1e-9  # fewer steps than this are a rounding error
_CONTENTION_ROUNDS = 4  # at most
_SETTLED = 1e-3  # a round that moves the shares in flight by less than this part is the last
_ITEM, _BUSY, _WEIGHT, _MARK = range(4)  # the columns of a sketch
_IN_LOOP, _ENDS_FIRST_STEP = 1, 2  # marks
_SCOPE, _PLANNED, _DONE, _ENTRY = range(4)  # the columns of the stack of open loops
_WRITTEN_AT, _WRITTEN_BY, _READ_AT = range(3)  # what is known of a buffer


class Pace(NamedTuple):
    """Nanoseconds on the core that finishes last, for each candidate."""

    start: Array  # from the first block's start to its own
    alone: Array  # all its work, were there no other core
    set_up: Array  # what instructions outside loops add to that
    first_step: Array  # until the first step has left the last pipe, without the set-up
    busiest_pipe: Array
    busiest_by_step: Array  # the same, if each step counts its own busiest pipe
    steps: Array  # that move data
    contention: Array


_START, _ALONE, _SET_UP, _FIRST_STEP, _BUSIEST_PIPE, _BUSIEST_BY_STEP, _STEPS, _CONTENTION = range(len(Pace._fields))


class Memory(NamedTuple):
    """What the transfers of one wave of blocks ask of the shared memories. The arrays are over the candidates."""

    hbm_read: Array  # nanoseconds
    hbm_write: Array
    l2_read: Array
    l2_write: Array
    spilled: Array  # the share of the run during which writes reach HBM
    load_latency: float
    store_latency: float
    dispatch: float
    exponent: float
    crowding: float
    ramp: float
    drain: float
    head_start: float
    knee: float


class _Sums(NamedTuple):
    busiest_pipe: float
    busiest_by_step: float
    steps: float
    loading: float  # a step's busy time in loads
    storing: float
    rereading: float  # the time in loops that load only what the kernel has stored, and so leave HBM idle


@inline
def _plan(loops: Loops, scope: int, outer: int, probe: int, n: int, left: Array, plan: Array) -> int:
    """Choose the steps that stand for one run of a loop. `plan` gets a kind and a weight for each; returns how many.

    The commonest kind sets the pace. Any other is shown once at its end of the loop, and if it recurs, once more
    followed by a common step, since a pipeline needs that to recover.
    """
    kinds, leading, total, common, opening = loops.scopes[scope, KINDS], loops.scopes[scope, LEADING], 0.0, 0, -1
    for kind in range(kinds):
        entry = loops.scopes[scope, FIRST_ENTRY] + kind * loops.scopes[scope, OUTER_ENTRIES] + outer
        left[kind] = loops.steps[entry, probe, n]
        total += left[kind]
        common = kind if left[kind] > left[common] + _NONE else common
        if kind & leading and left[kind] >= 0.5 and (opening < 0 or left[kind] > left[opening]):
            opening = kind
    if total <= _NONE:
        return 0
    opening = common if opening < 0 else opening
    plan[0, 0], plan[0, 1], size = opening, 1.0, 1  # a whole step, as it alone pays for filling the pipeline
    scale = (total - 1) / max(total - min(1.0, left[opening]), _NONE)
    left[opening] = max(0.0, left[opening] - 1)
    spare = left[common] * scale
    for kind in range(kinds):
        left[kind] = left[kind] * scale if kind != common else 0.0
    for _ in range(2 if loops.scopes[scope, INNERMOST] else 0):  # to let it settle
        if spare >= 1:
            plan[size, 0], plan[size, 1], size, spare = common, 1.0, size + 1, spare - 1
    for kind in range(kinds):
        if left[kind] > 1 + _NONE:
            paired = min(left[kind] - 1, spare)
            for each, weight in ((kind, paired), (common, paired), (kind, left[kind] - 1 - paired)):
                if weight > _NONE:
                    plan[size, 0], plan[size, 1], size = each, weight, size + 1
            spare, left[kind] = spare - paired, 1.0
    pieces = 0 if spare <= _NONE else 1 if spare < 1.5 else 3 if 2.5 < spare < 3.5 else 2  # buffers come in pairs
    for _ in range(pieces):
        plan[size, 0], plan[size, 1], size = common, spare / pieces, size + 1
    for kind in range(kinds):
        if left[kind] > _NONE:
            plan[size, 0], plan[size, 1], size = kind, left[kind], size + 1
    return size


@jit
def _sketch(
    loops: Loops, probe: int, n: int, stack: Array, weights: Array, plans: Array, left: Array, sketch: Array
) -> int:
    """Fill `sketch` as far as it has room, and return the rows that it needs."""
    code, scopes, size, depth, line, marked = loops.code, loops.scopes, 0, 0, 0, False
    while line < len(code):
        action = code[line, 0]
        if action != OPEN and action != CLOSE:
            scope = stack[depth, _SCOPE]
            entries = scopes[scope, KINDS] * scopes[scope, OUTER_ENTRIES]
            busy = loops.busy[scopes[scope, FIRST_ROW] + code[line, 1] * entries + stack[depth, _ENTRY], probe, n]
            if busy >= 0 and size < len(sketch):
                sketch[size, _ITEM], sketch[size, _BUSY], sketch[size, _WEIGHT] = code[line, 2], busy, weights[depth]
                sketch[size, _MARK] = _IN_LOOP if depth > 1 or len(scopes) == 1 else 0
            size, line = size + (busy >= 0), line + 1
            continue
        scope = code[line, 1]
        if action == OPEN:
            depth += 1
            stack[depth, _SCOPE], stack[depth, _DONE] = scope, 0
            stack[depth, _PLANNED] = _plan(loops, scope, stack[depth - 1, _ENTRY], probe, n, left, plans[depth])
        else:
            stack[depth, _DONE] += 1
            if 0 < size <= len(sketch) and not marked:
                sketch[size - 1, _MARK], marked = _ENDS_FIRST_STEP, True
        done = stack[depth, _DONE]
        if done < stack[depth, _PLANNED]:
            stack[depth, _ENTRY] = int(plans[depth, done, 0]) * scopes[scope, OUTER_ENTRIES] + stack[depth - 1, _ENTRY]
            weights[depth] = weights[depth - 1] * plans[depth, done, 1]
            line = line + 1 if action == OPEN else code[line, 2]
        else:
            depth, line = depth - 1, code[line, 2] if action == OPEN else line + 1
    return size


@jit
def _time(
    loops: Loops, sketch: Array, size: int, load_delay: float, store_delay: float, pipes: Array, buffers: Array
) -> tuple[float, float, float]:
    """The time of a sketch, the part of it outside loops, and the part up to the end of the first step.

    Transfers land their delay after they leave their pipe.
    """
    items, free, finished = loops.items, 0, 1
    pipes.fill(0.0)
    buffers.fill(0.0)
    reached = total = outside = first_step = 0.0
    for at in range(size):
        item = int(sketch[at, _ITEM])
        pipe, writes = items[item, PIPE], items[item, WRITES]
        if pipe == TURN:  # the buffer in use is always the first
            for column in range(3):
                oldest = buffers[writes, 0, column]
                for slot in range(1, loops.depths[writes]):
                    buffers[writes, slot - 1, column] = buffers[writes, slot, column]
                buffers[writes, loops.depths[writes] - 1, column] = oldest
        else:
            start, used = max(pipes[pipe, free], pipes[loops.scalar_pipe, finished]), items[item, READS] | writes
            for other in range(loops.pipes if items[item, AFTER] else 0):
                if items[item, AFTER] >> other & 1:
                    start = max(start, pipes[other, finished])
            for queue in range(len(buffers) if used else 0):
                if used >> queue & 1 and buffers[queue, 0, _WRITTEN_BY] != pipe:
                    start = max(start, buffers[queue, 0, _WRITTEN_AT])
                if writes >> queue & 1:
                    start = max(start, buffers[queue, 0, _READ_AT])
            pipes[pipe, free] = start + sketch[at, _BUSY]
            done = pipes[pipe, finished] = (
                pipes[pipe, free]
                + items[item, LOADS] * load_delay
                + items[item, STORES] * store_delay
                + loops.latencies[pipe]
            )
            for queue in range(len(buffers) if used else 0):
                if writes >> queue & 1:
                    buffers[queue, 0, _WRITTEN_AT], buffers[queue, 0, _WRITTEN_BY] = done, pipe
                elif used >> queue & 1:
                    buffers[queue, 0, _READ_AT] = max(done, buffers[queue, 0, _READ_AT])
            if done > reached:
                total += (done - reached) * sketch[at, _WEIGHT]
                outside += 0.0 if sketch[at, _MARK] else done - reached
                reached = done
        if sketch[at, _MARK] == _ENDS_FIRST_STEP:
            first_step = total - outside
    return total, outside, first_step


@jit
def _sums(loops: Loops, probe: int, n: int, runs: Array, pipes: Array) -> _Sums:
    """Totals over the loops of one core, which need no order."""
    scopes, items, code, overall, in_step = loops.scopes, loops.items, loops.code, 0, 1
    pipes.fill(0.0)
    by_step = steps = loading = storing = rereading = 0.0
    for line in range(len(code)):
        if code[line, 0] != OPEN:
            continue
        scope, outer, nested = code[line, 1], -1, 0
        for before in range(line - 1, -1, -1):
            nested += (code[before, 0] == CLOSE) - (code[before, 0] == OPEN)
            if nested < 0:
                outer = code[before, 1]
                break
        entries = scopes[scope, KINDS] * scopes[scope, OUTER_ENTRIES]
        for entry in range(entries):
            times = in_a_row = loops.steps[scopes[scope, FIRST_ENTRY] + entry, probe, n]
            if outer >= 0:
                times *= runs[scopes[outer, FIRST_ENTRY] + entry % scopes[scope, OUTER_ENTRIES]]
            runs[scopes[scope, FIRST_ENTRY] + entry] = times
            if times <= _NONE or (outer < 0 and len(scopes) > 1):
                continue
            at, moves, loads, inputs, busiest = line + 1, False, 0, 0, 0.0
            for pipe in range(loops.pipes):
                pipes[pipe, in_step] = 0.0
            while code[at, 0] != CLOSE:
                if code[at, 0] == OPEN:
                    at = code[at, 2]
                    continue
                item, busy = code[at, 2], loops.busy[scopes[scope, FIRST_ROW] + code[at, 1] * entries + entry, probe, n]
                if busy > 0:
                    pipes[items[item, PIPE], in_step] += busy
                    loading += times * busy * items[item, LOADS]
                    storing += times * busy * items[item, STORES] * (1 - items[item, LOADS])
                    moves = moves or items[item, LOADS] + items[item, STORES] > 0
                    loads, inputs = loads + items[item, LOADS], inputs + items[item, LOADS_INPUT]
                at += 1
            for pipe in range(loops.pipes):
                pipes[pipe, overall] += times * pipes[pipe, in_step]
                busiest = max(busiest, pipes[pipe, in_step])
            by_step, steps = by_step + times * busiest, steps + times * moves
            if loads and not inputs and in_a_row > 1:  # the shorter the loop, the less the cores keep in step
                rereading += times * busiest * (1 - 1 / in_a_row)
    busiest, steps = 0.0, max(steps, 1.0)
    for pipe in range(loops.pipes):
        busiest = max(busiest, pipes[pipe, overall])
    return _Sums(busiest, by_step, steps, loading / steps, storing / steps, rereading)


@inline
def _wait(alone: float, shared: float, exponent: float) -> float:
    """What is lost to others, by the machine's law: a smooth maximum of the two times, less the first."""
    longer = max(alone, shared)
    stretch: float = (1 + (min(alone, shared) / longer) ** exponent) ** (1 / exponent)
    return longer * stretch - alone


@inline
def _contention(
    loops: Loops,
    sketch: Array,
    size: int,
    sums: _Sums,
    pace: Array,
    memory: Memory,
    n: int,
    used_cores: int,
    pipes: Array,
    buffers: Array,
) -> float:
    """By Little's law, the share of all transfers that is in flight with one is its duration over the time in which
    they are issued. That duration depends on the share, so go round a few times.
    """
    own, most = 1 / (used_cores * sums.steps), min(1.0, buffers.shape[1] / sums.steps)
    load = sums.loading + memory.load_latency if sums.loading else sums.busiest_pipe
    store, contention = sums.storing + memory.store_latency, 0.0
    for share, hbm_write in ((1 - memory.spilled[n], 0.0), (memory.spilled[n], memory.hbm_write[n])):  # as L2 fills
        if share <= 0:
            continue
        loading = storing = most
        total = pace[_ALONE]
        for _ in range(_CONTENTION_ROUNDS):
            hbm = memory.hbm_read[n] * loading + hbm_write * storing
            l2 = memory.l2_read[n] * loading + memory.l2_write[n] * storing
            load_wait = _wait(load, max(hbm, l2), memory.exponent) if memory.l2_read[n] else 0.0
            store_wait = _wait(store, max(hbm if hbm_write else 0.0, l2), memory.exponent)
            delays = memory.load_latency + load_wait, memory.store_latency + store_wait
            total, outside, first_step = _time(loops, sketch, size, delays[0], delays[1], pipes, buffers)
            issuing = (used_cores * memory.dispatch + total - outside - first_step) / memory.crowding
            were_loading, were_storing = loading, storing
            loading = min(most, own + 1 / (issuing / (load + load_wait) + memory.ramp))
            storing = min(most, own + 1 / (issuing / (store + store_wait) + memory.ramp))
            if abs(loading / were_loading - 1) + abs(storing / were_storing - 1) < _SETTLED:
                break
        served = max(memory.hbm_read[n] + max(hbm_write, sums.rereading), memory.l2_read[n] + memory.l2_write[n])
        draining = memory.drain * max(0.0, pace[_FIRST_STEP] - sums.loading)
        floor = max(0.0, served + draining - memory.head_start * pace[_START])
        contention += share * (total + _wait(total, floor, memory.knee) - pace[_ALONE])
    return contention


@jit
def _paces(loops: Loops, core: Array, cores: int, memory: Memory) -> Array:
    out = np.zeros((core.shape[1], _CONTENTION + 1))
    depth = kinds = 1
    for queue in range(len(loops.depths)):
        depth = max(depth, loops.depths[queue])
    for scope in range(len(loops.scopes)):
        kinds = max(kinds, loops.scopes[scope, KINDS])
    levels = len(loops.scopes) + 1
    stack, weights, plans = np.zeros((levels, 4), np.int64), np.ones(levels), np.empty((levels, 4 * kinds + 6, 2))
    left, runs, sketch, last_sketch = np.empty(kinds), np.empty(len(loops.steps)), np.empty((0, 4)), np.empty((0, 4))
    pipes, buffers = np.empty((loops.pipes, 2)), np.empty((len(loops.depths), depth, 3))
    for n in range(core.shape[1]):
        later = last_sums = _Sums(-1.0, 0.0, 0.0, 0.0, 0.0, 0.0)
        last_size, out[n, _ALONE] = 0, -1.0
        for probe in range(len(core) - 1, -1, -1):
            sums = _sums(loops, probe, n, runs, pipes)
            if sums == later:  # the same work as a core that starts later
                continue
            later = sums
            size = _sketch(loops, probe, n, stack, weights, plans, left, sketch)
            if size > len(sketch):
                sketch = np.empty((2 * size, 4))
                _sketch(loops, probe, n, stack, weights, plans, left, sketch)
            alone, outside, first = _time(
                loops, sketch, size, memory.load_latency, memory.store_latency, pipes, buffers
            )
            start = core[probe, n] % cores * memory.dispatch
            if start + alone > out[n, _START] + out[n, _ALONE]:
                out[n, _START], out[n, _ALONE], out[n, _SET_UP], out[n, _FIRST_STEP] = start, alone, outside, first
                out[n, _BUSIEST_PIPE], out[n, _BUSIEST_BY_STEP], out[n, _STEPS] = sums[0], sums[1], sums[2]
                sketch, last_sketch, last_size, last_sums = last_sketch, sketch, size, sums
        used = max(1, min(core[-1, n] + 1, cores))
        if out[n, _ALONE] > 0:
            out[n, _CONTENTION] = _contention(
                loops, last_sketch, last_size, last_sums, out[n], memory, n, used, pipes, buffers
            )
    return out


def pace(loops: Loops, core: Array, cores: int, memory: Memory) -> Pace:
    """`core` has the number of each probe core, and `cores` is how many the chip has."""
    return Pace(*_paces(loops, core, cores, memory).T)
