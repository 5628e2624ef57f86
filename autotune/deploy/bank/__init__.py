"""The `bank` format: tuned tilings as records that the vendor's host loads, with no rebuild."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from ....db.reader import Reader
from ....tiling.case import Case
from ....tiling.digest import digest
from ....tiling.errors import InputError, ProblemError
from ....tiling.registry import operators
from ...options import Options
from ...results import Failure
from ...workload.bank.installed import InstalledBank
from .. import selection
from ..files.folder import locked
from ..outcome import Exported
from ..selection import Pick, Stored
from ..sharing import device_verdicts
from .folder import BankFolder, Slot, slot_of
from .settle import Settlement


def write(
    picks: Iterable[Pick | Failure],
    out: Path,
    reader: Reader,
    wanted: Options,
    installed: InstalledBank,
    warn: Callable[[str], None],
) -> list[Exported | Failure]:
    """The lines of earlier exports are judged again too. `warn` hears of those removed, and of records carried over."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file; --out must be the folder that TUNE_BANK_PATH will name")
    banks = {each.name: each.deployment.bank for each in operators() if each.deployment.bank}
    outcomes: list[Exported | Failure] = []
    named: dict[Slot, dict[int, Pick]] = defaultdict(dict)
    for place, pick in enumerate(picks):
        if isinstance(pick, Failure):
            outcomes.append(pick)
        elif pick.case.operator.name not in banks:
            outcomes.append(pick.left_out(f"only {', '.join(banks)} reads the bank; use --format cpp"))
        else:
            try:
                named[slot_of(pick.case)][place] = pick
                outcomes.append(pick.outcome)
            except ProblemError as error:
                outcomes.append(Failure(pick.case.problem.to_json(), str(error)))
    stored: dict[Slot, list[Stored]] = defaultdict(list)
    for each in (each for op in banks for each in selection.whole_store(reader, for_host=True, op=op)):
        if isinstance(each.item, Case) and each.item.platform.soc:
            stored[slot_of(each.item)].append(each)
    verdicts = device_verdicts(reader, banks, slot_of)
    store = digest(str(reader.location.path.resolve() if reader.location.path else reader.location))

    with locked(out):
        folder = BankFolder(out, list(banks.values()))
        for root in folder.carry_over(installed.custom_roots(out)):
            warn(f"the custom bank in {root} is carried over, since the host reads only one")
        settlement = Settlement(folder, store, wanted, installed, warn)
        for slot in dict.fromkeys([*named, *folder.our_slots()]):
            settled = settlement.settle(slot, list(named[slot].values()), stored[slot], verdicts.get(slot, ()))
            for place, outcome in zip(named[slot], settled):
                outcomes[place] = outcome
        folder.save()
    return outcomes
