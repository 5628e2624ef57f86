"""Trace, run and check the launches of one kernel on one problem's inputs."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from ...tiling.source.values import HostTiling, Invocation
from ..lang.isa import Array
from .findings import Finding, Severity, distinct
from .launches import Launcher, Mode, Options
from .program import Kernel
from .tensors import Tensors
from .trace import Trace

# What a first run reads where nothing was written is zeros. These are NaN or -1, and a large positive number.
_GARBAGE = (0xFF, 0x7B)
_MOST_SUSPECTS = 24  # that are tried one by one, to name those that matter
_HASHED_BYTES = 2**22  # `same_bits` spends about this much on seeds beyond the first


class Checked(NamedTuple):
    findings: list[Finding]  # errors first
    outputs: list[Array]  # and after them any inputs that the kernel changes; none if an error ended the launch
    trace: Trace

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.is_error]


class Steering(NamedTuple):
    steered: bool  # the values of the tensors decide what the kernel does, or which addresses it uses
    needs_data: bool  # and a trace sees that only if it computes them


class Runner:
    """`inputs` has an array for each input tensor that is present, with bfloat16 as its bits."""

    def __init__(self, kernel: Kernel, invocation: Invocation, inputs: Sequence[Array]) -> None:
        self.kernel, self.invocation = kernel, invocation
        self._tensors = Tensors(invocation, kernel.definition, inputs)
        self._launcher = Launcher(self._tensors, invocation)
        self._hashed: dict[tuple[HostTiling, int], tuple[bytes | None, int]] = {}

    def close(self) -> None:
        """End the processes now, and not when this object is collected."""
        self._launcher.close()

    def trace(self, tiling: HostTiling, with_data: bool = False, most_calls: int | None = None) -> Trace:
        """Without data, it misses only the faults that depend on values.

        `most_calls` is for a search's candidate, which is given up then or at its first error.
        """
        mode = Mode.DATA if with_data else Mode.TRACE
        return self._launch(tiling, Options(mode, most_calls or self._most_calls, stops_at_error=bool(most_calls)))

    def check(self, tiling: HostTiling) -> Checked:
        """Run on the inputs. Further runs are made only if something suspect was read."""
        trace = self.trace(tiling, with_data=True)
        if changed := [each for each in trace.reported if each.kind == "writes an input"]:
            for finding in changed:
                self._tensors.keep_changes(finding.text.rpartition(" ")[2])
            trace = self.trace(tiling, with_data=True)
        outputs = [result.copy() for result in self._tensors.results()] if trace.is_complete else []
        suspects = [finding for finding in trace.reported if finding.severity == Severity.SUSPECT]
        confirmed = self._confirmed(tiling, trace, suspects) if suspects and not trace.errors else []
        return Checked(distinct([*trace.findings, *confirmed]), outputs, trace)

    def steering(self, tiling: HostTiling, real: Trace | None = None) -> Steering:
        """`real` is the tiling's trace with data, if that is at hand."""
        real = real or self.trace(tiling, with_data=True)
        if any(each.kind == "endless loop" for each in real.reported):  # each further run would be as long
            return Steering(real.scalar_reads > 0, needs_data=False)
        needs_data = not _alike(real, self.trace(tiling))
        blind = (Options(Mode.BLIND, 2 * real.calls + 1000, garbage=byte) for byte in (0, *_GARBAGE))
        steered = needs_data or (
            real.scalar_reads > 0 and not all(_alike(real, self._launch(tiling, each)) for each in blind)
        )
        return Steering(steered, needs_data)

    def same_bits(self, first: HostTiling, second: HostTiling) -> bool:
        """Whether two right launches compute each result by the same expression. model/runtime/hashing.h says how.

        It may say no where the bits would in fact agree. For a steered kernel, yes holds for inputs that steer alike.
        """
        if first == second:
            return True
        seed, seeds = 0, 1
        while seed < seeds:
            (ours, scalar_reads), (theirs, _) = self._hash(first, seed), self._hash(second, seed)
            if ours is None or ours != theirs:
                return False
            # A result of few bits can agree by chance. So can a sum on the scalar unit, which really rounds.
            seeds = min(32 if scalar_reads else 4, 1 + _HASHED_BYTES // max(1, self._tensors.size_bytes))
            seed += 1
        return True

    @cached_property
    def _most_calls(self) -> int:
        """Enough for a kernel that does all its work on the scalar unit."""
        elements = sum(each.elements for group in (*self.invocation.inputs, *self.invocation.outputs) for each in group)
        return 4_000_000 + 16 * elements

    def _launch(self, tiling: HostTiling, options: Options) -> Trace:
        trace = self._launcher.launch(self.kernel.program(tiling.key).path, tiling, options)
        if trace.reported and (last := trace.reported[-1]).kind == "endless loop":
            return replace(trace, reported=(*trace.reported[:-1], replace(last, texts=self.kernel.folder.kernel.texts)))
        return trace

    def _hash(self, tiling: HostTiling, seed: int) -> tuple[bytes | None, int]:
        if (tiling, seed) not in self._hashed:
            trace = self._launch(tiling, Options(Mode.HASH, self._most_calls, seed))
            self._hashed[tiling, seed] = self._results_digest() if trace.is_complete else None, trace.scalar_reads
        return self._hashed[tiling, seed]

    def _results_digest(self) -> bytes:
        digest = hashlib.sha1(usedforsecurity=False)
        for result in self._tensors.results():
            digest.update(result.reshape(-1).view("uint8").data)
        return digest.digest()

    def _confirmed(self, tiling: HostTiling, trace: Trace, suspects: list[Finding]) -> list[Finding]:
        """The suspects that reach a result: it changes with the garbage that they are given to read."""
        plain, expected = Options(Mode.DATA, 2 * trace.calls + 10_000), self._results_digest()

        def changes(options: Options) -> bool:
            return not self._launch(tiling, options).is_complete or self._results_digest() != expected

        # Only the second of two racing blocks finds the other's bytes, so each order is tried.
        is_between_cores = any(each.kind.startswith("cores") for each in suspects)
        for options in (plain, plain._replace(is_reversed=True)) if is_between_cores else (plain,):
            if options.is_reversed:
                self._launch(tiling, options)
                expected = self._results_digest()  # which an atomic sum changes
            garbage = next((byte for byte in _GARBAGE if changes(options._replace(garbage=byte))), None)
            if garbage is not None:
                sites = list(dict.fromkeys(each.site for each in suspects))[:_MOST_SUSPECTS]
                if len(sites) > 1:
                    sites = [site for site in sites if changes(options._replace(garbage=garbage, only_from=site))]
                guilty = [each for each in suspects if each.site in sites] or suspects
                note = ", and a result depends on that"
                return [replace(each, severity=Severity.ERROR, text=each.text + note) for each in guilty]
        return []


def _alike(first: Trace, second: Trace) -> bool:
    return (first.is_complete, first.course) == (second.is_complete, second.course)
