"""Find the operators that a call of `patch` is about."""

from collections.abc import Sequence
from pathlib import Path

from ....tiling.errors import InputError, raised_as
from ....tiling.registry import find_described
from ....tiling.source.survey import squeezed
from ..header.operators import why_unpatchable
from ..source import finding as from_source
from . import ports
from .site import Site
from .table import Tables


def find_sites(checkout: Path, names: Sequence[str], tables: Tables, undo: bool) -> list[Site]:
    """Without `names`, all that there is something to do for."""
    if not checkout.is_dir():
        raise InputError(f"{checkout} is not a folder; give a checkout of operators, or one operator's folder")
    ported, named = ports.sites(checkout, tables), {squeezed(name): name for name in names}
    served = {squeezed(each.name) for site in ported for each in site.operators}
    if undo:
        wrapped = from_source.earlier_sites(checkout)
    else:
        wrapped = [] if tables.file else from_source.sites(checkout, named.keys() - served, tables)
    if not names:
        if not (ported or wrapped or undo):
            folders = ", ".join(where.folder for where in ports.patchable())
            raise InputError(
                f"{checkout} has no operator whose source was tuned into this store, and none of the ports' folders: "
                f"{folders}"
            )
        return [*ported, *wrapped]
    for key in named.keys() - served - {squeezed(site.op) for site in wrapped}:
        _refuse(checkout, named[key], undo)
    own = [site for site in ported if any(squeezed(each.name) in named for each in site.operators)]
    return [*own, *(site for site in wrapped if squeezed(site.op) in named)]


def _refuse(checkout: Path, name: str, undo: bool) -> None:
    if undo:
        raise InputError(f"{checkout} has no patch for {name}")
    with raised_as(InputError, f"{checkout} has no source of {name}"):
        operator = find_described(name)
    if operator.host_function and operator.host_function.source:
        raise InputError(f"{checkout} does not have the folder {operator.host_function.source.folder}")
    raise InputError(why_unpatchable(operator))
