"""Find a platform: a shipped chip by name, or a file. The files' validator is too slow to load for every lookup."""

from .platform import Platform
from .shipped_chips import chip_names as chip_names
from .shipped_chips import shipped


def find_platform(spec: str) -> Platform:
    """Look up a chip's name, or load a file that ends in `.ini` or `.toml`."""
    if spec.lower().endswith((".ini", ".toml")):
        from .platform_file import load

        return load(spec)
    return shipped(spec)
