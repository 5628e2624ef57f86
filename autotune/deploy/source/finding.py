"""Find the operators from source that a patch is for. The store gives only types and digests, and never a path."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from ....db.record import Record
from ....db.rows import RECORDS
from ....tiling.errors import ProblemError
from ....tiling.source.checkout import sources_in
from ....tiling.source.index import Listed, index
from ....tiling.source.operator import SourceOperator, load_source
from ....tiling.source.patch_marks import wrapped_types
from ....tiling.source.survey import squeezed
from ..patch.table import Tables
from .site import SourceSite, Wrapped


def earlier_sites(checkout: Path) -> list[Wrapped]:
    """Found by their marks, so that undoing needs no store, no compiler, and no operator that still compiles."""
    texts = ((file, _text_of(file)) for file in sources_in(checkout))
    return [Wrapped(op, file.parent, file, None) for file, text in texts for op in wrapped_types(text)]


def _text_of(file: Path) -> str:
    """Empty if it has no mark. What cannot be read was not patched."""
    try:
        data = file.read_bytes() if file.is_file() else b""
    except OSError:
        return ""
    return data.decode(errors="replace") if b"tiletune" in data or b"TILETUNE" in data else ""


def sites(checkout: Path, named: Collection[str], tables: Tables) -> list[Wrapped]:
    """Those at or below `checkout` that have records, were patched before, or are `named` by their squeezed types."""
    revisions: dict[str, set[str]] = defaultdict(set)
    with tables.open() as reader:
        for record in reader.scan(RECORDS):
            if isinstance(record, Record) and "source" in record.files:
                revisions[record.key.op].add(record.stamp.revision)
    earlier, copies = earlier_sites(checkout), defaultdict[str, list[Listed]](list)
    types = {*named, *map(squeezed, revisions), *(squeezed(site.op) for site in earlier)}
    for listed in index(checkout) if types else ():
        if squeezed(listed.type) in types:
            copies[listed.type].append(listed)
    patched = {(site.op, site.file) for site in earlier}
    found = [
        site
        for op_type, own in copies.items()
        for site in _chosen(checkout, own, revisions[op_type], patched, squeezed(op_type) in named, tables)
    ]
    renewed = {(site.op, site.file) for site in found}
    return [*found, *(site for site in earlier if (site.op, site.file) not in renewed)]


def _chosen(
    checkout: Path,
    copies: list[Listed],
    revisions: Collection[str],
    patched: Collection[tuple[str, Path | None]],
    is_named: bool,
    tables: Tables,
) -> Iterator[Wrapped]:
    """Of the folders of one type: those that were tuned or patched. If none was tuned, the first says why."""
    loaded: list[SourceOperator] = []
    for listed in copies:
        try:
            loaded.append(load_source(listed.folder, listed.type))
        except ProblemError as error:
            if len(copies) == 1:
                yield Wrapped(listed.type, listed.folder, None, str(error))
    any_tuned = any(operator.revision in revisions for operator in loaded)
    for operator in loaded:
        op_type, folder, unit = operator.name, operator.folder, operator.folder.tiling_unit
        file = folder.host.path_of(unit) if unit else None
        was_patched, is_tuned = (op_type, file) in patched, operator.revision in revisions
        if not (is_tuned or was_patched or (not any_tuned and operator is loaded[0] and (revisions or is_named))):
            continue
        if file and not file.is_relative_to(checkout):
            yield Wrapped(op_type, folder.path, None, f"its host is in {file}; name a folder that holds that file too")
        elif revisions and not is_tuned:
            yield Wrapped(op_type, folder.path, file, "its records are of other source than this; tune it again")
        elif file is None:
            why = "a macro hides where its tiling function is registered" if folder.host_units else "it has no host"
            yield Wrapped(op_type, folder.path, None, f"{folder.refusal or why}; `export --format bin` gives the bytes")
        else:
            yield SourceSite(op_type, folder.path, file, None, operator, tables, was_patched or is_named)
