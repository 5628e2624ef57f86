"""Read the time that `msprof op` measured on a device from its `OpBasicInfo.csv`."""

import math
import os
from pathlib import Path
from reprlib import repr as brief
from statistics import median

from ...tiling.errors import InputError
from .cells import number
from .formats import DURATION, Kind
from .sources import identify


def op_basic_info_us(path: str | os.PathLike[str]) -> float:
    """The kernel's duration in microseconds; the median if it was launched more than once."""
    source = identify(os.fspath(path), Path(path))
    header = source.header
    if header.kind is not Kind.TIMING:
        raise InputError(f"{source.name}: not an OpBasicInfo.csv; it needs the columns Op Name and Task Duration(us)")
    times_us, kernels = [], set()
    for line, cells in source.rows():
        row = dict(zip(header.keys, cells or ()))
        text = row.get(DURATION[0], "")
        try:
            time_us = number(text, header.decimal_comma)
        except ValueError:
            time_us = math.nan
        if not 0 < time_us < math.inf:
            raise InputError(f"{source.name}:{line}: Task Duration(us) must be a positive number, not {brief(text)}")
        times_us.append(time_us)
        kernels.add(row.get("opname", "").strip())
    if len(kernels) != 1:
        raise InputError(f"{source.name}: the file must time one kernel, not {len(kernels)}")
    return median(times_us)
