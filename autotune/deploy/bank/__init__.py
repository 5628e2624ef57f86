"""The `bank` format: tuned matrix products as records that the vendor's host loads, with no rebuild."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from ....tiling.errors import ProblemError
from ....tiling.ops.matmul.bank import OPERATOR, bank_file, bank_line, info_of, lookup_key
from ....tiling.ops.matmul.form import Product
from ...results import Failure
from ...workload.bank.installed import InstalledBank
from ..outcome import Exported
from ..selection import Pick
from .folder import BankFolder
from .sharing import by_merit, objection, record_in, size_of

MAY_DISPLACE = "it displaces any record that the vendor tuned for this shape; give --bank to check"


def write(picks: Iterable[Pick | Failure], out: Path, installed: InstalledBank | None) -> list[Exported | Failure]:
    folder, outcomes = BankFolder(out), list[Exported | Failure]()
    by_key: dict[tuple[PurePosixPath, bytes], dict[int, Pick]] = defaultdict(dict)
    for place, pick in enumerate(picks):
        if isinstance(pick, Failure):
            outcomes.append(pick)
            continue
        outcomes.append(_left_out(pick, f"only {OPERATOR} reads the bank; use --format cpp"))
        if isinstance(pick.case.form, Product):
            by_key[bank_file(pick.case.platform), lookup_key(info_of(pick.case.form))][place] = pick
    for (file, key), sharers in by_key.items():
        for place, outcome in zip(sharers, _Key(folder, file, key, installed).settle(list(sharers.values()))):
            outcomes[place] = outcome
    folder.save()
    return outcomes


def _left_out(pick: Pick, why: str) -> Exported:
    return replace(pick.outcome, included=False).noting(why)


class _Key:
    """One key of one bank file."""

    def __init__(self, folder: BankFolder, file: PurePosixPath, key: bytes, installed: InstalledBank | None) -> None:
        self.folder, self.file, self.key, self.installed = folder, file, key, installed
        self.present = folder.lines_for(file, key)
        self.earlier = {
            line.record: folder.written_for(file, line) for line in self.present if folder.is_ours(file, line)
        }

    def settle(self, sharers: Sequence[Pick]) -> list[Exported]:
        if absent := set(self.earlier.values()) - {size_of(pick.case) for pick in sharers}:
            taken = f"it shares one record with {min(absent)} of an earlier export; export both, or delete that line"
            return [_left_out(pick, taken) for pick in sharers]
        reasons: dict[int, str] = {}
        for pick in by_merit(sharers):
            if not pick.improves:
                reasons[id(pick)] = f"{pick.case.baseline_name} stays"
            elif why := self._displaces(pick) or objection(pick, sharers):
                reasons[id(pick)] = why
            else:
                return self._put(pick, sharers)
        # A record of ours that was the baseline of a later search has just been confirmed.
        if self.earlier and all(pick.record.stamp.baseline != ours.digest for pick in sharers for ours in self.earlier):
            self.folder.take_back(self.file, self.key)
            reasons = {place: f"{why}; the record of an earlier export is removed" for place, why in reasons.items()}
        return [_left_out(pick, reasons[id(pick)]) for pick in sharers]

    def _displaces(self, pick: Pick) -> str | None:
        """A record may replace only one that it was compared with, or an earlier one of ours."""
        try:
            others = [(self.file.name, line.record) for line in self.present]
            if self.installed and (installed := self.installed.record_for(pick.case)):
                others.append(("--bank", installed))
        except ProblemError as error:
            return str(error)
        for where, other in others:
            if other not in self.earlier and other != record_in(pick) and other.digest != pick.record.stamp.baseline:
                return f"{where} has a record for this shape that it was not compared with; tune with --bank"
        return None

    def _put(self, winner: Pick, sharers: Sequence[Pick]) -> list[Exported]:
        form = winner.case.form
        assert isinstance(form, Product)
        about = {"problem": winner.case.problem.describe(), "size": size_of(winner.case)}
        about["evidence"] = winner.outcome.statement
        self.folder.put(self.file, bank_line(form, record_in(winner)), about)
        checked = winner.record.stamp.baseline or (self.installed and self.installed.covers(winner.case))
        return [
            replace(pick.outcome, path=self.folder.root / self.file).noting(None if checked else MAY_DISPLACE)
            if record_in(pick) == record_in(winner)
            else _left_out(pick, f"it shares one record with {size_of(winner.case)}, whose tiling it will run")
            for pick in sharers
        ]
