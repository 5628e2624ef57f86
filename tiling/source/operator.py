"""An operator that is given as its own Ascend C source. Its author's host function derives every tiling."""

import json
import random
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NoReturn

from ..chips import find_platform
from ..deployment import ABSENT, Deployment, packed
from ..digest import digest
from ..dtypes import ELEMENT_BYTES
from ..errors import ProblemError
from ..host import Argument
from ..operator import Form, Operator, Template, Tensor, Tiling
from ..platform import Platform
from ..problem import Problem
from ..space import CORES, Knob, Knobs, Layout
from ..struct import Struct
from . import formulas
from .folder import Folder, read_folder
from .host import Host
from .hostless import Hostless, has_host
from .knobs import UB_BYTES, chip_knobs, host_knobs
from .settings import FILE, Settings, read_settings
from .values import HostTiling, Invocation, Operand, Setting

# The templates: tilings as the host gives them, and with the formulas of tiletune.toml set over them.
HOST, FORMULAS = "host", "formulas"
KIND = "source "  # begins the kind of every form, so that a port of the same name has other keys
_REVISION = 1  # of how source is run and checked
_LAUNCH_FIELDS = ("block_dim", "tiling_key", "workspace_bytes")
_NO_STRUCT = Struct("")


@dataclass(frozen=True)
class SourceForm(Form):
    invocation: Invocation

    @property
    def always_replayed(self) -> bool:
        return True


def present(operands: Iterable[tuple[Operand, ...]]) -> list[Operand]:
    return [operand for group in operands for operand in group]


class _Deployment(Deployment):
    def __init__(self, operator: "SourceOperator") -> None:
        self._operator = operator

    def workspace_bytes(self, form: SourceForm, tiling: Tiling | None = None) -> int:
        assert tiling
        return self._operator.launch_of(form, tiling).workspace_bytes

    def output_names(self, form: SourceForm) -> list[str]:
        return [group[0].name if group else "" for group in form.invocation.outputs]


class SourceOperator(Operator[SourceForm]):
    """Nothing is compiled until a problem is resolved."""

    archs = ("c220",)
    attrs = None  # the definition knows them, and the dtypes and inputs too
    list_attrs = ("input_dtypes", "output_dtypes")
    author = "source"
    timing_groups = ("reductions", "queues", "source")

    def __init__(self, folder: Folder, settings: Settings, settings_digest: str, patched: bool) -> None:
        self.folder, self.settings, self.name, self.patched = folder, settings, folder.type, patched
        self.deployment = _Deployment(self)
        revision = f"{_REVISION}-{digest([folder.digest, settings_digest])}"
        names = [HOST] if has_host(folder, settings) else []
        if settings.tiling:
            names.append(FORMULAS)
        self.templates = tuple(
            Template(name, (), _NO_STRUCT, _no_batches, getattr(self, f"_{name}_layouts"), revision) for name in names
        )
        self._derived = lru_cache(maxsize=4096)(self._derive)

    def __reduce__(self) -> tuple[Any, ...]:
        return _same_source, (self.folder.path, self.name, self.patched, self.revision)

    @cached_property
    def host(self) -> Host | Hostless:
        if self.folder.refusal:
            raise ProblemError(f"{self.name} cannot be run from its source: {self.folder.refusal}")
        if has_host(self.folder, self.settings):
            return Host(self.folder)
        return Hostless(self.folder, self.settings)

    def canonical(self, problem: Problem) -> SourceForm:
        return self.form_on(problem, find_platform(problem.platform))

    def form_on(self, problem: Problem, platform: Platform) -> SourceForm:
        """An attribute with the name of an input gives its values, for a host that reads them."""
        if platform.arch not in self.archs:
            raise ProblemError(f"operators run from source on the 910B and 910_93 only, not on {platform.name}")
        names, attrs = self.input_names(platform), dict(problem.attrs)
        if strange := sorted(self.settings.inputs.keys() - set(names)):
            raise ProblemError(f"{FILE} has inputs.{strange[0]}, but {self.name} has the inputs {', '.join(names)}")
        values = {name: given for name, given in self.settings.inputs.items() if isinstance(given, list)}
        values |= {name: attrs.pop(name) for name in names if name in attrs}
        dtypes = attrs.pop("input_dtypes", ())
        stated = attrs.pop("output_shapes", None), attrs.pop("output_dtypes", None) or ()
        if not isinstance(dtypes, list | tuple | Mapping) or not all(
            isinstance(x, list | tuple | None) for x in stated
        ):
            raise ProblemError("input_dtypes, output_dtypes and output_shapes must be lists, with an entry for each")
        call = self.host.bind(platform, problem.declared_shapes, problem.dtype, attrs, dtypes, values, *stated)
        inputs, outputs = present(call.inputs), present(call.outputs)
        for each in (*inputs, *outputs):
            if each.dtype not in ELEMENT_BYTES:
                raise ProblemError(f"{each.name} is {each.dtype}, which tiletune cannot run")
        tensors = [Tensor(each.name, each.elements, each.dtype) for each in inputs]
        results = outputs or inputs[:1]  # an optimizer's step declares none, and changes its inputs
        tensors += [Tensor(each.name, each.elements, each.dtype, "output") for each in results]
        tensors += [] if outputs else [Tensor("no output", 0, inputs[0].dtype, "output")]  # it works in place
        layout = [[[each.dtype, len(each.shape)] for each in group] for group in (*call.inputs, *call.outputs)]
        kind = KIND + digest([layout, json.dumps(call.attrs), [each.values for each in inputs]])
        sizes = tuple(size for each in (*inputs, *outputs) for size in each.shape)
        return SourceForm.of(kind, sizes, tensors, call)

    def rule(self, form: SourceForm, platform: Platform) -> tuple[str, Knobs]:
        if has_host(self.folder, self.settings):
            return HOST, chip_knobs(platform)
        return FORMULAS, self.formula_knobs(platform)

    def default_knobs(self, form: SourceForm) -> Knobs:
        """This compiles a second copy of the host, in which its constants are variables."""
        platform = form.invocation.platform
        return self.formula_knobs(platform) | chip_knobs(platform) | dict(self.host.constants_read(form.invocation))

    def formula_knobs(self, platform: Platform) -> Knobs:
        """Those that the formulas use, each at its stated baseline or else its first value."""
        used = {name for formula in self.settings.tiling.values() for name in formulas.names_in(str(formula))}
        own = {name: self.settings.values(name)[0] for name in self.settings.knobs if name in used}
        return {CORES: platform.vector_cores} | own | self.settings.baseline

    def derive(self, form: SourceForm, template: str, knobs: Mapping[str, int]) -> HostTiling:
        """Raises `ProblemError` where the host refuses."""
        return self._derived(form, template, tuple(sorted(knobs.items())))

    def launch_of(self, form: SourceForm, tiling: Tiling) -> HostTiling:
        """The tiling with its workspace, which is never less than the baseline's.

        Nothing says what bytes without knobs need, so they get room to spare.
        """
        baseline = self.derive(form, *self.rule(form, form.invocation.platform))
        for known in (baseline, self.derive(form, tiling.template, tiling.knobs) if tiling.knobs else baseline):
            if (known.key, known.block_dim, known.data) == (tiling.key, tiling.block_dim, tiling.data):
                return replace(known, workspace_bytes=max(known.workspace_bytes, baseline.workspace_bytes))
        spacious = 4 * baseline.workspace_bytes
        return replace(baseline, key=tiling.key, block_dim=tiling.block_dim, data=tiling.data, workspace_bytes=spacious)

    def kernel_inputs(self, problem: Problem, form: SourceForm) -> list[Argument]:
        if not isinstance(self.host, Hostless):
            definition = self.host.definition(form.invocation.platform)
            if lists := [each.name for each in (*definition.inputs, *definition.outputs) if each.kind == "list"]:
                raise ProblemError(f"msprof cannot launch {self.name}, because {lists[0]} is a list of tensors")
        return [_argument(group[0]) if group else ABSENT for group in form.invocation.inputs]

    def unconfirmed(self, form: SourceForm, tiling: Tiling, rule: Tiling) -> Iterator[str]:
        if tiling.key != rule.key:
            yield f"key {tiling.key} in place of {rule.key} needs a dynamic-shape binary that holds every key"

    def example(self, rng: random.Random, elements: int) -> NoReturn:
        raise ProblemError(f"{self.name} is given as source, which does not say what shapes it takes")

    def input_names(self, platform: Platform) -> list[str]:
        if isinstance(self.host, Hostless):
            return self.host.input_names
        return [each.name for each in self.host.definition(platform).inputs]

    def _host_layouts(self, form: SourceForm, platform: Platform) -> Iterator[Layout]:
        constants = self.host.constants_read(form.invocation)
        known = {*constants, *self.formula_knobs(platform), UB_BYTES}
        for name in self.settings.knobs.keys() - known:
            self.host.tiling(form.invocation, Setting(constants={name: 1}))  # it raises unless this is a knob elsewhere
        yield Layout(HOST, host_knobs(platform, constants, self.settings))

    def _formulas_layouts(self, form: SourceForm, platform: Platform) -> Iterator[Layout]:
        def values(name: str) -> list[int]:
            return self.settings.values(name) if name in self.settings.knobs else [*range(1, platform.vector_cores + 1)]

        self.derive(form, FORMULAS, self.formula_knobs(platform))  # a search would take a wrong formula for a refusal
        yield Layout(FORMULAS, tuple(Knob(name, values(name)) for name in self.formula_knobs(platform)))

    def _derive(self, form: SourceForm, template: str, pairs: tuple[tuple[str, int], ...]) -> HostTiling:
        call, knobs = form.invocation, dict(pairs)
        cores, ub_bytes = knobs.get(CORES), knobs.get(UB_BYTES)
        if template == FORMULAS:
            knobs = self.formula_knobs(call.platform) | knobs
            return self._with_formulas(call, self.host.tiling(call, Setting(cores, ub_bytes)), knobs)
        others = {name: value for name, value in knobs.items() if name not in (CORES, UB_BYTES)}
        usual = self.host.constants_read(call) if others else {}
        changed = {name: value for name, value in others.items() if usual.get(name) != value}
        return self.host.tiling(call, Setting(cores, ub_bytes, changed))

    def _with_formulas(self, call: Invocation, given: HostTiling, knobs: Knobs) -> HostTiling:
        """Each formula sees the operands' shapes, the attributes, the knobs, and the fields as they stand."""
        struct = self.host.struct(call.platform, given.key, len(given.data), given.struct)
        fields = struct.unpack(given.data)
        launch = dict(zip(_LAUNCH_FIELDS, (given.block_dim, given.key, given.workspace_bytes)))
        names: dict[str, Any] = {each.name: each.shape for each in (*present(call.inputs), *present(call.outputs))}
        names |= {UB_BYTES: call.platform.usable_ub_bytes, **call.attrs, **fields, **launch, **knobs}
        for name, formula in self.settings.tiling.items():
            names[name] = formulas.evaluate(str(formula), names)
        read = {name for formula in self.settings.tiling.values() for name in formulas.names_in(str(formula))}
        if unused := sorted(self.settings.tiling.keys() - {*fields, *launch, *read}):
            raise ProblemError(f"{FILE} sets tiling.{unused[0]}, but the fields are {', '.join([*launch, *fields])}")
        block_dim, key, workspace_bytes = (names[name] for name in _LAUNCH_FIELDS)
        if not all(isinstance(each, int) and 0 <= each < 2**63 for each in (block_dim, key, workspace_bytes)):
            raise ProblemError(f"the formulas must give {', '.join(_LAUNCH_FIELDS)} whole numbers of at least 0")
        data = struct.parse({name: names[name] if name in self.settings.tiling else fields[name] for name in fields})
        return replace(given, key=key, block_dim=block_dim, data=data, workspace_bytes=workspace_bytes)


def _argument(operand: Operand) -> Argument:
    data = b"".join(packed(value, operand.dtype) for value in operand.values or ())
    return Argument(operand.dtype, operand.shape, data or None)


def _no_batches(form: SourceForm, platform: Platform, knobs: Knobs) -> NoReturn:
    raise ProblemError("a compiled host derives one tiling at a time")


def load_source(path: str | Path, op_type: str | None = None, patched: bool = False) -> SourceOperator:
    """The same object until a file changes. tiletune's own patch in the host is ignored unless `patched`."""
    folder = read_folder(path, op_type, patched)
    settings, settings_digest = read_settings(folder.path)
    key = folder.path, folder.type, patched
    known = _loaded.get(key)
    if known is None or known[0] is not folder or known[1] != settings_digest:
        known = _loaded[key] = folder, settings_digest, SourceOperator(folder, settings, settings_digest, patched)
    return known[2]


_loaded: dict[tuple[Path, str, bool], tuple[Folder, str, SourceOperator]] = {}


def _same_source(path: Path, op_type: str, patched: bool, revision: str) -> SourceOperator:
    """What a worker gets in place of a pickled operator."""
    operator = load_source(path, op_type, patched)
    if operator.revision != revision:
        raise ProblemError(f"the source in {path} is not what it was when the job began")
    return operator
