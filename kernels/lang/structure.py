"""The shape of a described kernel: phases that hold trees of scopes, and the tables that compiled code walks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Self, TypeVar

import numpy as np

from ...tiling.platform import Core
from ...tiling.splits import Ints
from .isa import Array, Instruction, Queue, Turn, record

ITEM, OPEN, CLOSE = range(3)  # what a line of code does: run an item, or open or close a loop
TURN = -1  # in place of a pipe; its `writes` is the queue's number
# `place` is an item's within its scope, and `item` its number in the phase. `jump` leads from OPEN to the line after
# the loop, and from CLOSE to the loop's first line.
_LINE = record(action=int, scope=int, place=int, item=int, jump=int)
_ITEM = record(pipe=int, reads=int, writes=int, after=int)  # the last three are bit masks: two of queues, one of pipes


class Scope:
    """The body of a loop, or all that a core runs in one phase."""

    def __init__(self, parent: Self | None) -> None:
        self.parent = parent
        self.items: list[Instruction | Turn] = []
        self.loops: list[tuple[int, Self]] = []  # each with the number of items that precede it
        if parent:
            parent.loops.append((len(parent.items), self))

    def instructions(self) -> Iterator[tuple[int, Instruction]]:
        """With their places among the items."""
        return ((place, item) for place, item in enumerate(self.items) if isinstance(item, Instruction))

    def nested(self) -> Iterator[Self]:
        """This scope and all within it, in program order."""
        yield self
        for _, loop in self.loops:
            yield from loop.nested()


S = TypeVar("S", bound=Scope)


@dataclass
class Phase(Generic[S]):
    """What the cores of one kind run between two points at which all wait for each other."""

    core: Core
    blocks: Ints
    root: S
    queues: list[Queue] = field(default_factory=list)
    used_bytes: dict[str, Ints] = field(default_factory=dict)  # by memory
    predict: Callable[..., Any] | None = None  # see `Kernel.predict_by`

    @property
    def scopes(self) -> list[S]:
        return list(self.root.nested())

    def code(self) -> Array:
        """The loops and items in program order, as lines for compiled code to step through."""
        scopes, lines = self.scopes, list[Sequence[int]]()
        first_items = np.cumsum([0, *(len(scope.items) for scope in scopes)]).tolist()

        def write(scope: S) -> None:
            number, opened, done = scopes.index(scope), len(lines), 0
            lines.append(())
            for before, loop in [*scope.loops, (len(scope.items), None)]:
                lines.extend((ITEM, number, place, first_items[number] + place, 0) for place in range(done, before))
                done = before
                if loop:
                    write(loop)
            lines.append((CLOSE, number, 0, 0, opened + 1))
            lines[opened] = OPEN, number, 0, 0, len(lines)

        write(self.root)
        return np.array(lines, _LINE)

    def item_table(self) -> Array:
        """For each item, scope by scope: its pipe, and masks of the queues that it uses and the pipes it awaits."""
        pipes = list(self.core.pipes)
        rows = [
            (TURN, 0, item.queue.number, 0)
            if isinstance(item, Turn)
            else (pipes.index(item.pipe), *item.queues(), sum(1 << pipes.index(pipe) for pipe in item.after))
            for scope in self.scopes
            for item in scope.items
        ]
        return np.array(rows, _ITEM)

    def depths(self) -> Array:
        return np.array([queue.depth for queue in self.queues], np.int64)
