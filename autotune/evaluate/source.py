"""The evaluator of an operator that is given as source: its own kernel runs, on our model of the API."""

import math
from collections.abc import Iterable, Iterator
from functools import lru_cache

from ...db.record import Verified
from ...kernels.lang.isa import Fault
from ...kernels.sim.floor import floor_us
from ...kernels.sim.timing import Schedule
from ...kernels.source.findings import new_hazards
from ...kernels.source.trace import Trace
from ...tiling.errors import ProblemError
from ...tiling.operator import Tiling
from ...tiling.source.case import SourceCase
from ...tiling.source.operator import HOST, SourceForm, SourceOperator
from ...tiling.source.settings import FILE
from ...tiling.source.values import HostTiling
from . import Evaluator, KernelChange
from .baseline import Baseline, InputSet, baseline_of, joined

_OTHER_BITS = "it computes in another order than the baseline, so an output can differ by its rounding errors"
_UNREAD = "input unread"  # usual in a gather, so it counts only where the baseline reads all
_SPARE_WORKSPACE_BYTES = 16 * 2**20  # beyond twice the baseline's; a model may have no more memory to give
_KEPT_TRACES = 4


class SourceEvaluator(Evaluator):
    case: SourceCase

    def schedule(self, tiling: Tiling) -> Schedule:
        trace = self._runs.trace(self._launch(tiling))
        if trace.errors and (tiling != self.case.rule or not trace.is_complete):
            raise Fault(joined(trace.errors))
        return trace.schedule(self.case)

    def rival_schedule(self, tiling: Tiling) -> Schedule:
        self._runs.try_out(self._launch(tiling))
        return self.schedule(tiling)

    def violation(self, tiling: Tiling, verify: Verified = "addresses") -> str | None:
        launch = self._launch(tiling)
        if tiling == self.case.rule:
            return self._baseline_fault()
        usual = self._runs.baseline.launch.workspace_bytes
        if tiling.knobs and tiling.template == HOST and launch.workspace_bytes > 2 * usual + _SPARE_WORKSPACE_BYTES:
            return f"it needs a workspace of {launch.workspace_bytes:,} B where the baseline needs {usual:,} B"
        return self._runs.traced_violation(launch) or (self._runs.data_violation(launch) if verify == "data" else None)

    def bit_change(self, tiling: Tiling) -> str | None:
        """A wrong baseline has no bits to keep."""
        if tiling == self.case.rule or self._runs.baseline.violation or self.violation(tiling, "data"):
            return None
        return None if self._runs.same_bits(self._launch(tiling)) else _OTHER_BITS

    def cautions(self, tiling: Tiling) -> list[str]:
        return [*super().cautions(tiling), *filter(None, [self._runs.baseline.assumption])]

    def checked(self, tiling: Tiling, verify: Verified) -> str:
        baseline = self._runs.baseline
        said = ["no fault was found in a run on data"]
        if baseline.reference or tiling != self.case.rule:
            said[0] += f", and the output agrees with {'the reference' if baseline.reference else 'the baseline'}'s"
        warnings = [each for each in self._runs.trace(self._launch(tiling)).findings if each.kind != _UNREAD]
        return "; ".join([*said, *(f"warning: {each}" for each in warnings), *filter(None, [baseline.assumption])])

    def loses_on_other_data(self, tiling: Tiling) -> bool:
        baseline = self._runs.baseline

        def time_us(trace: Trace) -> float:
            return math.inf if trace.errors else trace.schedule(self.case).run(self.case.platform).time_us

        def loses_on(sample: InputSet) -> bool:
            trace = sample.runner.trace(self._launch(tiling), baseline.steering.needs_data)
            return time_us(trace) > time_us(sample.checked.trace)

        return any(map(loses_on, baseline.other_samples))

    def require_tunable(self) -> None:
        baseline = self._runs.baseline
        if baseline.violation and not baseline.reference:
            advice = f"Mend it, or name a NumPy reference in {FILE} to search for a tiling that is right"
            if baseline.assumption or self.case.problem.notes:
                advice = f"Correct what was assumed, with --attr or in {FILE}, or else mend the operator"
            raise ProblemError(f"{self.case.baseline_name} is wrong: {self._baseline_fault()}. {advice}")

    def bound_us(self) -> float:
        """A kernel need not read all of an input, as a gather does not. So only what the baseline loads counts."""
        inputs = sum(tensor.size_bytes for tensor in self.case.form.tensors if tensor.role == "input")
        reads_all = not self._runs.baseline.steering.steered and not self._runs.leaves_input_unread
        return floor_us(self.case, inputs if reads_all else 0, {})

    def warm_up(self) -> None:
        self.time_us(self.case.rule)
        self.case.default_knobs  # noqa: B018 (it compiles the host's constants)

    def kernel_changes(self, winner: Tiling, nearby: Iterable[Tiling]) -> Iterator[KernelChange]:
        from .compiled_constants import constant_changes

        return constant_changes(self.case, winner, nearby)

    def _baseline_fault(self) -> str | None:
        """With all that was assumed about the problem, since the fault may lie there and not in the operator."""
        found, notes = self._runs.baseline.violation, self.case.problem.notes
        return f"{found} (an assumption may be the cause: {'; '.join(notes)})" if found and notes else found

    @property
    def _runs(self) -> "_Runs":
        return _runs_of(self.case.operator, self.case.form)

    def _launch(self, tiling: Tiling) -> HostTiling:
        return self.case.operator.launch_of(self.case.form, tiling)


class _Runs:
    """The runs of one problem's tilings, none of which is made twice. They hold in every context."""

    def __init__(self, baseline: Baseline) -> None:
        self.baseline, self._runner = baseline, baseline.sample.runner
        self._needs_data = baseline.steering.needs_data
        self._usual = self._runner.trace(baseline.launch, self._needs_data)
        self._traces: dict[HostTiling, Trace] = {}  # the latest, of whole runs
        self.traced_violation = lru_cache(maxsize=None)(self._traced_violation)
        self.data_violation = lru_cache(maxsize=None)(self._data_violation)
        self.same_bits = lru_cache(maxsize=None)(lambda launch: self._runner.same_bits(baseline.launch, launch))

    @property
    def leaves_input_unread(self) -> bool:
        return any(each.kind == _UNREAD for each in self._usual.findings)

    def trace(self, launch: HostTiling) -> Trace:
        if launch == self.baseline.launch:
            return self._usual
        return self._traces.get(launch) or self._kept(launch, self._runner.trace(launch, self._needs_data))

    def try_out(self, launch: HostTiling) -> None:
        """Raises `Fault` at the first error, or once the launch has made too many calls to beat the baseline.

        A baseline of few calls may be one huge tile on one core, so only a long one sets a tight limit.
        """
        if self._usual.errors or launch == self.baseline.launch or launch in self._traces:
            return
        usual = self._usual.calls
        most = min(50 * usual + 10_000, 3 * usual + 100_000)
        trace = self._runner.trace(launch, self._needs_data, most)
        if trace.calls >= most:
            raise Fault(f"it makes over {most:,} calls of the API, where the baseline makes {usual:,}")
        if trace.errors:
            raise Fault(joined(trace.errors))
        self._kept(launch, trace)

    def _kept(self, launch: HostTiling, trace: Trace) -> Trace:
        self._traces = dict([*self._traces.items(), (launch, trace)][-_KEPT_TRACES:])
        return trace

    def _traced_violation(self, launch: HostTiling) -> str | None:
        trace = self.trace(launch)
        return joined(trace.errors or new_hazards(trace.findings, self._usual.findings))

    def _data_violation(self, launch: HostTiling) -> str | None:
        """One set of inputs is enough where the tiling is known to compute what the baseline does, on any."""
        baseline = self.baseline
        if baseline.violation and not baseline.reference:
            return f"nothing shows that it is right, since the baseline is wrong: {baseline.violation}"
        if found := _violation_on(baseline.sample, launch):
            return found
        if baseline.violation or baseline.steering.steered or not self.same_bits(launch):
            return _violation_on(baseline.second_sample, launch)
        return None


def _violation_on(sample: InputSet, launch: HostTiling) -> str | None:
    checked = sample.runner.check(launch)
    hazards = checked.errors or new_hazards(checked.findings, sample.checked.findings)
    return joined(hazards) or sample.disagreement(checked)


@lru_cache(maxsize=2)
def _runs_of(operator: SourceOperator, form: SourceForm) -> _Runs:
    return _Runs(baseline_of(operator, form))
