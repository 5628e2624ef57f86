"""Settle which record, if any, serves a key of the bank. The host checks nothing, and a key stands for many sizes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ....tiling.case import Case
from ....tiling.errors import ProblemError
from ....tiling.space import Knobs
from ...options import Options
from ...workload.bank.installed import InstalledBank, with_line
from .. import selection
from ..outcome import Exported
from ..selection import Pick, Stored
from ..sharing import DeviceVerdict, Launch, objection, refutation
from .folder import BankFolder, Slot, Written


@dataclass(frozen=True)
class Settlement:
    folder: BankFolder
    store: str  # identifies the store that is exported
    wanted: Options
    installed: InstalledBank
    warn: Callable[[str], None]

    def settle(
        self, slot: Slot, named: Sequence[Pick], stored: Sequence[Stored], verdicts: Sequence[DeviceVerdict]
    ) -> list[Exported]:
        """An outcome for each of `named`. `stored` and `verdicts` are all that the store has for the key."""
        earlier = self.folder.written(slot)
        refuted = earlier and refutation(verdicts, _launch(earlier.line.knowledge), earlier.measured)
        # A list of an earlier release names no store.
        own = earlier is not None and (earlier.store == self.store or (earlier.store is None and bool(stored)))
        candidates = list(named)
        if earlier and own and earlier.size not in (_size(pick.case) for pick in named):
            former = [each for each in stored if isinstance(each.item, Case) and _size(each.item) == earlier.size]
            candidates += [pick for pick in selection.picks(former, self.wanted) if isinstance(pick, Pick)]
        foreign = None if own or refuted else earlier
        sizes = {each.item.form.sizes for each in stored if isinstance(each.item, Case)}

        reasons: dict[int, str | None] = {}
        for pick in sorted(candidates, key=_merit, reverse=True):
            why = None if pick.improves else f"{pick.case.baseline_name} stays"
            why = why or self._displaces(slot, pick, candidates) or self._objection(slot, pick, sizes, verdicts)
            reasons[id(pick)] = why or (_yields_to(pick, foreign) if foreign else None)
            if not reasons[id(pick)]:
                self.folder.put(slot, pick, _size(pick.case), self.store)
                return [self._outcome(slot, each, f"it shares one record with {_size(pick.case)}") for each in named]

        # An earlier line that is the baseline of these problems has not been outdone by that baseline's win.
        baseline = earlier and any(_is_baseline(earlier, pick.case) for pick in candidates)
        if earlier and (refuted or (own and not baseline)):
            self.folder.take_back(slot)
            cause = refuted or next(iter(reasons.values()), "the store no longer has it")
            self.warn(f"{slot.file.name}: the record that was exported for {earlier.size} is removed: {cause}")
        return [self._outcome(slot, pick, reasons[id(pick)]) for pick in named]

    def _outcome(self, slot: Slot, pick: Pick, why_not: str | None) -> Exported:
        written = self.folder.written(slot)
        if written and pick.improves and written.line.knowledge == slot.bank.record_of(pick.outcome.tiling):
            return replace(pick.outcome, path=self.folder.root / slot.file)
        return pick.left_out(why_not)

    def _displaces(self, slot: Slot, pick: Pick, candidates: Sequence[Pick]) -> str | None:
        """A record may replace only one that it was tuned against, or an earlier one of ours."""
        baseline, earlier = pick.record.stamp.baseline, self.folder.written(slot)
        try:
            if earlier and baseline == with_line(pick.case, earlier.line).form.baseline:
                return None
            present = self.folder.users_line(slot) or self.installed.line_for(pick.case)
            if present and not (earlier and present.text == earlier.line.text):
                compared = baseline == with_line(pick.case, present).form.baseline
                return None if compared else f"{present.where} serves this shape; tune against it, with --bank"
        except ProblemError as error:
            return str(error)
        if not (baseline or present) and any(other.record.stamp.baseline for other in candidates):
            return "the store shows a bank record for this shape, and this tiling was not tuned against it"
        return None

    def _objection(
        self, slot: Slot, pick: Pick, sizes: set[tuple[int, ...]], verdicts: Sequence[DeviceVerdict]
    ) -> str | None:
        case, record = pick.case, slot.bank.record_of(pick.outcome.tiling)
        try:
            others = {other.form.sizes: other for other in slot.bank.sharers(case, record)}
            if case.parse_knobs(record) != pick.outcome.tiling:
                return "no bank record makes the host launch this tiling"
            others |= {each: slot.bank.with_sizes(case, each) for each in sorted(sizes)}
            others.pop(case.form.sizes, None)
            return objection(pick, others.values(), verdicts, _launch(record), self.wanted)
        except ProblemError as error:
            return f"one record cannot serve every size of its key: {error}"


def _yields_to(pick: Pick, foreign: Written) -> str | None:
    """Another store's line gives way only to better evidence, or to as good for the same size."""
    measured = pick.outcome.evidence == "measured"
    if foreign.measured and not measured:
        return f"another store exported a measured record for {foreign.size}, which stays"
    if foreign.measured == measured and foreign.size != _size(pick.case):
        return f"it shares one record with {foreign.size}, which another store exported; merge the stores"
    return None


def _is_baseline(written: Written, case: Case) -> bool:
    return bool(case.form.baseline) and case.form.baseline == with_line(case, written.line).form.baseline


def _merit(pick: Pick) -> tuple[bool, float]:
    """What a device has measured comes first, and then what saves the most time."""
    saved_us = (pick.outcome.rule_time_us - pick.outcome.time_us) * (pick.case.problem.calls or 1)
    return pick.outcome.evidence == "measured", saved_us


def _launch(record: Knobs) -> Launch:
    return lambda case: case.parse_knobs(record)


def _size(case: Case) -> str:
    return "x".join(map(str, case.form.sizes))
