"""The case of an operator that is given as source. Its keys and structs are known only once its host has run."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ..case import Case
from ..errors import ProblemError
from ..operator import Operator, Template, Tiling
from ..platform import Platform
from ..problem import Problem
from ..space import CORES, Knobs
from ..struct import Struct
from .operator import HOST, SourceForm, SourceOperator


@dataclass(frozen=True)
class SourceCase(Case):
    operator: SourceOperator
    form: SourceForm

    @classmethod
    def of(cls, problem: Problem, operator: Operator[Any], platform: Platform) -> "SourceCase":
        assert isinstance(operator, SourceOperator)
        form = operator.form_on(problem, platform)
        assumed = [note for note in form.invocation.assumptions if note not in problem.notes]
        return cls(replace(problem, notes=(*problem.notes, *assumed)), operator, platform, form)

    @cached_property
    def default_knobs(self) -> Mapping[str, int]:
        return self.operator.default_knobs(self.form)

    def tiling(self, template: str, knobs: Knobs) -> Tiling:
        launch = self.operator.derive(self.form, self.template(template).name, knobs)
        struct = self.operator.host.struct(self.platform, launch.key, len(launch.data), launch.struct)
        return Tiling(launch.key, launch.block_dim, launch.data, template, knobs, struct)

    def rule_for(self, cores: int) -> Tiling:
        if self.rule.template != HOST:
            raise ProblemError(f"{self.operator.name} has no host function that a core limit could steer")
        return self.tiling(HOST, {**self.rule.knobs, CORES: cores})

    def template_of(self, key: int) -> Template[SourceForm]:
        return self.operator.templates[0]

    def struct_of(self, template: str, key: int, size: int | None) -> Struct:
        if size is None or (key, size) == (self.rule.key, len(self.rule.data)):
            return self.rule.struct
        return self.operator.host.struct(self.platform, key, size)
