"""The CANN release that is installed on this host. A kit's runner looks in the same places."""

import os
import re
from contextlib import suppress
from pathlib import Path


def installed_release() -> str | None:
    """`TILETUNE_CANN`, else the version of the operator package that the vendor's `set_env.sh` points to."""
    if stated := os.environ.get("TILETUNE_CANN", "").strip():
        return stated
    if folder := os.environ.get("ASCEND_OPP_PATH"):
        with suppress(OSError, UnicodeError):
            if found := re.search(r"^Version=(\S+)", Path(folder, "version.info").read_text(encoding="utf-8"), re.M):
                return found[1]
    return None
