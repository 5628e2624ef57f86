"""Spell values as C++."""

from collections.abc import Sequence


def literal(text: str) -> str:
    """A string literal in ASCII. Users' text appears nowhere else in the header. `?` could start a trigraph."""
    data = text.encode(errors="backslashreplace")
    return '"' + "".join(chr(b) if 32 <= b < 127 and chr(b) not in '"\\?' else f"\\{b:03o}" for b in data) + '"'


def braced(*items: object) -> str:
    return "{" + ", ".join(map(str, items)) + "}"


class Array:
    """A constant array, into which others point."""

    def __init__(self, element: str, name: str) -> None:
        self.element, self.name = element, name
        self.items: list[str] = []
        self._starts: dict[tuple[str, ...], int] = {}

    def place(self, *items: str) -> int:
        """Where this run of items starts. It is appended unless it was placed before."""
        if items not in self._starts:
            self._starts[items] = len(self.items)
            self.items += items
        return self._starts[items]

    def span(self, items: Sequence[str]) -> str:
        start = self.place(*items)
        return braced(start, start + len(items))

    def __str__(self) -> str:
        body = "{\n" + "".join(f"    {item},\n" for item in self.items) + "}" if self.items else ""
        return f"inline constexpr std::array<{self.element}, {len(self.items)}> {self.name}{{{body}}};"
