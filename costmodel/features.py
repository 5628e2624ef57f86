"""Read the cost model's features off a probed kernel: counts of work and bytes, and the loops that buffers close."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..kernels.isa import Array, Pipe
from ..kernels.mechanisms import Usage, hbm_share, usage
from ..tiling.splits import is_column
from .probe import Probe

_ONCE = {None: 0, "first": 1, "last": 2}
ISSUE = "issue"  # the weight that is the least time of a transfer


class Features(NamedTuple):
    """Arrays end in the probe's two axes, or in the candidates'."""

    busy: Array  # by instruction and kind of step: cycles on its pipe, 0 where it does not run
    weights: Array  # by kind of step: how many there are
    body: Array  # by instruction: pipe, reads GM, writes GM, when it runs (0 always, 1 first, 2 last)
    loops: Array  # by buffer: the first and the last instruction that hold it, and its depth
    core: Array
    blocks: Array
    divisions: Array
    traffic: Array  # of the whole launch; read, then written: bytes, rows, misaligned bytes, transfers, line bytes


def features(probe: Probe, cycles: Mapping[str, float]) -> Features:
    """`cycles` are the fitted cycles per unit of work."""
    body, weights, count = probe.instructions, probe.weights, probe.candidates
    busy = np.empty((len(body), *weights.shape))
    with np.errstate(all="ignore"):
        usages = [usage(instruction, probe.element_bytes) for instruction in body]
        for j, (instruction, used) in enumerate(zip(body, usages)):
            total = sum(cycles[name] * units for name, units in used.work.items())
            if instruction.pipe != Pipe.VECTOR:
                total = np.maximum(total, instruction.issues * cycles[ISSUE])
            busy[j] = total if instruction.when is True else total * instruction.when
        traffic = _traffic(probe, usages)
    table = [(i.pipe, bool(used.read), bool(used.written), _ONCE[i.once]) for i, used in zip(body, usages)]
    return Features(
        busy.reshape(len(body), -1, *probe.core.shape),
        weights.reshape(-1, *probe.core.shape),
        np.array(table, np.int64),
        _loops(probe),
        probe.core,
        np.full(count, probe.block_dim, np.int64),
        np.full(count, probe.divisions, np.int64),
        traffic,
    )


def _loops(probe: Probe) -> Array:
    """A buffer cannot be filled again until its last reader is done. A barrier holds the whole body in that way."""
    repeated = [(j, instruction) for j, instruction in enumerate(probe.instructions) if not instruction.once]
    masks = [(j, *instruction.queues()) for j, instruction in repeated]
    loops = []
    for queue in probe.queues:
        writers = [j for j, _, writes in masks if writes >> queue.number & 1]
        readers = [j for j, reads, _ in masks if reads >> queue.number & 1]
        if writers and readers:
            loops.append((writers[0], readers[-1], queue.depth))
    if any(instruction.barrier for _, instruction in repeated):
        loops.append((-1, len(probe.instructions) - 1, 1))
    return np.array(loops, np.int64).reshape(-1, 3)


def _traffic(probe: Probe, usages: list[Usage]) -> Array:
    """The probe cores only estimate totals, so these are scaled until the output comes to its known size."""
    form, steps = probe.form, probe.weights * probe.stands_for
    totals = np.zeros((len(form.input_elements) + 1, 5, probe.candidates))
    for instruction, used in zip(probe.instructions, usages):
        runs = steps if instruction.when is True else steps * instruction.when
        runs = runs / np.maximum(probe.counts, 1) if instruction.once else runs
        for traffic in filter(None, (used.read, used.written)):
            for column, value in enumerate((traffic.payload, traffic.rows, traffic.misaligned, 1, traffic.lines)):
                if is_column(value) or value:
                    totals[traffic.tensor, column] += (runs * value).reshape(-1, probe.candidates).sum(axis=0)
    totals *= form.output_bytes / np.maximum(totals[-1, 0], 1)
    for total, elements in zip(totals, form.input_elements):
        total[:4] *= hbm_share(total[0], elements * form.element_bytes, probe.platform.l2_bytes)
    return np.stack([totals[:-1].sum(axis=0), totals[-1]])
