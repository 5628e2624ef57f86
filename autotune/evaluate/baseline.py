"""What a source operator's own tiling does on sample data. Every other tiling of the problem is held to that."""

import runpy
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from ...kernels.lang.isa import Array
from ...kernels.source.findings import new_hazards
from ...kernels.source.program import Kernel
from ...kernels.source.runner import Checked, Runner
from ...tiling.errors import ProblemError
from ...tiling.source.operator import SourceForm, SourceOperator, present
from ...tiling.source.settings import FILE, reference_of
from ...tiling.source.values import HostTiling, Operand
from .output_guess import require_fitting_guess
from .samples import GROUP_KINDS, Domains, disagreement, draw, is_mostly_finite, likely_domains, readable

MOST_TENSOR_BYTES = 4 * 2**30
_REFERENCE_SLACK = 4  # NumPy rounds at other points than any kernel


def kernel_of(operator: SourceOperator, form: SourceForm) -> Kernel:
    if form.moved_bytes > MOST_TENSOR_BYTES:
        size = f"{form.moved_bytes / 2**30:,.1f} GiB"
        raise ProblemError(f"the tensors take {size}; source is run on up to {MOST_TENSOR_BYTES >> 30} GiB")
    call = form.invocation
    operands = present((*call.inputs, *call.outputs))
    formats = {each.name.partition("[")[0]: each.format for each in operands}
    entry_name = operator.settings.entry_for(operands[0].dtype)
    return Kernel(operator.folder, operator.host.definition(call.platform), call.dtypes, formats, entry_name)


class InputSet:
    """One set of inputs, and the baseline's run on it."""

    def __init__(self, baseline: "Baseline", domains: Domains, seed: int) -> None:
        self._baseline, self.domains, self._seed = baseline, domains, seed
        self.runner = Runner(baseline.kernel, baseline.form.invocation, self.inputs())
        self.checked = self.runner.check(baseline.launch)

    def disagreement(self, checked: Checked) -> str | None:
        """With the user's reference if there is one, and else with the baseline."""
        baseline = self._baseline
        slack, source = (_REFERENCE_SLACK, "the reference") if baseline.reference else (1, "the baseline")
        if not baseline.reference and len(checked.outputs) != len(self._wanted):
            return "it changes other inputs than the baseline does"
        for operand, got, wanted in zip(results(baseline.outputs, checked), checked.outputs, self._wanted):
            tolerance = baseline.operator.settings.tolerance
            if found := disagreement(operand, readable(got, operand.dtype), wanted, tolerance, slack):
                return f"wrong output, against {source}: {found}"
        return None

    def runner_of(self, other: SourceOperator) -> Runner:
        """Runs a variant of the operator on these inputs."""
        form = self._baseline.form
        return Runner(kernel_of(other, form), form.invocation, self.inputs())

    def inputs(self) -> list[Array]:
        return draw(self._baseline.inputs, self.domains, self._seed)

    @cached_property
    def _wanted(self) -> list[Array]:
        baseline = self._baseline
        if baseline.reference is None:
            return readable_results(baseline.outputs, self.checked)
        name = baseline.operator.settings.reference
        shaped = [readable(data, each.dtype).reshape(each.shape) for each, data in zip(baseline.inputs, self.inputs())]
        try:
            given = baseline.reference(shaped, dict(baseline.form.invocation.attrs))
            outputs = [np.asarray(each) for each in (given if isinstance(given, list | tuple) else [given])]
        except Exception as error:
            raise ProblemError(f"the reference {name} failed: {type(error).__name__}: {error}") from None
        sizes, wanted = [each.size for each in outputs], [each.elements for each in baseline.outputs]
        if sizes != wanted:
            raise ProblemError(f"the reference {name} gives outputs of {sizes} elements, and the operator {wanted}")
        return outputs


class Baseline:
    def __init__(self, operator: SourceOperator, form: SourceForm) -> None:
        self.operator, self.form, self.kernel = operator, form, kernel_of(operator, form)
        self.inputs, self.outputs = present(form.invocation.inputs), present(form.invocation.outputs)
        self.launch: HostTiling = operator.derive(form, *operator.rule(form, form.invocation.platform))
        self.sample = self._usable_sample()
        self.steering = self.sample.runner.steering(self.launch, self.sample.checked.trace)

    @cached_property
    def reference(self) -> Callable[..., Any] | None:
        if not self.operator.settings.reference:
            return None
        file, name = reference_of(self.operator.folder.path, self.operator.settings)
        try:
            function: Callable[..., Any] = runpy.run_path(str(file))[name]
        except Exception as error:
            raise ProblemError(f"cannot load {name} from {file}: {type(error).__name__}: {error}") from None
        return function

    @cached_property
    def violation(self) -> str | None:
        checked = self.sample.checked
        require_fitting_guess(self.sample.runner, self.launch, checked, self.sample.inputs)
        found = joined(checked.errors) or (self.sample.disagreement(checked) if self.reference else None)
        return f"{found} ({self.assumption})" if found and self.assumption else found

    @cached_property
    def second_sample(self) -> InputSet:
        return InputSet(self, self.sample.domains, seed=1)

    @cached_property
    def other_samples(self) -> list[InputSet]:
        """Those on which the baseline runs clean, and may take another course than on the first."""
        domains = self.sample.domains
        has_groups = any(each and each.kind in GROUP_KINDS for each in domains)
        if not self.steering.steered:
            return []
        samples = [self.second_sample, *([InputSet(self, domains, seed=2)] if has_groups else [])]
        return [each for each in samples if not each.checked.errors]

    @cached_property
    def assumption(self) -> str | None:
        """Which inputs were made up, if their values steer the kernel, or if it failed on integers or scalars."""
        steered, failed = self.steering.steered, bool(self.sample.checked.errors)
        pairs = [(each, domain) for each, domain in zip(self.inputs, self.sample.domains) if domain]
        suspects = [pair for pair in pairs if steered or (failed and ("int" in pair[0].dtype or pair[0].elements == 1))]
        assumed = ", ".join(f"{each.name} = {domain}" for each, domain in suspects)
        opening = "data steers this kernel; it" if steered else "it"
        return f"{opening} was run on {assumed}, which [inputs] in {FILE} sets" if suspects else None

    def _usable_sample(self) -> InputSet:
        """The first on which the baseline runs clean and gives numbers. Failing that, the one that fares best."""

        def badness(sample: InputSet) -> tuple[bool, int]:
            return not sample.checked.trace.is_complete, len(sample.checked.errors)

        for positive in (False, True):
            guesses = likely_domains(self.inputs, self.operator.settings, positive)
            samples = (InputSet(self, domains, seed=0) for domains in guesses)
            sample = next(samples)
            while sample.checked.errors and (other := next(samples, None)):
                is_same_fault = not new_hazards(sample.checked.errors, other.checked.errors)
                sample = min(sample, other, key=badness) if is_same_fault else min(other, sample, key=badness)
            pairs = zip(sample.checked.outputs, self.outputs)
            if sample.checked.errors or all(is_mostly_finite(got, each.dtype) for got, each in pairs):
                break
        return sample


def results(outputs: Sequence[Operand], checked: Checked) -> list[Operand]:
    """The outputs, and then each input that the kernel has written to."""
    changed = checked.outputs[len(outputs) :]
    return [*outputs, *(Operand("a changed input", each.shape, each.dtype.name) for each in changed)]


def readable_results(outputs: Sequence[Operand], checked: Checked) -> list[Array]:
    return [readable(got, each.dtype) for each, got in zip(results(outputs, checked), checked.outputs)]


def joined(findings: Sequence[object]) -> str | None:
    return "; ".join(map(str, findings)) or None


@lru_cache(maxsize=2)  # each holds a process and its tensors
def baseline_of(operator: SourceOperator, form: SourceForm) -> Baseline:
    return Baseline(operator, form)
