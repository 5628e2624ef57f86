"""Work out the change to each operator of a checkout, and write all the changes or none."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from ....tiling.errors import ProblemError
from ...results import Failure
from ..header.contents import Item, is_header
from .change import Change, write_all
from .site import Site
from .source import Source, read_text


@dataclass(frozen=True)
class Patched:
    """The change to one host function, and to the header beside it."""

    op: str
    source: Change
    header: Change
    state: Literal["unchanged", "to be written", "written"]
    installs: tuple[Item, ...] = ()
    proof: str | None = None  # what was run to show that it is right

    @property
    def restores(self) -> bool:
        """Whether it leads to the author's files."""
        return self.header.new is None

    @property
    def diff(self) -> str:
        return self.source.diff() + self.header.diff()

    def to_json(self) -> dict[str, Any]:
        paths = {"file": self.source.path, "header": self.header.path}
        made = {"installs": [item.to_json() for item in self.installs], "proof": self.proof, "diff": self.diff}
        return {"op": self.op, **paths, "state": self.state, "ok": True, **made}


def patch(checkout: Path, sites: Iterable[Site], undo: bool, write: bool) -> list[Patched | Failure]:
    """One outcome for each site. Where two share a file, the second's change follows on the first's.

    An operator that is left alone loses an earlier patch too, since that was made for another kernel.
    """
    outcomes: list[Patched | Failure] = []
    texts: dict[Path, str] = {}
    for site in sites:
        try:
            outcomes.append(_plan(checkout, site, undo, texts))
        except ProblemError as error:
            folder = site.folder.relative_to(checkout).as_posix()
            outcomes.append(Failure({"op": site.op, "folder": folder}, f"{site.op} is left alone: {error}"))
            with suppress(ProblemError):
                if (restoring := _plan(checkout, site, True, texts)).state != "unchanged":
                    outcomes.append(restoring)
    if not write:
        return outcomes
    due = [each for each in outcomes if isinstance(each, Patched) and each.state == "to be written"]
    write_all(checkout, [change for each in due for change in (each.header, each.source)])
    return [replace(each, state="written") if isinstance(each, Patched) and each in due else each for each in outcomes]


def _plan(checkout: Path, site: Site, undo: bool, texts: dict[Path, str]) -> Patched:
    """`texts` are those of the host files after the changes so far."""
    file = site.host_file()
    beside = file.with_name(site.header)
    name, header_name = (path.relative_to(checkout).as_posix() for path in (file, beside))
    old_source, old_header = texts.get(file) or read_text(file), read_text(beside) if beside.exists() else None
    if old_header and not is_header(old_header):
        raise ProblemError(f"{header_name} is not a header that tiletune exported; move it away")
    plain = site.unpatched(Source(name, old_source))
    texts[file], new_header, installs, proof = (None if undo else site.patched(plain)) or (plain.text, None, (), None)
    changes = Change(name, old_source, texts[file]), Change(header_name, old_header, new_header)
    unchanged = all(change.old == change.new for change in changes)
    return Patched(site.op, *changes, "unchanged" if unchanged else "to be written", installs, proof)
