"""The kernel language: a kernel asks for cores, loops and buffers, and emits instructions. docs/kernels.md teaches it.

One description is run by three back ends. `program.Program` follows every step of one tiling, the cost model's probe
one step of each kind for a whole batch of tilings, and `limits` only collects what the tiling data must satisfy.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

from ...tiling.dtypes import ELEMENT_BYTES, FLOATS
from ...tiling.operator import Form
from ...tiling.platform import BLOCK_BYTES, Platform, Route, architecture
from ...tiling.splits import Ints, cdiv, maximum, minimum, product, up, where
from .isa import (
    GM,
    INDEX,
    SCALAR,
    ZEROS,
    Accumulate,
    Apply,
    Copy,
    Count,
    Effect,
    Instruction,
    KernelError,
    Operand,
    Queue,
    Tally,
    Turn,
    View,
    Work,
)
from .step import Piece, Step
from .structure import Phase, Scope

_MOST_QUEUES = 62  # they are bits of a mask
_OPTIONS = ("when", "issues", "after", "overruns", "overwrites", "reuse")


@cache
def _work_names(arch: str, groups: tuple[str, ...]) -> dict[str, None]:
    described = architecture(arch)
    return {name: None for name in described.work if described.constants[name].group in (None, *groups)}


class Kernel(ABC):
    """What a `Device`'s `run` is given."""

    def __init__(
        self, form: Form, platform: Platform, key: int, block_dim: Ints, timing_groups: tuple[str, ...] = ()
    ) -> None:
        self.form, self.platform, self.key, self.block_dim = form, platform, key, block_dim
        self.element_bytes = form.element_bytes
        self.tensors = [
            Operand(tensor.name, tensor.dtype, number, tensor.elements, tensor.role)
            for number, tensor in enumerate(form.tensors)
        ]
        self.inputs, self.outputs, self.workspaces = (
            [tensor for tensor in self.tensors if tensor.role == role] for role in ("input", "output", "workspace")
        )
        self.tallies: list[Tally] = []
        self.phases: list[Phase[Any]] = []
        self._work_names = _work_names(platform.arch, timing_groups)
        self._scope: Any = None  # where instructions go; None outside a phase
        self._queues: list[Queue] = []  # these and the bytes may be asked for before the cores are
        self._used_bytes: dict[str, Ints] = {}

    @abstractmethod
    def require(self, holds: Ints, violation: str) -> None:
        """State a limit that running the kernel cannot show. Within a loop, it need hold only where a step runs."""

    @abstractmethod
    def _start_cores(self, count: Ints, drops: Sequence[Ints]) -> tuple[Scope, Ints]:
        """The outermost scope of a phase, and the numbers of its cores."""

    @abstractmethod
    def _start_loop(self, count: Ints, first: Ints, grid: Sequence[Ints]) -> Step:
        """Make `_scope` the body of a new loop."""

    def _emit(self, item: Instruction | Turn) -> None:
        self._scope.items.append(item)

    def finish(self) -> None:
        """Called once the kernel has been described."""
        if self._scope is not None:
            self.sync_all()

    @property
    def output(self) -> Operand:
        return self.outputs[0]

    @property
    def _phase(self) -> Phase[Any]:
        if self._scope is None:
            raise KernelError("ask for cores, as with k.cores, before any loop or instruction")
        return self.phases[-1]

    def cores(
        self, count: Ints, main: Ints | None = None, *drops: Ints, kind: str = "vector", per_block: int = 1
    ) -> Ints:
        """The numbers of the first `count` launched cores. A launch has `per_block` cores of this kind for each block.

        `main` is the core at which a balanced split's shares drop, and `drops` are any other cores at which the work
        gets lighter. The cost model looks for the slowest core just before each.
        """
        kinds = architecture(self.platform.arch).cores
        if kind not in kinds:
            raise KernelError(f"{self.platform.name} has no {kind} cores; it has {', '.join(kinds)}")
        if self._scope is not None:
            raise KernelError("cores are asked for twice; end the first phase with k.sync_all()")
        blocks = self.block_dim * per_block
        self._scope, numbers = self._start_cores(minimum(count, blocks), drops if main is None else (main, *drops))
        self.phases.append(Phase(kinds[kind], blocks, self._scope, self._queues, self._used_bytes))
        return numbers

    def predict_by(self, predict: Callable[..., Any]) -> None:
        """Have the cost model time this phase by a function of its own, as `ops.matmul.predict` is."""
        self._phase.predict = predict

    def balanced(self, used: Ints, main: Ints, main_share: Ints, other_share: Ints, *drops: Ints) -> tuple[Ints, Ints]:
        """Each core's first unit and count of units, when the first `main` cores take `main_share`.

        Here each of `drops` is the index of the first smaller unit, as where the tails of an outer axis begin.
        """
        cores_past = (
            minimum(cdiv(unit, maximum(main_share, 1)), main)
            + cdiv(maximum(unit - main * main_share, 0), maximum(other_share, 1))
            for unit in drops
        )
        core = self.cores(used, main, *cores_past)
        ahead = minimum(core, main)
        return ahead * main_share + (core - ahead) * other_share, where(core < main, main_share, other_share)

    def tail_last(self, used: Ints, share: Ints, last_share: Ints, *drops: Ints) -> tuple[Ints, Ints]:
        """The same, when only the last core's share differs."""
        core = self.cores(used, None, *(cdiv(unit, maximum(share, 1)) for unit in drops))
        return core * share, where(core == used - 1, last_share, share)

    def sync_all(self) -> None:
        """End a phase: every core waits for all the others, and gives up its buffers."""
        if self._scope is not self._phase.root:
            raise KernelError("a loop was left before its end; the body of k.loop takes no break, return or sync_all")
        turned = {item.queue.number for scope in self._phase.scopes for item in scope.items if isinstance(item, Turn)}
        for queue in self._queues:
            if queue.depth > 1 and queue.number not in turned:
                raise KernelError(f"{queue.name} has {queue.depth} buffers, but k.turn never takes the next")
        self._scope, self._queues, self._used_bytes = None, [], {}

    def loop(
        self, count: Ints, first: Ints = 0, grid: Sequence[Ints] = (), divisions: Ints = 0, work: Work | None = None
    ) -> Iterator[Step]:
        """Run the body `count` times on each core, with an index that counts up from `first`.

        `grid` has the radices of the index, if it numbers tiles. `divisions` are the 64-bit divisions that the
        scalar unit spends on locating a step, and `work` is what else it does for one.
        """
        outer = self._phase and self._scope
        step = self._start_loop(count, first, grid)
        body = self._scope
        self.compute(SCALAR, {"loop_step": 1, "division": divisions, **(work or {})})
        yield step
        if self._scope is body:  # else an inner loop was left early, which `sync_all` reports
            self._scope = outer

    def pieces(self, total: Ints, size: Ints, first: Ints = 0, work: Work | None = None) -> Iterator[Piece]:
        """Loop over `total` units from `first` on, in pieces of `size` and a remainder."""
        count = cdiv(total, size)
        for step in self.loop(count, work=work):
            yield Piece(first + step.index * size, where(step.last, total - (count - 1) * size, size), step)

    def reserve(self, nbytes: Ints, memory: str = "UB") -> None:
        """Account for bytes that the kernel touches without moving modelled data through them."""
        if memory not in (memories := architecture(self.platform.arch).memories):
            raise KernelError(f"{self.platform.name} has no memory {memory!r}; it has {', '.join(memories)}")
        self.require(nbytes >= 0, "a buffer has a negative size")
        self._used_bytes[memory] = self._used_bytes.get(memory, 0) + up(nbytes, BLOCK_BYTES)

    def queue(
        self,
        name: str,
        nbytes: Ints,
        depth: int = 1,
        turn: Ints = True,
        *,
        dtype: str | None = None,
        memory: str = "UB",
    ) -> Queue:
        """`depth` buffers, of the first output's dtype by default. Within a loop, it turns where `turn` holds."""
        self.reserve(up(nbytes, BLOCK_BYTES) * depth, memory)
        queue = self._add_queue(name, nbytes, dtype or self.outputs[0].dtype, depth, memory)
        if self._scope is not None and self._scope.parent:
            self.turn(queue, when=turn)
        return queue

    def scratch(self, name: str, nbytes: Ints, dtype: str) -> Queue:
        """A buffer that takes no memory of its own: it stands for registers, or for bytes that `reserve` counted."""
        return self._add_queue(name, nbytes, dtype, 1, "UB")

    def _add_queue(self, name: str, nbytes: Ints, dtype: str, depth: int, memory: str) -> Queue:
        if dtype not in ELEMENT_BYTES or len(self._queues) == _MOST_QUEUES:
            raise KernelError(f"a kernel takes up to {_MOST_QUEUES} queues, of the dtypes {', '.join(ELEMENT_BYTES)}")
        queue = Queue(f"the {name} buffer", dtype, len(self._queues), up(nbytes, BLOCK_BYTES), depth, memory)
        self._queues.append(queue)
        return queue

    def turn(self, *queues: Queue, when: Ints = True) -> None:
        """Take the next buffer of each queue."""
        for queue in queues:
            if self._phase and queue.depth > 1:
                self._emit(Turn(queue, when))

    def tally(self, name: str, elements: int) -> Tally:
        """Something of which `Count` effects must mark every element exactly once."""
        self.tallies.append(Tally(name, "uint8", elements))
        return self.tallies[-1]

    def copy(self, dst: View, src: View, shape: Sequence[Ints], engine: str | None = None, **how: Any) -> None:
        """A transfer between two memories. For `burst`, the last axis is the burst and the others count its rows.

        `how` takes `span`, `add`, `work`, and the options of `Instruction`.
        """
        route, span, add = self._route(dst, src), how.pop("span", None), how.pop("add", None)
        effect = Copy(dst, src, shape, span) if add is None else Accumulate(dst, (src,), shape, add == 0)
        if route.work:
            work = {route.work: product(shape) * src.space.element_bytes / 1024}
            return self._instruct(route.pipe, (effect,), None, work, how)
        if engine is not None and engine not in route.engines:
            raise KernelError(f"from {route.source} to {route.target} the engines are {', '.join(route.engines)}")
        self._instruct(route.pipe, (effect,), engine or route.engines[0], how.pop("work", {}), how)

    def _route(self, dst: View, src: View) -> Route:
        routes = self._phase.core.routes
        source, target = (
            space.memory if isinstance(space, Queue) else GM if isinstance(space, Operand) else space.name
            for space in (src.space, dst.space)
        )
        for route in routes:
            if route.source == source and route.target == target:
                return route
        known = ", ".join(f"{route.source} to {route.target}" for route in routes)
        raise KernelError(f"no transfer leads from {source} to {target} on this core; the routes are {known}")

    def compute(self, pipe: str, work: Work, *effects: Effect, **how: Any) -> None:
        """A stretch of instructions on one pipe, which holds the buffers of its effects from start to end."""
        for effect in effects:
            if isinstance(effect.dst.space, Operand):
                raise KernelError(f"only k.copy writes to {effect.dst.space.name}; compute into a buffer")
        self._instruct(pipe, effects, None, work, how)

    def vector(self, work: Work, *effects: Effect, **how: Any) -> None:
        self.compute("vector", work, *effects, **how)

    def scalar(self, work: Work, *effects: Effect, **how: Any) -> None:
        """The scalar unit issues every instruction, so nothing that follows starts before this has ended."""
        self.compute(SCALAR, work, *effects, **how)

    def _instruct(
        self, pipe: str, effects: tuple[Effect, ...], engine: str | None, work: Work, how: dict[str, Any]
    ) -> None:
        pipes = self._phase.core.pipes
        if how.pop("barrier", False):
            how["after"] = tuple(pipes)
        for name in how:
            if name not in _OPTIONS:
                raise KernelError(f"an instruction has no option {name!r}; it has barrier, {', '.join(_OPTIONS)}")
        for name in (pipe, *how.get("after", ())):
            if name not in pipes:
                raise KernelError(f"this core has no pipe {name!r}; it has {', '.join(pipes)}")
        for name in work:
            if name not in self._work_names:
                constant = architecture(self.platform.arch).constants.get(name)
                group = constant and constant.group
                fault = f"needs {group!r} in the operator's timing_groups" if group else "is unknown"
                raise KernelError(f"the work {name!r} {fault}; known: {', '.join(self._work_names)}")
        for effect in effects:
            self._validate(effect)
        self._emit(Instruction(pipe, effects, engine, work, **how))

    def _validate(self, effect: Effect) -> None:
        target, sources = effect.dst.space, [view.space for view in effect.sources]
        for space, _, strides in (effect.dst, *effect.sources):
            if strides is not None and len(strides) != len(effect.shape):
                raise KernelError(f"a view of {space.name} has {len(strides)} strides for {len(effect.shape)} axes")
            if isinstance(space, Queue) and not (
                space.number < len(self._queues)
                and self._queues[space.number].nbytes is space.nbytes
                and space.memory in self._phase.core.memories
            ):
                raise KernelError(f"{space.name} is not in a memory of the cores of this phase")
        if isinstance(effect, Count) != isinstance(target, Tally) or target is ZEROS or target is INDEX:
            raise KernelError(f"{type(effect).__name__} cannot write to {target.name}")
        if isinstance(target, Operand) and target.role == "input":
            raise KernelError(f"{target.name} is an input, and cannot be written")
        if INDEX in sources and not isinstance(effect, Apply):
            raise KernelError("only Apply reads INDEX")
        if isinstance(effect, Accumulate):
            if target.dtype != "float32" or len(sources) not in (1, 2) or any(s.dtype not in FLOATS for s in sources):
                raise KernelError("Accumulate takes one or two float sources, and a float32 target")
        elif isinstance(effect, Copy) and sources[0] is not ZEROS and sources[0].element_bytes != target.element_bytes:  # noqa: SIM102
            if effect.span or not (sources[0].dtype in FLOATS and target.dtype in FLOATS):
                raise KernelError(f"a copy cannot turn {sources[0].dtype} into {target.dtype}; use calculate")
