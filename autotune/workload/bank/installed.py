"""The bank that a device has now. Its records take the place of the vendor's rule for their shapes.

The roots are those of the vendor's loader: hicann/ops-nn@9cee00ea, common/src/op_host/bank_mgr.
"""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ....tiling.case import Case
from ....tiling.deployment import Bank
from ....tiling.errors import InputError, ProblemError, raised_as
from ....tiling.writing import File
from .lines import Line, read_lines, users_lines

ANY_ENDING = "_runtime_kb.json"


def custom_root() -> Path:
    """The host reads one custom bank."""
    return Path(os.environ.get("TUNE_BANK_PATH") or default_root())


def default_root() -> Path:
    if cache := os.environ.get("ASCEND_CACHE_PATH"):
        return Path(cache, "aoe_data")
    new, old = (Path.home() / "Ascend" / release / "data/aoe/custom/op" for release in ("cann", "latest"))
    return old if old.is_dir() and not new.is_dir() else new


class InstalledBank:
    """The built-in bank, this machine's custom bank, and then `paths`. Each overrides those before it."""

    def __init__(self, paths: File | Sequence[File] | None = None) -> None:
        self.paths = [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths or ())]
        self._given = list(map(_bank_files, self.paths))

    def applied_to(self, case: Case) -> Case:
        """The record becomes the attribute `bank_record`, so that the baseline goes wherever the problem goes."""
        bank = case.operator.deployment.bank
        if bank is None or ("bank_record" in case.problem.attrs and not self.paths):
            return case
        if line := self.line_for(case):
            return with_line(case, line)
        layers = list(self._layers(bank, case))
        if any(built_in for _, built_in in layers):
            return bank.with_record(case, None)
        if not self.paths or layers:
            return case
        note = f"--bank has no file {bank.file(case.platform).name}"
        return replace(case, problem=replace(case.problem, notes=(*case.problem.notes, note)))

    def line_for(self, case: Case) -> Line | None:
        bank = case.operator.deployment.bank
        assert bank
        key, found = bank.key(case.form), list[Line]()
        for lines, _ in self._layers(bank, case):
            found = [line for line in lines if line.key == key] or found
        if rival := next((line for line in found if line.knowledge != found[0].knowledge), None):
            raise ProblemError(
                f"left alone: {found[0].where} and {rival.where} both serve this shape, and the host may take either. "
                "If one is built in and one custom, give --bank for each, the custom one last"
            )
        return found[0] if found else None

    def custom_roots(self, out: Path) -> list[Path]:
        """The custom banks that the host stops reading once `TUNE_BANK_PATH` names `out`."""
        active = custom_root()
        if active.resolve() == out.resolve() and not is_custom(out):  # the variable was set before the first export
            active = default_root()
        return [root for root in (*filter(is_custom, self.paths[::-1]), active) if root.resolve() != out.resolve()]

    def _layers(self, bank: Bank, case: Case) -> Iterator[tuple[list[Line], bool]]:
        """The lines of each bank that has a file for the chip, and whether they show which records are built in."""
        if not (case.platform.soc or self.paths):
            return
        file, opp = bank.file(case.platform), os.environ.get("ASCEND_OPP_PATH")
        if opp and (built_in := Path(opp, "built-in/data/op", file)).is_file():
            yield read_lines(bank, built_in), True
        if custom := users_lines(bank, custom_root(), file):
            yield custom, False
        for path, files in zip(self.paths, self._given):
            if own := [each for each in files if each.name == file.name or not each.name.endswith(ANY_ENDING)]:
                yield [line for each in own for line in read_lines(bank, each)], not is_custom(path)


def is_custom(path: Path) -> bool:
    """Whether a path has the layout of a custom bank's root, and is not part of an installed CANN."""
    return any(path.glob("*/unified_bank")) and "built-in" not in path.resolve().parts


def with_line(case: Case, line: Line) -> Case:
    """A faulty record spoils only the problems that it serves, as it does on the device."""
    bank = case.operator.deployment.bank
    assert bank
    with raised_as(ProblemError, line.where):
        return bank.with_record(case, line.knowledge)


def _bank_files(path: Path) -> list[Path]:
    if files := [path] if path.is_file() else sorted(path.rglob(f"*{ANY_ENDING}")):
        return files
    raise InputError(f"{path} is no bank file, and no folder with a file whose name ends in {ANY_ENDING}")
