"""Run a host as it would be with a patch that is not written yet."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from ....tiling.errors import InputError
from ....tiling.source.folder import Folder
from ....tiling.source.host import Host


def drafted_host(folder: Folder, drafts: Mapping[Path, str]) -> Host:
    """`drafts` are the texts that some files would have."""
    if os.environ.get("TILETUNE_DISABLE", "") not in ("", "0"):
        raise InputError("unset TILETUNE_DISABLE: `patch` runs the patched host, and that switches the patch off")
    texts = {
        path.parent.resolve() / path.name: text.removeprefix("\ufeff").replace("\r\n", "\n")
        for path, text in drafts.items()
    }
    return Host(replace(folder, host=folder.host.with_drafts(texts)))
