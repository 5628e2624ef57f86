"""Turn stored records into files that can be deployed or shared. Start at `export`.

`selection` picks and checks a record for each problem, `sharing` holds it to the gate for all else that would run it,
and a module for each format renders them.
"""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, get_args

from ...db.location import Db
from ...db.reader import open_reader
from ...tiling.case import Case
from ...tiling.errors import InputError
from ...tiling.writing import File, spare
from ..records.select import request
from ..results import Failure
from ..workload.bank.installed import InstalledBank
from .outcome import Exported, ExportedRule

__all__ = ["FORMATS", "Exported", "ExportedRule", "Format", "export"]

Format = Literal["cpp", "bank", "limits", "bin", "msprof", "json", "csv", "kit"]
FORMATS: tuple[Format, ...] = get_args(Format)


def export(
    items: Sequence[Case | Failure] | None,
    db: Db,
    format: Format,
    out: File,
    *,
    variants: Mapping[str, str] = {},
    bank: File | Sequence[File] | None = None,
    warn: Callable[[str], None] = lambda _: None,
    **asked: Any,
) -> Sequence[Exported | ExportedRule | Failure]:
    """Write the problems' tuned tilings to `out`, and return one outcome per item. None exports the whole store.

    `out` is a folder for `bank`, `bin`, `msprof` and `kit`, and a file otherwise. `variants` gives, for `cpp`, the
    values of attributes that a host function cannot see. `bank` overrides this machine's banks. `warn` hears of
    changes to a bank that are no item's. `asked` are the limits that `request` takes. The store is only read.
    """
    from . import header, selection  # these load the simulator
    from .bank import write as write_bank
    from .files import binary, document, limits, msprof, sheet
    from .header.operators import FROM_SOURCE
    from .header.table import check_variants

    if format not in FORMATS:
        raise InputError(f"the format must be one of {', '.join(FORMATS)}, not {format!r}")
    if variants and format != "cpp":
        raise InputError(f"--variant is for the format cpp; {format} holds every variant")
    check_variants(variants)
    path, wanted = Path(out), request(**asked)
    with open_reader(db, required=True) as reader:
        spare(out, [reader.location.path])
        for_host = format in ("cpp", "bank", "limits")
        if items is None:
            stored = selection.whole_store(reader, for_host, ports_only=format in ("cpp", "bank"))
        else:
            stored = selection.of_items(reader, items, for_host)
        picks = selection.picks(stored, wanted)  # lazy, so that a wrong `out` is refused before the checks run
        match format:
            case "cpp":
                others = selection.left_to_patch(reader, FROM_SOURCE) if items is None else []
                return [*header.write(picks, path, reader, items, wanted, variants), *others]
            case "limits":
                return limits.write(stored, path, reader, wanted)
            case "bank":
                return write_bank(picks, path, reader, wanted, InstalledBank(bank), warn)
            case "bin":
                return binary.write(picks, path)
            case "msprof":
                return msprof.write(picks, path)
            case "csv":
                return sheet.write(picks, path)
            case "kit":
                from .files import kit  # loads the search

                return kit.write(stored, path, wanted, reader.rules())
            case "json":
                return document.write(stored, path, wanted, selection.companions(reader, items))
