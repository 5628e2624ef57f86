"""An operator's own host function, compiled when it is first needed and called in a process of its own."""

import os
import re
import threading
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from types import MappingProxyType
from typing import Any

from ..errors import ProblemError
from ..platform import Platform, architecture
from ..struct import Struct
from . import wire
from .binding import Dtypes, Shapes, bind
from .child import Child, ChildFailed
from .constants import HostConstants
from .definition import Definition, read_definition
from .diagnostics import CompileError, user_places
from .folder import Folder
from .layouts import Layout, struct_of, without_padding
from .plain_structs import plain_layouts
from .program import Program, build_host
from .survey import squeezed
from .values import Constant, HostError, HostTiling, Invocation, Setting

_NOTHING: Mapping[Any, Any] = MappingProxyType({})
_AS_IT_IS = Setting()
# CPU time for one call. A changed constant often makes a loop endless, so those calls are given up sooner.
_SECONDS, _CHANGED_SECONDS = 5.0, 0.25
_WAITING_SECONDS = 40  # for each call; the program's own limit is lower
_MOST_REBUILDS = 4
_INVALID_KEY = 2**64 - 1


class _Server:
    """A running host program. It starts again after a failure, and in a fork of this process."""

    def __init__(self, program: Path) -> None:
        self._program, self._lock = program, threading.Lock()
        self._children: dict[int, Child] = {}

    def ask(self, call: bytes, settings: Sequence[bytes], seconds: float) -> list[wire.Reply]:
        with self._lock:
            child = self._children.get(os.getpid())
            if child is None or not child.is_alive:
                child = self._children[os.getpid()] = Child(self._program, memory_bytes=2 * 2**30)
            try:
                found = wire.replies(child.ask(wire.request(call, settings, seconds), _WAITING_SECONDS * len(settings)))
            except ChildFailed as error:
                raise HostError(f"the host's program failed: {error}") from None
        if len(found) != len(settings):
            raise HostError("the host wrote over memory that is not its own")
        return found


class Host:
    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.struct = lru_cache(maxsize=256)(self._struct)
        self._definitions: dict[str, Definition] = {}
        self._agreeing: dict[bytes, Mapping[str, int]] = {}

    def definition(self, platform: Platform) -> Definition:
        if platform.arch != "c220":
            raise ProblemError(f"operators run from source on the 910B and 910_93 only, not on {platform.name}")
        family = wire.family_of(platform).lower()
        if family not in self._definitions:
            self._definitions[family] = read_definition(*self._described(platform), family, self.folder.kernel.texts)
        return self._definitions[family]

    def bind(
        self,
        platform: Platform,
        shapes: Shapes,
        dtype: str,
        attrs: Mapping[str, Any] = _NOTHING,
        input_dtypes: Dtypes = _NOTHING,
        values: Mapping[str, Any] = _NOTHING,
        output_shapes: Shapes | None = None,
        output_dtypes: Sequence[str | None] = (),
    ) -> Invocation:
        """`values` are those of the inputs that the host reads. `output_shapes` take the place of its InferShape."""
        definition = self.definition(platform)
        if output_shapes is None and self._program.shapes_failure and not definition.infers_shapes:
            raise CompileError(self._program.shapes_failure)

        def infer(task: str, invocation: Invocation) -> list[Any]:
            reply = self._ask(wire.calling(task, definition, invocation), platform, "shape inference")
            return [value for (value,) in reply["shape" if task == "shapes" else "type"]]

        return bind(
            definition, infer, platform, shapes, dtype, attrs, input_dtypes, values, output_shapes, output_dtypes
        )

    def tiling(self, invocation: Invocation, setting: Setting = _AS_IT_IS) -> HostTiling:
        (result,) = self.tilings(invocation, [setting])
        if isinstance(result, HostError):
            raise result
        return result

    def tilings(self, invocation: Invocation, settings: Sequence[Setting]) -> list[HostTiling | HostError]:
        """A setting that changes no constant is answered by the author's unmodified code."""
        call, platform = self._tiling_call(invocation), invocation.platform
        for setting in settings:
            _check(setting, platform)
        plain = [wire.setting_of(platform, each) for each in settings if not each.constants]
        changed = [wire.setting_of(platform, each, self._numbered(each)) for each in settings if each.constants]
        if changed and not self.constants_read(invocation):
            raise ProblemError(f"no constant of the host of {self.folder.type} can be changed for this problem")
        plain_replies = iter(self._server.ask(call, plain, _SECONDS) if plain else ())
        changed_replies = iter(self._variables[1].ask(call, changed, _CHANGED_SECONDS) if changed else ())
        return [self._result(next(changed_replies if each.constants else plain_replies)) for each in settings]

    @property
    def constants(self) -> tuple[Constant, ...]:
        """Compiles the copy in which they are variables, since only the compiler knows all that cannot be."""
        return self._variables[0].listed

    def constants_read(self, invocation: Invocation) -> Mapping[str, int]:
        """The knobs that the baseline of this call reads, with their values.

        There are none unless the copy, with no constant changed, gives the baseline byte for byte.
        """
        call, setting = self._tiling_call(invocation), wire.setting_of(invocation.platform, _AS_IT_IS)
        if call + setting not in self._agreeing:
            copied = self._result(self._variables[1].ask(call, [setting], _SECONDS)[0])
            agrees = isinstance(copied, HostTiling) and copied == self.tiling(invocation)
            self._agreeing[call + setting] = copied.constants_read if isinstance(copied, HostTiling) and agrees else {}
        return self._agreeing[call + setting]

    def _struct(self, platform: Platform, key: int, size: int, name: str = "") -> Struct:
        """Names the `size` bytes of a tiling. `name` is `HostTiling.struct`, which a stored tiling can do without."""
        macros = self.definition(platform).structs
        if macro := name if name in macros.layouts else self.definition(platform).struct_name(key):
            return struct_of(macro, macros.layouts, size)
        kernel = "".join(self.folder.kernel.texts.values())
        named = re.findall(r"(?:REGISTER_TILING_DEFAULT|GET_TILING_DATA_WITH_STRUCT)\s*\(\s*(?:\w+::)*(\w+)", kernel)
        fitting = (each for each in (name, *named) if each in self._layouts and self._layouts[each].size == size)
        return struct_of(next(fitting, None), self._layouts, size)

    @cached_property
    def _program(self) -> Program:
        if self.folder.refusal:
            raise ProblemError(f"{self.folder.type} cannot be run from its source: {self.folder.refusal}")
        if not self.folder.host_units:
            raise ProblemError(f"{self.folder.path} has no host: there is no .cpp file in op_host")
        return build_host(self.folder)

    @cached_property
    def _server(self) -> _Server:
        return _Server(self._program.path)

    @cached_property
    def _variables(self) -> tuple[HostConstants, _Server]:
        constants, unmodified = HostConstants(self.folder), self._server
        for _ in range(_MOST_REBUILDS):
            try:
                edits = constants.edits()
                return constants, _Server(build_host(self.folder, edits).path) if edits else unmodified
            except CompileError as error:
                if not constants.fix_at(user_places(error.output)):
                    break
        constants.fix_all("the host does not compile with its constants as variables")
        return constants, unmodified

    @cached_property
    def _layouts(self) -> dict[str, Layout]:
        return plain_layouts(self.folder.host.texts.values(), HostConstants(self.folder).values)

    def _ask(self, call: bytes, platform: Platform, step: str) -> wire.Reply:
        (reply,) = self._server.ask(call, [wire.setting_of(platform, _AS_IT_IS)], _SECONDS)
        if failure := reply.failure(self.folder.type, step, self.folder.path):
            raise failure
        return reply

    def _described(self, platform: Platform) -> tuple[str, wire.Reply]:
        """Where a macro hides the type, its folder's name gave it, in a letter case that may differ."""
        op_type = self.folder.type
        reply = self._ask(wire.describing(op_type), platform, "definition")
        if not reply["functions"]:
            defined = [name for (name,) in reply["defined"]]
            same = [name for name in defined if squeezed(name) == squeezed(op_type)] or defined
            if len(same) != 1:
                raise ProblemError(f"the host in {self.folder.path} does not define {op_type} with an OpDef and OP_ADD")
            op_type, reply = same[0], self._ask(wire.describing(same[0]), platform, "definition")
        return op_type, reply

    def _tiling_call(self, invocation: Invocation) -> bytes:
        definition = self.definition(invocation.platform)
        if not definition.has_tiling:
            raise HostError(f"the host of {definition.type} registers no tiling function for the 910B")
        return wire.calling("tiling", definition, invocation)

    def _numbered(self, setting: Setting) -> list[tuple[int, int]]:
        for name, value in setting.constants.items():
            if name not in self._knobs:
                fixed = [each for each in self.constants if each.name == name]
                why = f"{name} ({fixed[0].place}) is no knob: {fixed[0].fixed}" if fixed else f"there is no {name}"
                raise ProblemError(f"among the constants of the host of {self.folder.type}, {why}")
            if not -(2**63) <= value < 2**63:
                raise ProblemError(f"the value of {name} does not fit in 64 bits")
        return [(self._knobs[name], value) for name, value in setting.constants.items()]

    @cached_property
    def _knobs(self) -> dict[str, int]:
        return {each.name: self._variables[0].numbers[each.name] for each in self.constants if each.fixed is None}

    def _result(self, reply: wire.Reply) -> HostTiling | HostError:
        op_type = self.folder.type
        if failure := reply.failure(op_type, "tiling function", self.folder.path):
            return failure
        ((key, block_dim, data, workspaces, struct, schedule_mode, needs_atomic),) = reply["tiling"]
        if key == _INVALID_KEY:
            return HostError(f"the tiling function of {op_type} gives no valid key{reply.said(self.folder.path)}")
        if len(workspaces) > 1 and any(workspaces[1:]):
            return HostError(f"{op_type} asks for {len(workspaces)} workspaces, and a kernel is run with one")
        struct = struct.rpartition("::")[2]
        is_plain = all(struct not in each.structs.layouts for each in self._definitions.values())
        values = {line[0]: line[1] for line in reply["constant"]}
        return HostTiling(
            key=key,
            block_dim=block_dim,
            data=without_padding(bytes.fromhex(data), struct, self._layouts if is_plain else {}),
            workspace_bytes=sum(workspaces),
            struct=struct,
            schedule_mode=schedule_mode,
            needs_atomic=bool(needs_atomic),
            constants_read={name: values[at] for name, at in self._knobs.items() if at in values} if values else {},
        )


def _check(setting: Setting, platform: Platform) -> None:
    if setting.cores is not None and not 1 <= setting.cores <= platform.vector_cores:
        raise ProblemError(f"cores must be from 1 to {platform.vector_cores} on {platform.name}, not {setting.cores}")
    least = architecture(platform.arch).ub_reserved_bytes + 1
    if setting.ub_bytes is not None and not least <= setting.ub_bytes <= platform.ub_bytes:
        raise ProblemError(f"ub_bytes must be from {least} to {platform.ub_bytes}, not {setting.ub_bytes}")
