"""What a kernel's simulated times and bits depend on, besides its source. A lookup reads it, so nothing is compiled."""

from functools import lru_cache
from pathlib import Path

from ...tiling.digest import digest
from ...tiling.source.folder import Folder
from ...tiling.source.text import code_of
from . import vendor
from .program import MODEL


def model_version(folder: Folder) -> str:
    """A digest of the model of the API, and of the routines that this kernel takes from the user's vendor library."""
    return _version(folder, vendor.library_folder())


@lru_cache(maxsize=64)
def _version(folder: Folder, _library: Path | None) -> str:
    routines = vendor.routines_for("\n".join(map(code_of, folder.kernel.texts.values())))
    return digest([MODEL.digest, dict(routines.files) if routines else None])
