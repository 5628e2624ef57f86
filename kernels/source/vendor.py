"""The user's own copy of the vendor's high-level library, which runs on top of the model of the basic API."""

from ...tiling.source.toolchain import Unit


def routines_for(code: str) -> Unit | None:
    return None
