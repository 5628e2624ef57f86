"""Turn stored records into files that can be deployed or shared. Start at `export`.

`selection` picks and checks a record for each problem, and a module per format renders them.
"""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, get_args

from ...db.location import Db
from ...db.reader import open_reader
from ...tiling.case import Case
from ...tiling.errors import InputError, StoreError
from ...tiling.writing import spare
from ..records.select import request
from ..results import Failure
from ..workload.bank.installed import InstalledBank
from .outcome import Exported, ExportedRule

__all__ = ["FORMATS", "Exported", "ExportedRule", "Format", "export"]

Format = Literal["cpp", "bank", "bin", "msprof", "json", "csv", "kit"]
FORMATS: tuple[Format, ...] = get_args(Format)


def export(
    items: Sequence[Case | Failure] | None,
    db: Db,
    format: Format,
    out: str | os.PathLike[str],
    *,
    same_key: bool = False,
    variants: Mapping[str, str] = {},
    same_bits: bool = True,
    max_cores: int | None = None,
    bank: InstalledBank | None = None,
) -> Sequence[Exported | ExportedRule | Failure]:
    """Write the problems' tuned tilings to `out`, and return one outcome per item. None exports the whole store.

    `out` is a folder for `bank`, `bin`, `msprof` and `kit`, and a file otherwise. `variants` gives, for `cpp`, the
    values of attributes that a host function cannot see. `bank` is what the device has now.
    The store is only read.
    """
    from . import header, selection  # these load the simulator
    from .bank import write as write_bank
    from .files import binary, document, msprof, sheet  # these load the simulator
    from .header import ruled  # these load the simulator

    if format not in FORMATS:
        raise InputError(f"the format must be one of {', '.join(FORMATS)}, not {format!r}")
    if variants and format != "cpp":
        raise InputError(f"--variant is for the format cpp; {format} holds every variant")
    header.check_variants(variants)
    if not os.fspath(out) or "\0" in os.fspath(out):
        raise InputError("--out must name a file or a folder")
    path, wanted = Path(out), request(same_key, same_bits, max_cores)
    with open_reader(db) as reader:
        if not reader.exists:
            raise StoreError(f"there is no store at {reader.location}; `tiletune tune` makes one")
        spare(path, [reader.location.path])
        for_host = format in ("cpp", "bank")
        stored = (
            selection.whole_store(reader, for_host) if items is None else selection.of_items(reader, items, for_host)
        )
        companions = selection.companions(reader, items) if format == "json" else []
        rules = ruled.Rules(reader, items, wanted) if format == "cpp" else None
        distilled = reader.rules() if format == "kit" else []

    picks = selection.picks(stored, wanted)  # lazy, so that a wrong `out` is refused before the checks run
    match format:
        case "cpp":
            assert rules
            return rules.write_header(picks, path, variants)
        case "bank":
            return write_bank(picks, path, bank)
        case "bin":
            return binary.write(picks, path)
        case "msprof":
            return msprof.write(picks, path)
        case "csv":
            return sheet.write(picks, path)
        case "kit":
            from .files import kit  # loads the search

            return kit.write(stored, path, wanted, distilled)
        case "json":
            return document.write(stored, path, wanted, companions)
