"""The layouts of plain structs, read from their text. A struct with more than plain fields is skipped."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

from .expressions import evaluate
from .layouts import Layout, Member
from .text import closing, code_of

_STRUCT = re.compile(r"\b(?:struct|class)\s+(?:alignas\s*\((\d+)\)\s*)?(\w+)\s*\{")
_DECLARATOR = re.compile(r"\s*(\w+)\s*((?:\[[^\]]+\]\s*)*)(?:=.*|\{.*)?", re.DOTALL)
_MEMBERS = re.compile(r"\s*(?:(?:public|private)\s*:\s*)?(?:\w+::)*(unsigned\s+int|\w+)\s+(.*)", re.DOTALL)
_NUMBERS = {
    **{f"{kind}{8 * size}_t": (kind, size) for kind in ("int", "uint") for size in (1, 2, 4, 8)},
    **{"int": ("int", 4), "unsigned int": ("uint", 4), "size_t": ("uint", 8), "char": ("int", 1)},
    **{"half": ("float", 2), "float": ("float", 4), "double": ("float", 8), "bool": ("bool", 1)},
}


def plain_layouts(texts: Iterable[str], constants: Mapping[str, int]) -> dict[str, Layout]:
    """`constants` may be the lengths of arrays."""
    found = []
    for code in map(code_of, texts):
        found += [(each, code[each.end() : closing(code, each.end() - 1)]) for each in _STRUCT.finditer(code)]
    bodies = Counter(name for name, _ in {(start[2], body) for start, body in found})
    found = [(start, body) for start, body in found if bodies[start[2]] == 1]  # or else the name is not enough
    layouts: dict[str, Layout] = {}
    alignments: dict[str, int] = {}
    for _ in range(3):  # a struct may be read before one that it holds
        for start, body in found:
            if start[2] not in layouts and (members := _members(body, layouts, alignments, constants)):
                widest = max(alignments.get(each.kind, each.size) for each in members)
                alignments[start[2]] = alignment = max(widest, int(start[1] or 1))
                layouts[start[2]] = Layout(members[-1].end + -members[-1].end % alignment, members)
    return layouts


def _members(
    body: str, layouts: Mapping[str, Layout], alignments: Mapping[str, int], constants: Mapping[str, int]
) -> tuple[Member, ...]:
    members, end = [], 0
    for statement in filter(str.strip, re.sub(r"\{[^{};]*\}", "{}", body).split(";")):
        declared = _MEMBERS.fullmatch(statement)
        if declared and declared[1] in ("static", "using"):
            continue
        if not declared or (declared[1] not in _NUMBERS and declared[1] not in layouts):
            return ()
        kind, size = _NUMBERS.get(declared[1]) or (declared[1], layouts[declared[1]].size)
        for declarator in map(_DECLARATOR.fullmatch, declared[2].split(",")):
            if declarator is None:
                return ()
            bounds = re.findall(r"\[([^\]]+)\]", declarator[2])
            length = evaluate("*".join(f"({bound})" for bound in bounds), constants) if bounds else 0
            if length is None:
                return ()
            members.append(Member(declarator[1], kind, size, length, end + -end % alignments.get(kind, size)))
            end = members[-1].end
    return tuple(members)
