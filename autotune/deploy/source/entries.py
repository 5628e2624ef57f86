"""Pick the records of an operator from source for its header, through the same gate as a port's."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ....db.reader import Reader
from ....tiling.source.case import SourceCase
from ....tiling.source.operator import SourceOperator
from ....tiling.source.values import HostTiling
from ...evaluate import evaluator
from ...options import Options
from ...results import Failure
from .. import selection
from ..header.contents import Item
from ..header.table import Slot, arrange, slot_of
from ..outcome import Exported
from ..selection import Pick, Stored
from ..sharing import device_verdicts


class TableEntry(NamedTuple):
    case: SourceCase
    own: HostTiling  # what the host must answer
    tuned: HostTiling  # what then takes its place
    outcome: Exported
    item: Item


class Chosen(NamedTuple):
    entries: list[TableEntry]
    kept: list[SourceCase]  # where the host's own tiling stays
    left_out: list[str]  # why each gain that is stored stays out


def choose(reader: Reader, operator: SourceOperator, wanted: Options) -> Chosen:
    """Of the records that were tuned from this very source."""
    chosen, slots = Chosen([], [], []), defaultdict[Slot, list[Stored]](list)
    for stored in selection.whole_store(reader, for_host=True, source=operator):
        if isinstance(stored.item, Failure):
            chosen.left_out.append(stored.item.error)
        else:
            slots[slot_of(stored.item)].append(stored)
    verdicts = device_verdicts(reader, [operator.name], slot_of, operator)
    for slot, rivals in slots.items():  # one at a time, since only the latest problem's runs are remembered
        picks = list(selection.picks(rivals, wanted))
        table, outcomes = arrange(picks, verdicts, wanted, {}, from_source=True)
        chosen.left_out.extend(_reasons(picks, outcomes, any(each.held.withdrawn for each in rivals)))
        entry = _entry(table[slot], wanted) if slot in table and table[slot].improves else None
        if isinstance(entry, TableEntry):
            chosen.entries.append(entry)
            continue
        case = rivals[0].item
        assert isinstance(case, SourceCase)
        chosen.kept.append(case)
        chosen.left_out.extend([f"{case.problem.describe()}: {entry}"] if entry else [])
    return chosen


def _reasons(picks: list[Pick | Failure], outcomes: list[Exported | Failure], any_withdrawn: bool) -> Iterator[str]:
    for pick, outcome in zip(picks, outcomes):
        if isinstance(outcome, Failure):
            yield outcome.error
        elif isinstance(pick, Pick) and not outcome.included and (pick.held_back or pick.improves or any_withdrawn):
            yield f"{outcome.problem.describe()}: {outcome.note if pick.improves else pick.outcome.note}"


def _entry(pick: Pick, wanted: Options) -> TableEntry | str:
    """Or why it cannot be one. It is run on data again, since whoever wrote the store may have checked nothing."""
    case, tiling = pick.case, pick.outcome.tiling
    assert isinstance(case, SourceCase)
    own, tuned = (case.operator.launch_of(case.form, each) for each in (case.rule, tiling))
    if violation := evaluator(case).violation(tiling, "data"):
        return f"the tuned tiling is unsafe: {violation}"
    if objection := wanted.objection(case, tiling):
        return f"the tuned tiling {objection}"
    if tuned.schedule_mode not in (0, own.schedule_mode) or tuned.needs_atomic > own.needs_atomic:
        return "the tuned tiling needs another schedule mode or cleared outputs, which a patch does not set"
    return TableEntry(case, own, tuned, pick.outcome, Item.of(pick))
