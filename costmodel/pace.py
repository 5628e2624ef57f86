"""The compiled part of the cost model: how long the last core takes, alone and behind the other cores' transfers.

A *sketch* is a core's instruction stream cut down to a few steps of each kind, each with a weight for how many it
stands for. It is timed by the simulator's rules for pipes and buffers. Contention then has a closed form.
"""

from typing import Any, NamedTuple

import numpy as np

from ..kernels.jit import helper, int64, jit
from ..kernels.lang.isa import Array, record
from ..kernels.lang.structure import CLOSE, ITEM, OPEN, TURN
from .features import Loops, Predicted

_NONE = 1e-9  # fewer steps than this are a rounding error
_CONTENTION_ROUNDS = 4  # at most
_SETTLED = 1e-3  # a round that moves the shares in flight by less than this part is the last
_USUAL_SKETCH = 1024  # items; room for more is made when needed
_SKETCHED = record(item=int, busy=float, weight=float, in_loop=bool, ends_first_step=bool)
_PLANNED = record(kind=int, weight=float)
_OPEN_LOOP = record(planned=int, done=int, entry=int, weight=float)
_PIPE = record(free=float, finished=float, overall=float, in_step=float)
_BUFFER = record(written_at=float, written_by=int, read_at=float)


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


_PACE = record(**dict.fromkeys(Pace._fields, float))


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


class _Scratch(NamedTuple):
    stack: Array  # of open loops
    plans: Array  # for each of them
    left: Array  # by kind: the steps not yet planned
    runs: Array  # by entry: the steps over all enclosing loops
    sketches: Array  # two: the slowest core's so far, and the one being timed
    pipes: Array
    buffers: Array  # by queue; the buffer in use is always the first


def pace(loops: Loops | Predicted, core: Array, cores: int, memory: Memory) -> Pace:
    """`core` has the number of each probe core, and `cores` is how many the chip has."""
    if isinstance(loops, Predicted):
        (set_up, working, waiting), zero = loops, np.zeros(core.shape[1])
        return Pace(zero, set_up + working, set_up + zero, zero, working, working, zero + 1, waiting)
    levels, kinds, room = len(loops.scopes) + 1, loops.scopes["kinds"].max(), _USUAL_SKETCH
    paces = np.zeros(core.shape[1], _PACE)
    while room:
        scratch = _Scratch(
            stack=np.zeros(levels, _OPEN_LOOP),
            plans=np.empty((levels, 4 * kinds + 6), _PLANNED),
            left=np.empty(kinds),
            runs=np.empty(len(loops.steps)),
            sketches=np.empty((2, 2 * room), _SKETCHED),
            pipes=np.empty(len(loops.latencies), _PIPE),
            buffers=np.empty((len(loops.depths), loops.depths.max(initial=1)), _BUFFER),
        )
        room = _paces((tuple(loops), tuple(memory), tuple(scratch)), core, cores, paces)
    return Pace(*(paces[name] for name in Pace._fields))


@jit
def _paces(tables: tuple[Any, ...], core: Array, cores: int, paces: Array) -> int:
    """Fill `paces` and return 0, or else return the size of a sketch that found no room."""
    loops, memory, scratch = Loops(*tables[0]), Memory(*tables[1]), _Scratch(*tables[2])  # plain tuples pass faster
    for n in range(len(paces)):
        later = slowest_sums = _Sums(-1.0, 0.0, 0.0, 0.0, 0.0, 0.0)
        own, slowest, spare = paces[n], scratch.sketches[0, :0], 1
        own.start, own.alone = 0.0, -1.0
        for probe in range(len(core) - 1, -1, -1):
            sums = _sums(loops, probe, n, scratch.runs, scratch.pipes)
            if sums == later:  # the same work as a core that starts later
                continue
            later, size = sums, _sketch(loops, probe, n, scratch, scratch.sketches[spare])
            if size > scratch.sketches.shape[1]:
                return size
            sketch = scratch.sketches[spare, :size]
            alone, outside, first = _time(loops, sketch, memory.load_latency, memory.store_latency, scratch)
            start = core[probe, n] % cores * memory.dispatch
            if start + alone > own.start + own.alone:
                own.start, own.alone, own.set_up, own.first_step = start, alone, outside, first
                own.busiest_pipe, own.busiest_by_step, own.steps = sums.busiest_pipe, sums.busiest_by_step, sums.steps
                slowest, slowest_sums, spare = sketch, sums, 1 - spare
        if own.alone > 0:
            used_cores = max(1, min(core[-1, n] + 1, cores))
            own.contention = _contention(loops, (slowest, slowest_sums, own), memory, n, used_cores, scratch)
    return 0


@helper
def _add(plan: Array, size: int, kind: int, weight: float) -> int:
    plan[size].kind, plan[size].weight = kind, weight
    return size + 1


@helper
def _plan(scope: Any, left: Array, plan: Array) -> int:
    """Choose the steps that stand for one run of a loop, given its steps by kind in `left`. Returns how many.

    The commonest kind sets the pace. Each rarer kind of step is timed once, at its end of the loop. If it recurs, it
    is timed again with a common step after it, which a pipeline needs to recover.
    """
    total, common, opening = 0.0, int64(0), int64(-1)
    for kind in range(scope.kinds):
        total += left[kind]
        common = kind if left[kind] > left[common] + _NONE else common
        if kind & scope.leading and left[kind] >= 0.5 and (opening < 0 or left[kind] > left[opening]):
            opening = kind
    if total <= _NONE:
        return 0
    opening = common if opening < 0 else opening
    size = _add(plan, int64(0), opening, 1.0)  # a whole step, as it alone pays for filling the pipeline
    scale = (total - 1) / max(total - min(1.0, left[opening]), _NONE)
    left[opening] = max(0.0, left[opening] - 1)
    spare = left[common] * scale
    for kind in range(scope.kinds):
        left[kind] = left[kind] * scale if kind != common else 0.0
    for _ in range(2 if scope.innermost else 0):  # to let it settle
        if spare >= 1:
            size, spare = _add(plan, size, common, 1.0), spare - 1
    for kind in range(scope.kinds):
        if left[kind] > 1 + _NONE:
            paired = min(left[kind] - 1, spare)
            for each, weight in ((kind, paired), (common, paired), (kind, left[kind] - 1 - paired)):
                if weight > _NONE:
                    size = _add(plan, size, each, weight)
            spare, left[kind] = spare - paired, 1.0
    pieces = 0 if spare <= _NONE else 1 if spare < 1.5 else 3 if 2.5 < spare < 3.5 else 2  # buffers come in pairs
    for _ in range(pieces):
        size = _add(plan, size, common, spare / pieces)
    for kind in range(scope.kinds):
        if left[kind] > _NONE:
            size = _add(plan, size, kind, left[kind])
    return size


@helper
def _sketch(loops: Loops, probe: int, n: int, scratch: _Scratch, sketch: Array) -> int:
    """Fill `sketch` as far as it has room, and return the size that it needs."""
    stack, size, depth, at, marked = scratch.stack, 0, 0, 0, False
    stack[0].weight = 1.0
    while at < len(loops.code):
        line = loops.code[at]
        scope = loops.scopes[line.scope]
        if line.action == ITEM:
            row = scope.first_row + line.place * scope.kinds * scope.outer_entries + stack[depth].entry
            busy = loops.busy[row, probe, n]
            if busy >= 0 and size < len(sketch):
                new = sketch[size]
                new.item, new.busy, new.weight = line.item, busy, stack[depth].weight
                new.in_loop, new.ends_first_step = depth > 1 or len(loops.scopes) == 1, False
            size, at = size + (busy >= 0), at + 1
            continue
        depth += line.action == OPEN
        loop, outer = stack[depth], stack[depth - 1]
        if line.action == OPEN:
            for kind in range(scope.kinds):
                scratch.left[kind] = loops.steps[scope.first_entry + kind * scope.outer_entries + outer.entry, probe, n]
            loop.done, loop.planned = 0, _plan(scope, scratch.left, scratch.plans[depth])
        else:
            loop.done += 1
            if 0 < size <= len(sketch) and not marked:
                sketch[size - 1].in_loop = sketch[size - 1].ends_first_step = marked = True
        if loop.done < loop.planned:
            step = scratch.plans[depth, loop.done]
            loop.entry, loop.weight = step.kind * scope.outer_entries + outer.entry, outer.weight * step.weight
            at = at + 1 if line.action == OPEN else line.jump
        else:
            depth, at = depth - 1, line.jump if line.action == OPEN else at + 1
    return size


@helper
def _time(
    loops: Loops, sketch: Array, load_delay: float, store_delay: float, scratch: _Scratch
) -> tuple[float, float, float]:
    """The time of a sketch, the part of it outside loops, and the part up to the end of the first step.

    Transfers land their delay after they leave their pipe.
    """
    pipes, buffers = scratch.pipes, scratch.buffers
    for pipe in pipes:
        pipe.free = pipe.finished = 0.0
    for buffer in buffers.flat:
        buffer.written_at, buffer.written_by, buffer.read_at = 0.0, 0, 0.0
    reached = total = outside = first_step = 0.0
    for each in sketch:
        item, moves = loops.items[each.item], loops.moves[each.item]
        if item.pipe == TURN:
            oldest, last = buffers[item.writes, 0], buffers[item.writes, loops.depths[item.writes] - 1]
            kept = oldest.written_at, oldest.written_by, oldest.read_at
            for slot in range(1, loops.depths[item.writes]):
                buffers[item.writes, slot - 1] = buffers[item.writes, slot]
            last.written_at, last.written_by, last.read_at = kept
        else:
            pipe, writes, used = pipes[item.pipe], item.writes, item.reads | item.writes
            start = max(pipe.free, pipes[loops.scalar_pipe].finished)
            for other in range(len(pipes) if item.after else 0):
                if item.after >> other & 1:
                    start = max(start, pipes[other].finished)
            for queue in range(len(buffers) if used else 0):
                if used >> queue & 1 and buffers[queue, 0].written_by != item.pipe:
                    start = max(start, buffers[queue, 0].written_at)
                if writes >> queue & 1:
                    start = max(start, buffers[queue, 0].read_at)
            pipe.free = start + each.busy
            done = pipe.free + moves.loads * load_delay + moves.stores * store_delay + loops.latencies[item.pipe]
            pipe.finished = done
            for queue in range(len(buffers) if used else 0):
                buffer = buffers[queue, 0]
                if writes >> queue & 1:
                    buffer.written_at, buffer.written_by = done, item.pipe
                elif used >> queue & 1:
                    buffer.read_at = max(done, buffer.read_at)
            if done > reached:
                total += (done - reached) * each.weight
                outside += 0.0 if each.in_loop else done - reached
                reached = done
        if each.ends_first_step:
            first_step = total - outside
    return total, outside, first_step


@helper
def _sums(loops: Loops, probe: int, n: int, runs: Array, pipes: Array) -> _Sums:
    """Totals over the loops of one core, which need no order."""
    code = loops.code
    for pipe in pipes:
        pipe.overall = 0.0
    by_step = steps = loading = storing = rereading = 0.0
    for opening in range(len(code)):
        if code[opening].action != OPEN:
            continue
        scope = loops.scopes[code[opening].scope]
        entries = scope.kinds * scope.outer_entries
        for entry in range(entries):
            times = in_a_row = loops.steps[scope.first_entry + entry, probe, n]
            if scope.parent >= 0:
                times *= runs[loops.scopes[scope.parent].first_entry + entry % scope.outer_entries]
            runs[scope.first_entry + entry] = times
            if times <= _NONE or (scope.parent < 0 and len(loops.scopes) > 1):
                continue
            at, transfers, loads, inputs, busiest = opening + 1, 0, 0, 0, 0.0
            for pipe in pipes:
                pipe.in_step = 0.0
            while code[at].action != CLOSE:
                line = code[at]
                if line.action == OPEN:
                    at = line.jump
                    continue
                busy = loops.busy[scope.first_row + line.place * entries + entry, probe, n]
                moves = loops.moves[line.item]
                if busy > 0:
                    pipes[loops.items[line.item].pipe].in_step += busy
                    loading += times * busy * moves.loads
                    storing += times * busy * moves.stores * (1 - moves.loads)
                    transfers += moves.loads + moves.stores
                    loads, inputs = loads + moves.loads, inputs + moves.loads_input
                at += 1
            for pipe in pipes:
                pipe.overall += times * pipe.in_step
                busiest = max(busiest, pipe.in_step)
            by_step, steps = by_step + times * busiest, steps + (times if transfers else 0.0)
            if loads and not inputs and in_a_row > 1:  # the shorter the loop, the less the cores keep in step
                rereading += times * busiest * (1 - 1 / in_a_row)
    busiest, steps = 0.0, max(steps, 1.0)
    for pipe in pipes:
        busiest = max(busiest, pipe.overall)
    return _Sums(busiest, by_step, steps, loading / steps, storing / steps, rereading)


@helper
def _wait(alone: float, shared: float, exponent: float) -> float:
    """What is lost to others, by the simulator's law: a smooth maximum of the two times, less the first."""
    longer = max(alone, shared)
    stretch: float = (1 + (min(alone, shared) / longer) ** exponent) ** (1 / exponent)
    return longer * stretch - alone


@helper
def _contention(
    loops: Loops, slowest: tuple[Array, _Sums, Any], memory: Memory, n: int, used_cores: int, scratch: _Scratch
) -> float:
    """What the slowest core loses to the others' transfers.

    By Little's law, the share of all transfers that is in flight with one is its duration over the time in which they
    are issued. That duration depends on the share, so go round a few times.
    """
    sketch, sums, pace = slowest
    own, most = 1 / (used_cores * sums.steps), min(1.0, scratch.buffers.shape[1] / sums.steps)
    load = sums.loading + memory.load_latency if sums.loading else sums.busiest_pipe
    store, contention = sums.storing + memory.store_latency, 0.0
    for share, hbm_write in ((1 - memory.spilled[n], 0.0), (memory.spilled[n], memory.hbm_write[n])):  # as L2 fills
        if share <= 0:
            continue
        loading = storing = most
        total = pace.alone
        for _ in range(_CONTENTION_ROUNDS):
            hbm = memory.hbm_read[n] * loading + hbm_write * storing
            l2 = memory.l2_read[n] * loading + memory.l2_write[n] * storing
            load_wait = _wait(load, max(hbm, l2), memory.exponent) if memory.l2_read[n] else 0.0
            store_wait = _wait(store, max(hbm if hbm_write else 0.0, l2), memory.exponent)
            load_delay, store_delay = memory.load_latency + load_wait, memory.store_latency + store_wait
            total, outside, first_step = _time(loops, sketch, load_delay, store_delay, scratch)
            issuing = (used_cores * memory.dispatch + total - outside - first_step) / memory.crowding
            were_loading, were_storing = loading, storing
            loading = min(most, own + 1 / (issuing / (load + load_wait) + memory.ramp))
            storing = min(most, own + 1 / (issuing / (store + store_wait) + memory.ramp))
            if abs(loading / were_loading - 1) + abs(storing / were_storing - 1) < _SETTLED:
                break
        served = max(memory.hbm_read[n] + max(hbm_write, sums.rereading), memory.l2_read[n] + memory.l2_write[n])
        draining = memory.drain * max(0.0, pace.first_step - sums.loading)
        floor = max(0.0, served + draining - memory.head_start * pace.start)
        contention += share * (total + _wait(total, floor, memory.knee) - pace.alone)
    return contention
