"""The steps of one scope of a program, and their sorting into kinds that cost the same.

Values in a scope broadcast to its shape: an axis for each loop, innermost first, and then one for the cores. Each
position is an *entry*. It stands for a run of steps if its loop is folded, for one step if not, and for none if it
only pads a loop that is shorter on this core than on another.
"""

from collections.abc import Callable, Sequence
from typing import Self

import numpy as np

from ...tiling.splits import Ints, is_column
from ..jit import jit
from .isa import Accumulate, Array, Copy, Count, Effect, Instruction, KernelError, Turn, View
from .structure import Scope

_FEW_ENTRIES = 400  # below this, sorting entries into kinds costs more than it saves
_MULTIPLIERS = np.random.default_rng(0).integers(2**63, size=4096, dtype=np.uint64) * np.uint64(2) + np.uint64(1)


class Entries(Scope):
    """After `sort_into_kinds`, the items hold a value for each kind, but their addresses still one for each entry."""

    def __init__(self, parent: Self | None, steps: Array, name: tuple[int, int] = (0, 0)) -> None:
        """`steps` has the steps of each entry. `name` tells the loop from the others when the kernel is run again."""
        super().__init__(parent)
        self.name, self.steps, self.depth = name, steps, steps.ndim
        self.active, self.span = steps > 0, np.maximum(steps - 1, 0)
        self.runs: Array = steps * parent.runs if parent else steps.astype(np.float64)  # over all enclosing loops
        self.kind: Array = np.zeros(0, np.int32)  # of each entry
        self.kinds = 0
        self.kind_runs: Array = np.zeros(0)

    def by_entry(self, column: Ints, dtype: type = np.int64) -> Array:
        spread: Array = np.empty(self.steps.shape, dtype)
        try:
            spread[...] = column
        except ValueError:
            raise KernelError("a value of one loop is used outside it") from None
        return spread.reshape(-1)

    def by_kind(self, columns: Sequence[Ints], dtype: type = np.int64) -> Array:
        """A table with a row for each kind."""
        table: Array = np.empty((self.kinds, len(columns)), dtype)
        for place, column in enumerate(columns):
            table[:, place] = column
        return table

    def sort_into_kinds(self) -> None:
        columns: dict[int, Array] = {}

        def note(column: Ints) -> Ints:
            if is_column(column):
                columns[id(column)] = column
            return column

        for item in self.items:
            map_costs(item, note)
        examples: Array | slice = slice(None)
        if self.steps.size < _FEW_ENTRIES:
            self.kind = np.arange(self.steps.size, dtype=np.int32)
        else:
            self.kind, examples = number_kinds(self.by_entry(_signature([self.active, *columns.values()]), np.uint64))
        picked = {key: self.by_entry(column, column.dtype.type)[examples] for key, column in columns.items()}
        active = self.active.reshape(-1)[examples]
        self.kinds = len(active)
        self.kind_runs = np.bincount(self.kind, self.runs.reshape(-1), self.kinds)
        items = (map_costs(item, lambda column: picked.get(id(column), column)) for item in self.items)
        self.items = [item._replace(when=active if item.when is True else active & (item.when != 0)) for item in items]


def map_costs(item: Instruction | Turn, change: Callable[[Ints], Ints]) -> Instruction | Turn:
    """Apply `change` to every value of an item but its addresses."""
    if isinstance(item, Turn):
        return Turn(item.queue, change(item.when))

    def view(old: View) -> View:
        return old if old.strides is None else View(old.space, old.offset, [*map(change, old.strides)])

    def effect(old: Effect) -> Effect:
        dst, shape = view(old.dst), [*map(change, old.shape)]
        if isinstance(old, Copy):
            return Copy(dst, view(old.src), shape, old.span and (old.span[0], change(old.span[1])))
        if isinstance(old, Count):
            return Count(dst, shape)
        new = old._replace(dst=dst, sources=[*map(view, old.sources)], shape=shape)
        return new._replace(clear=change(new.clear)) if isinstance(new, Accumulate) else new

    work, effects = {name: change(units) for name, units in item.work.items()}, tuple(map(effect, item.effects))
    reuse = item.reuse and item.reuse.map(change)
    return item._replace(effects=effects, work=work, when=change(item.when), issues=change(item.issues), reuse=reuse)


def _signature(columns: Sequence[Array]) -> Array:
    total: Array = np.zeros(1, np.uint64)
    for column, multiplier in zip(sorted(columns, key=np.size), _MULTIPLIERS):
        bits = (column if column.itemsize == 8 else column.astype(np.int64)).view(np.uint64)
        total = total + (bits ^ bits >> np.uint64(32) if column.dtype.kind == "f" else bits) * multiplier
    return total


def number_kinds(signature: Array) -> tuple[Array, Array]:
    """Each entry's kind, and an entry of each kind."""
    kind, examples = np.empty(len(signature), np.int32), np.empty(len(signature), np.int64)
    return kind, examples[: _number_kinds(signature, np.full(2**14, -1, np.int32), kind, examples)]


@jit
def _number_kinds(signature: Array, table: Array, kind: Array, examples: Array) -> int:
    """`table` is direct-mapped by the top 14 bits: a collision merely adds a kind twice."""
    kinds = 0
    for entry in range(len(signature)):
        slot = signature[entry] >> np.uint64(50)
        if table[slot] < 0 or signature[examples[table[slot]]] != signature[entry]:
            table[slot], examples[kinds] = kinds, entry
            kinds += 1
        kind[entry] = table[slot]
    return kinds
