"""The bank that a device has now. Its records take the place of the vendor's rule for their shapes."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ....tiling.case import Case, resolve
from ....tiling.errors import InputError, ProblemError
from ....tiling.ops.matmul.bank import FILE_ENDING, bank_file, info_of, lookup_key
from ....tiling.ops.matmul.form import Product
from ....tiling.ops.matmul.record import BankRecord
from ....tiling.problem import Problem
from ....tiling.writing import File
from .. import Entry
from .lines import Line, read_lines

_ANY_CHIP = ""  # for a file that was named directly, and whose name tells no chip
_Records = dict[tuple[str, bytes], list[Line]]  # by the file's name and the lookup key


class InstalledBank:
    """Of several paths, a later one overrides an earlier, as a custom bank overrides the built-in one."""

    def __init__(self, paths: File | Sequence[File]) -> None:
        self._records: _Records = {}
        self._file_names: set[str] = set()
        for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
            self._records |= self._read(Path(path))

    def _read(self, path: Path) -> _Records:
        files = sorted(path.rglob(f"*{FILE_ENDING}")) if path.is_dir() else [path]
        if not files:
            raise InputError(f"{path} holds no bank file, whose name ends in {FILE_ENDING}")
        found: _Records = {}
        for file in files:
            self._file_names.add(name := file.name if file.name.endswith(FILE_ENDING) else _ANY_CHIP)
            for line in read_lines(file):
                if line.key:
                    found.setdefault((name, line.key), []).append(line)
        return found

    def covers(self, case: Case) -> bool:
        """Whether it has a file for the problem's chip."""
        return bool(self._file_names & {bank_file(case.platform).name, _ANY_CHIP})

    def record_for(self, case: Case) -> BankRecord | None:
        assert isinstance(case.form, Product)
        key = lookup_key(info_of(case.form))
        found = self._records.get((bank_file(case.platform).name, key)) or self._records.get((_ANY_CHIP, key), [])
        if rival := next((line for line in found if line.record != found[0].record), None):
            raise ProblemError(
                f"left alone: {found[0].where} and {rival.where} both serve this shape, and the host may take either. "
                "If one is built in and one custom, give --bank for each, the custom one last"
            )
        return found[0].record if found else None

    def applied_to(self, problem: Problem) -> Problem:
        """The problem with its record as the attribute `bank_record`, so that the baseline goes wherever it goes."""
        case = resolve(problem)
        if not isinstance(case.form, Product):
            return problem
        if not self.covers(case):
            return replace(problem, notes=(*problem.notes, f"--bank has no file {bank_file(case.platform).name}"))
        attrs = {name: value for name, value in problem.attrs.items() if name != "bank_record"}
        record = self.record_for(case)
        return replace(problem, attrs=attrs | {"bank_record": list(record)} if record else attrs)

    def applied_to_entry(self, entry: Entry) -> Entry:
        try:
            return replace(entry, problem=entry.problem and self.applied_to(entry.problem))
        except ProblemError as error:
            return replace(entry, problem=None, error=str(error))
