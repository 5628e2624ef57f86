"""A folder that `TUNE_BANK_PATH` can name: the bank files in it, and a list of the lines that tiletune wrote.

The list is what tells our lines from the user's. It also keeps any line of the user's that one of ours replaced.
"""

import json
import stat
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ....tiling.case import Case
from ....tiling.deployment import Bank
from ....tiling.errors import InputError
from ....tiling.writing import claim, write_file, writing
from ...workload.bank.lines import LIST_NAME, Line, parse_line, read_lines, read_list, users_lines, without_ours
from ..selection import Pick
from ..sharing import described

_OPENING = '{\n "format": "tiletune-bank"'


class Slot(NamedTuple):
    """The place of one record."""

    bank: Bank
    file: PurePosixPath
    key: bytes


class Written(NamedTuple):
    """A line of ours."""

    line: Line
    size: str  # of the problem that it was tuned for
    measured: bool
    store: str | None


def slot_of(case: Case) -> Slot:
    bank = case.operator.deployment.bank
    assert bank
    return Slot(bank, bank.file(case.platform), bank.key(case.form))


class BankFolder:
    def __init__(self, root: Path, banks: Sequence[Bank]) -> None:
        claim(root / LIST_NAME, _OPENING)
        self.root, self._banks, self._ours = root, banks, read_list(root)
        self._files: dict[PurePosixPath, list[Line]] = {}
        self._changed: set[PurePosixPath] = set()

    def our_slots(self) -> Iterator[Slot]:
        for file in sorted({PurePosixPath(file) for file, _ in self._ours}):
            if bank := self._bank_of(file):
                ours = (line for line in self._lines(bank, file) if (str(file), line.text) in self._ours)
                yield from (Slot(bank, file, line.key) for line in ours if line.key)

    def written(self, slot: Slot) -> Written | None:
        for line in self._at(slot):
            if entry := self._ours.get((str(slot.file), line.text)):
                measured = str(entry.get("evidence")).startswith("measured")
                return Written(line, str(entry.get("size")), measured, entry.get("store"))
        return None

    def users_line(self, slot: Slot) -> Line | None:
        """Also one that a line of ours has replaced."""
        return next(iter(self._users_lines(slot)), None)

    def put(self, slot: Slot, pick: Pick, size: str, store: str) -> None:
        text = slot.bank.line(pick.case.form, slot.bank.record_of(pick.outcome.tiling))
        replaced = [line.text for line in self._users_lines(slot)]
        self._set(slot, [parse_line(slot.bank, text, str(slot.file))])
        about = {"problem": described(pick.case), "size": size, "store": store}
        evidence = {"evidence": pick.outcome.evidence, "statement": pick.outcome.statement}
        entry = {"file": str(slot.file), **about, **evidence, "line": text, "replaced": replaced}
        self._ours[str(slot.file), text] = entry

    def take_back(self, slot: Slot) -> None:
        """Remove our line, and restore what it replaced."""
        self._set(slot, self._users_lines(slot))

    def carry_over(self, roots: Iterable[Path]) -> list[Path]:
        """Copy what other custom banks hold, for every chip and operator. Returns those that had something new."""
        carried = []
        for root in roots:
            sources = (path for path in sorted(root.glob("Ascend*/**/*")) if path.is_file())
            files = [PurePosixPath(path.relative_to(root)) for path in sources if self.root not in path.parents]
            with writing(self.root):
                if sum(self._carry(root, file) for file in files):
                    carried.append(root)
        return carried

    def save(self) -> None:
        """The list goes first and last, so that it names every line of ours whenever the writing stops."""
        self._write_list()
        for file in sorted(self._changed):
            write_file(self.root / file, "".join(f"{line.text}\n" for line in self._files[file]))
        present = {str(file): {line.text for line in lines} for file, lines in self._files.items()}
        self._ours = {
            (file, text): entry for (file, text), entry in self._ours.items() if text in present.get(file, [text])
        }
        self._write_list()

    def _carry(self, root: Path, file: PurePosixPath) -> bool:
        """Where both have a record for a key, or a file that we cannot read, the newer file's counts."""
        source, target, bank = root / file, self.root / file, self._bank_of(file)
        newer = not target.exists() or source.stat().st_mtime > target.stat().st_mtime
        if bank is None:
            if newer:
                write_file(target, source.read_bytes())
            return newer
        before = list(self._lines(bank, file))
        for line in users_lines(bank, root, file):
            if line.key is None:
                self._files[file] += [] if line.text in (each.text for each in before) else [line]
                continue
            present = self.users_line(slot := Slot(bank, file, line.key))
            if present is None or (newer and present.text != line.text):
                self._set(slot, [line])
        if changed := self._files[file] != before:
            self._changed.add(file)
        return changed

    def _bank_of(self, file: PurePosixPath) -> Bank | None:
        return next((bank for bank in self._banks if file.name.endswith(bank.file_ending)), None)

    def _lines(self, bank: Bank, file: PurePosixPath) -> list[Line]:
        if file not in self._files:
            path = self.root / file
            if path.exists() and not path.stat().st_mode & stat.S_IWUSR:
                raise InputError(f"{path} is read-only, and the host would then load no bank at all; make it writable")
            self._files[file] = read_lines(bank, path) if path.exists() else []
        return self._files[file]

    def _at(self, slot: Slot) -> list[Line]:
        return [line for line in self._lines(slot.bank, slot.file) if line.key == slot.key]

    def _users_lines(self, slot: Slot) -> list[Line]:
        return without_ours(slot.bank, self._ours, slot.file, self._at(slot))

    def _set(self, slot: Slot, lines: Sequence[Line]) -> None:
        if [line.text for line in lines] != [line.text for line in self._at(slot)]:
            self._files[slot.file] = [*(line for line in self._files[slot.file] if line.key != slot.key), *lines]
            self._changed.add(slot.file)

    def _write_list(self) -> None:
        listing = {"format": "tiletune-bank", "records": list(self._ours.values())}
        write_file(self.root / LIST_NAME, json.dumps(listing, indent=1) + "\n")
