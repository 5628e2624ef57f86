"""Check what another store or an export offers, before it enters this one."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from ...db.reader import Reader
from ...db.record import Damaged, Entry, Record, StoredRule
from ...tiling.errors import InputError, ProblemError, TiletuneError
from ..options import default_verification
from . import case_of, key_of, tiling_of
from .origin import files_of, is_namesakes
from .select import check


def admitted(
    offered: Iterable[Entry | Damaged],
    store: Reader,
    refused: list[tuple[Entry | Damaged, str]],
    rule_fault: Callable[[StoredRule], str | None],
) -> Iterator[Entry]:
    """The entries that may enter. Each other one is added to `refused`, with the reason."""
    known_rules = store.rules()
    for entry in offered:
        try:
            if isinstance(entry, Damaged):
                raise ProblemError(entry.why)
            if isinstance(entry, StoredRule) and entry not in known_rules and (fault := rule_fault(entry)):
                raise ProblemError(fault)
            yield _checked(entry, store) if isinstance(entry, Record) else entry
        except (InputError, ProblemError) as error:
            refused.append((entry, str(error)))


def _checked(record: Record, store: Reader) -> Record:
    """A record that cannot be checked here enters as pending, and is checked whenever it is about to be served."""
    passed, pending = replace(record, admission="checked"), replace(record, admission="pending")
    if passed in store.get(record.key):
        return passed
    try:
        case = case_of(record, as_stored=True)
    except TiletuneError:
        return pending
    key = key_of(case)  # an earlier release may have given the problem another kind
    if key._replace(kind=record.key.kind) != record.key or is_namesakes(case.operator, record):
        return pending
    if case.operator.revision != record.stamp.revision and case.operator.author != "vendor":
        return pending  # it was made for another declaration than the one at hand
    check(case, tiling_of(case, record), default_verification(case.form))
    return replace(passed, key=key, files=record.files or files_of(case))
