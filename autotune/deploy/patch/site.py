"""What `patch` needs to know of one operator's place in a checkout."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ....tiling.source.patch_marks import without_patch
from ..header.contents import Item
from .source import Source


class Made(NamedTuple):
    source: str
    header: str
    installs: tuple[Item, ...]
    proof: str | None = None  # what was run to show that it is right


@dataclass
class Site(ABC):
    """Each method raises `ProblemError` for an operator that must be left alone."""

    op: str
    folder: Path

    @property
    @abstractmethod
    def header(self) -> str:
        """The name of the file that goes beside the host's."""

    @abstractmethod
    def host_file(self) -> Path: ...

    @abstractmethod
    def unpatched(self, source: Source) -> Source:
        """Exactly as before this operator's patch. Those of others in the same file stay."""

    @abstractmethod
    def patched(self, source: Source) -> Made | None:
        """`source` is unpatched. None if there is nothing to install."""

    def drafts(self, source: Source, edit: Callable[[Source], str], header: str) -> dict[Path, str]:
        """The files with this patch alone, to prove it by. That of another operator in the file may be about to go."""
        file = self.host_file()
        return {file: edit(Source(source.name, without_patch(source.text))), file.with_name(self.header): header}
