"""Find a kernel's entry function, and take the host's side out of a file that holds both. Edits keep every line."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..errors import ProblemError
from .survey import squeezed
from .text import closing, code_of

ENTRY = "tiletune_entry"  # an entry's own name, such as `div`, may be taken in the C library
_ENTRY = re.compile(r"__global__\b[^;{}#]*?\bvoid\s+(?:__\w+__\s+)*(?P<name>\w+(?:\s*##\s*\w+)*)\s*\(")
_QUALIFIER = re.compile(r"\b(?:const|__gm__|__restrict\w*)\b|\\")
_PARAMETER = re.compile(r"([^,]+?)\b(\w+)\s*(?:=[^,]*)?(?:,|$)")
_TEMPLATE = re.compile(r"\btemplate\s*<[^;{}]*$")
_SCOPE = re.compile(r'(?:\bnamespace\s*(?P<name>[\w:]*)|\bextern\s*"[^"]*")\s*$')
_LAUNCH = re.compile(r"<<<.*?>>>", re.DOTALL)
_ON_DEVICE = re.compile(r"__(?:aicore|global|vector|simd\w*)__|\b(?:constexpr|consteval)\b[^=]*\(")
_ON_HOST = re.compile(r"\bacl[A-Za-z]+|\bACL_|\bMsprof")
_FUNCTION = re.compile(r"\)\s*(?:const|noexcept|\s)*$")


class Parameter(NamedTuple):
    name: str
    type: str  # as the source spells it, less its qualifiers

    @property
    def is_pointer(self) -> bool:
        return self.type == "GM_ADDR" or "*" in self.type


class Entry(NamedTuple):
    name: str
    file: str | None = None  # None if a macro makes the function
    scope: str = ""
    is_template: bool = True
    parameters: tuple[Parameter, ...] = ()

    def renamed(self, texts: Mapping[str, str]) -> dict[str, str]:
        """Every definition is renamed, since conditions may choose among several."""
        edited = dict(texts)
        if self.file:
            for found in reversed(list(_ENTRY.finditer(code_of(texts[self.file])))):
                if found["name"] == self.name:
                    start, end = found.span("name")
                    edited[self.file] = edited[self.file][:start] + ENTRY + edited[self.file][end:]
        return edited


def find_entry(texts: Mapping[str, str], wanted: str) -> Entry:
    """The function of that name, less any template arguments, or else the only one. The main file's text is first."""
    wanted = wanted.partition("<")[0].strip()
    found = [entry for file, text in texts.items() for entry in _entries(file, code_of(text))]
    entries = [entry for entry in found if entry.file]
    if named := [entry for entry in entries if squeezed(entry.name) == squeezed(wanted)]:
        return named[0]._replace(is_template=any(entry.is_template for entry in named))
    for entry in found:
        if entry.file is None and any(part.strip() in wanted for part in entry.name.split("##")):
            return entry._replace(name=wanted)
    own = [entry for entry in entries if entry.file == next(iter(texts))] or entries
    names = list(dict.fromkeys(entry.name for entry in own))
    if len(names) > 1:
        raise ProblemError(f"{own[0].file} has no kernel named {wanted}; it has {', '.join(names)}")
    return own[0] if own else Entry(wanted)


def _entries(file: str, code: str) -> Iterator[Entry]:
    for found in _ENTRY.finditer(code):
        listed = _QUALIFIER.sub("", code[found.end() : closing(code, found.end() - 1)])
        parameters = tuple(Parameter(name, " ".join(kind.split())) for kind, name in _PARAMETER.findall(listed))
        line_start = code.rfind("\n", 0, found.start()) + 1
        if "\\" in code[line_start : code.find("\n", found.end())] or code[:line_start].endswith("\\\n"):
            yield Entry(found["name"], parameters=parameters)  # within a macro
            continue
        scopes = (name for name, start, end in _scopes(code, 0, len(code)) if start < found.start() < end and name)
        yield Entry(
            found["name"],
            file,
            "".join(f"::{name}" for name in scopes),
            bool(_TEMPLATE.search(code, max(0, found.start() - 2000), found.start())),
            parameters,
        )


def _blocks(code: str, start: int, end: int) -> Iterator[tuple[int, int, int]]:
    """Each outermost pair of braces: where its declaration starts, and where it opens and closes."""
    while (opening := code.find("{", start, end)) >= 0:
        after_directive = [line.end() for line in re.finditer(r"^[ \t]*#.*\n", code[start:opening], re.MULTILINE)]
        head = max(start + max(after_directive, default=0), code.rfind(";", start, opening) + 1)
        stop = max(closing(code, opening), opening)
        yield head, opening, stop
        start = stop + 1


def _scopes(code: str, start: int, end: int) -> Iterator[tuple[str | None, int, int]]:
    for head, opening, stop in _blocks(code, start, end):
        if scope := _SCOPE.search(code, head, opening):
            yield scope["name"], opening + 1, stop
            yield from _scopes(code, opening + 1, stop)


def without_launches(file: str, text: str) -> str:
    """In a file that launches with `<<<>>>`, or has a `main`, every function that is not the device's is blanked."""
    code = code_of(text)
    if not (file.endswith(".asc") or _LAUNCH.search(code) or re.search(r"\bint(?:32_t)?\s+main\s*\(", code)):
        return text
    spans = [launch.span() for launch in _LAUNCH.finditer(code)]
    for start, end in [(0, len(code)), *((start, end) for _, start, end in _scopes(code, 0, len(code)))]:
        for head, opening, stop in _blocks(code, start, end):
            declaration = code[head:opening]
            if _FUNCTION.search(declaration):
                is_hosts = not _ON_DEVICE.search(declaration)
            else:  # a class that calls the host's runtime
                body = code[opening:stop]
                is_hosts = (
                    bool(_ON_HOST.search(body)) and not _ON_DEVICE.search(body) and not _SCOPE.search(declaration)
                )
            if is_hosts and "\\" not in declaration:
                spans.append((head, stop + 1))
    for start, end in spans:
        kept = re.sub(r"^(?![ \t]*#).*", lambda line: " " * len(line[0]), text[start:end], flags=re.MULTILINE)
        text = text[:start] + kept + text[end:]
    return text
