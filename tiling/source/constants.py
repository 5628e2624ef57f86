"""Find the named integer constants of a host, and turn them into variables in a copy of its files.

`constexpr int ROWS = 8;` becomes a function that asks the call's setting for its value, and each use of it a call.
So one build serves every value, a constant that is derived from another follows it, and each read is seen.
A variable that starts as a number and is never assigned again counts as a constant too.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from ..space import CORES
from .checkout import is_for_other_chips
from .expressions import INTEGER_TYPE, evaluate, names_in
from .folder import Folder
from .knobs import UB_BYTES
from .survey import HOST, only_infers
from .text import closing, code_of, line_of
from .values import Constant

_VARIABLE = re.compile(
    rf"(?P<specifiers>(?:\b(?:static|inline|const|constexpr)\s+)*)(?P<type>\b{INTEGER_TYPE}|\bauto\b)\s+"
    r"(?P<late>const(?:expr)?\s+)?(?P<name>\w+)\s*(?:=(?P<value>[^;{},]+)|\{(?P<braced>[^;{},]+)\}\s*);"
)
_MACRO = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(?P<name>\w+)[ \t]+(?P<value>-?\w+|\([^\n\\]*\))[ \t]*$", re.MULTILINE)
_STATEMENT_START = re.compile(r"^$|^\s*#|(?:[;{}]|(?<!:):|\]\])$")
# Places where C++ needs a constant, or where another value would only name another operand. Of a match
# with a group, only the group counts.
_FIXED_PLACES = {
    "it is a case label": r"\bcase\b[^;]*?[^:]:(?!:)",
    "the preprocessor tests it": r"^[ \t]*#[ \t]*(?:if|elif)\b.*",
    "it is the length of an array": (
        r"\b(?!return\b|else\b)\w+(?:>|\s)[\s*]*\b\w+\s*(?:\[[^\]\n]*\]\s*)+[=;{,)]"
        r"|\bTILING_DATA_FIELD_DEF_ARR\s*\([^;]*|\barray\s*<[^;>]*>"
    ),
    "it is a template argument": r"\w<[\w\s,:]+>(?=\s*(?:\(|::|\{))|\b(?:ASCENDC_TPL_\w+_DECL|REGISTER_\w+)\s*\([^;)]*",
    "it is part of a constant expression": (
        r"\b(?:static_assert|if\s+constexpr)\s*\([^;{]*|\benum\b[^;{]*\{[^}]*|\bconstexpr\b[^;(=]*=[^;]*"
    ),
    "it names a kernel or a mode": r"\bSet(?:TilingKey|ScheduleMode)\s*\((?:[^;?]*\?)?([^;]*)",
    "it is the index of an operand or an attribute": (
        r"\b(?:Get(?:Optional|Required|Dynamic)?(?:Input|Output)(?:Shape|Desc|Tensor|DataType)|SetOutputDataType"
        r"|GetAttrPointer\s*<[^;(]*>|Get(?:List)?(?:Int|Float|Bool|Str))\s*\(\s*[\w:]+"
    ),
}
_ASSERTION = re.compile(r"\b(static_assert)\s*\(")
_REQUIREMENT = "static const bool TILETUNE_UNIQUE(tiletune_holds_) = ::tiletune::Require"
NEEDS_CONSTANT = "the compiler needs it to be a constant"


@dataclass(eq=False)
class _Definition:
    name: str
    file: str
    line: int
    start: int
    end: int
    type: str  # empty for a macro or a variable, of which only the expression is rewritten
    expression: tuple[int, int]
    scope: str  # namespace, class or function
    reach: tuple[int, int]  # within its file
    is_variable: bool = False
    value: int | None = None
    knob: str = ""
    uses: list[tuple[str, int]] = field(default_factory=list)  # each file, and the end of the name in it
    fixed: str | None = None
    in_kernel: str | None = None


class HostConstants:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        owners = {unit.rpartition(f"{HOST}/")[0] for unit in folder.host_units}
        units = [unit for unit in folder.host_units if not only_infers(folder.host.texts[unit])]
        built = dict.fromkeys(name for unit in units for name in folder.host.closure(unit))
        self._own = [name for name in built if any(name.startswith(f"{owner}op_") for owner in owners)]
        self._code = {name: code_of(folder.host.texts[name]) for name in built}
        self._definitions = _definitions({name: self._code[name] for name in self._own})
        self._name_knobs()
        self._find_uses()
        self._fix_shared()
        self._fix_by_place()

    @property
    def listed(self) -> tuple[Constant, ...]:
        """Definitions of one name and one value count as one."""
        found = {}
        for each in self._definitions:
            if not is_for_other_chips(each.file) and (each.knob not in found or each.fixed):
                found[each.knob] = Constant(
                    each.knob, each.value, f"{each.file}:{each.line}", each.fixed, each.in_kernel
                )
        return tuple(found.values())

    @cached_property
    def numbers(self) -> dict[str, int]:
        """By which the program knows each knob."""
        return {knob: number for number, knob in enumerate(dict.fromkeys(each.knob for each in self._definitions))}

    @property
    def values(self) -> dict[str, int]:
        return {each.name: each.value for each in self._definitions if each.value is not None and not each.is_variable}

    def edits(self) -> dict[str, str]:
        """The new texts, in which every line stays where it was."""
        changes: dict[str, list[tuple[int, int, str]]] = defaultdict(list)
        for each in self._definitions:
            if each.fixed is None:
                changes[each.file] += self._rewritten(each)
                for file, end in each.uses if each.type else ():
                    changes[file].append((end, end, "()"))
                for file, end in each.uses:
                    around = (word for word, stop in self._assertions.get(file, ()) if word[1] < end <= stop)
                    changes[file] += [(*word, _REQUIREMENT) for word in around]
        texts = {}
        for file, changed in changes.items():
            text = self._folder.host.texts[file]
            for start, end, new in sorted(set(changed), reverse=True):
                text = text[:start] + new + "\n" * text.count("\n", start, end) + text[end:]
            texts[file] = text
        return texts

    def fix_at(self, places: Iterable[tuple[str, int]]) -> bool:
        """Leave alone the constants on these lines, which did not compile. False if there are none."""
        wanted, fixed = set(places), False
        for each in self._definitions:
            lines = {(file, line_of(self._code[file], end)) for file, end in each.uses} | {(each.file, each.line)}
            if each.fixed is None and lines & wanted:
                self._fix(each, NEEDS_CONSTANT)
                fixed = True
        return fixed

    def fix_all(self, reason: str) -> None:
        for each in self._definitions:
            self._fix(each, reason)

    @cached_property
    def _assertions(self) -> dict[str, list[tuple[tuple[int, int], int]]]:
        """Each `static_assert` that can be tested at run time instead: the place of that word, and where it ends."""

        def of(code: str) -> Iterator[tuple[tuple[int, int], int]]:
            for found in _ASSERTION.finditer(code):
                if _scope(code, found.start())[0] != "class":
                    yield found.span(1), closing(code, found.end() - 1)

        return {file: list(of(self._code[file])) for file in self._own}

    def _rewritten(self, each: _Definition) -> list[tuple[int, int, str]]:
        """What takes the place of the text before the expression, and of that after it."""
        start, end = each.expression
        number = self.numbers[each.knob]
        if not each.type:
            return [(start, start, f"(::tiletune::Constant<{number}>("), (end, end, "))")]
        kind = "" if each.type == "auto" else f", {each.type}"
        body = f" {{ return ::tiletune::Constant<{number}{kind}>("
        if each.scope == "function":
            return [
                (each.start, start, f"static const auto {each.name} = []() -> auto&{body}"),
                (end, each.end, "); };"),
            ]
        return [(each.start, start, f"static const {each.type}& {each.name}(){body}"), (end, each.end, "); }")]

    def _name_knobs(self) -> None:
        meanings = defaultdict(set)
        for each in self._definitions:
            meanings[each.name].add(each.value if each.value is not None else id(each))
        for each in self._definitions:
            place = f"@{each.file.rpartition('/')[2]}:{each.line}"
            is_clear = len(meanings[each.name]) == 1 and each.name not in (CORES, UB_BYTES)
            each.knob = each.name if is_clear else each.name + place

    def _find_uses(self) -> None:
        """A name means the innermost definition that reaches it."""
        named = defaultdict(list)
        for each in self._definitions:
            named[each.name].append(each)
        for file, code in self._code.items():
            included = set(self._folder.host.closure(file)) - {file}
            for word in re.finditer(r"\b[A-Za-z_]\w*", code):
                if word[0] not in named:
                    continue
                at, same = word.start(), named[word[0]]
                if any(each.file == file and each.start <= at < each.expression[0] for each in same):
                    continue
                local = [each for each in same if each.file == file and each.reach[0] <= at < each.reach[1]]
                outer = [each for each in same if each.file in included and each.scope != "function"]
                inner = [each for each in local if each.scope == "function"]
                for each in inner[-1:] or local + outer:
                    each.uses.append((file, word.end()))
                    if _is_declared_again(code, word):
                        self._fix(each, "its name also means something else")

    def _fix_shared(self) -> None:
        kernel = self._folder.kernel.texts
        defined = _definitions({name: code_of(text) for name, text in kernel.items()})
        theirs = {each.name: each for each in defined if not each.is_variable}
        for each in self._definitions:
            if each.file in kernel or each.name in theirs:
                there = each if each.file in kernel else theirs[each.name]
                each.in_kernel = f"{there.file}:{there.line}"
                self._fix(each, "the kernel compiles it in too")
            elif is_for_other_chips(each.file):
                self._fix(each, "it is for another chip")

    def _fix_by_place(self) -> None:
        for file in self._own:
            code = self._code[file]
            rewritten = [(each.start, each.end) for each in self._definitions if each.file == file and each.type]
            for start, end in [*rewritten, *(word for word, _ in self._assertions[file])]:  # these need no constants
                code = code[:start] + ";" * (end - start) + code[end:]
            uses = [(end, each) for each in self._definitions for name, end in each.uses if name == file]
            for reason, pattern in _FIXED_PLACES.items() if uses else ():
                for place in re.finditer(pattern, code, re.MULTILINE):
                    for each in (each for end, each in uses if place.start(place.lastindex or 0) < end <= place.end()):
                        self._fix(each, reason)

    def _fix(self, definition: _Definition, reason: str) -> None:
        """What it is derived from stays constant too, and so does all that one use of its name may mean."""
        if definition.fixed:
            return
        definition.fixed = reason
        start, end = definition.expression
        shared = set(definition.uses)
        for each in self._definitions:
            if each.knob == definition.knob or not shared.isdisjoint(each.uses):
                self._fix(each, reason)
            elif any(file == definition.file and start < at <= end for file, at in each.uses):
                self._fix(each, f"{definition.name} is derived from it, and {reason.replace('it ', 'that ', 1)}")


def _is_declared_again(code: str, word: re.Match[str]) -> bool:
    before = re.search(r"(\w+)\s+\Z", code[max(0, word.start() - 40) : word.start()])
    is_typed = before and before[1] not in ("return", "case", "else", "if", "elif", "ifdef", "ifndef", "define")
    return bool(is_typed or re.match(r"\s*(?:=(?!=)|\()", code[word.end() : word.end() + 20]))


def _definitions(codes: dict[str, str]) -> list[_Definition]:
    """Those whose values are made of literals and of each other."""
    waiting = [each for file, code in codes.items() for each in _candidates(file, code)]
    found: list[_Definition] = []
    while ready := [each for each in waiting if _is_constant(each, codes[each.file], found)]:
        for each in ready:
            nearest = sorted(found, key=lambda other: (other.file == each.file, other.start < each.start))
            values = {other.name: other.value for other in nearest if other.value is not None and not other.is_variable}
            each.value = evaluate(codes[each.file][slice(*each.expression)], values)
        found += ready
        waiting = [each for each in waiting if each not in ready]
    return sorted(found, key=lambda each: (each.file, each.start))


def _is_constant(each: _Definition, code: str, found: list[_Definition]) -> bool:
    def reaches(other: _Definition) -> bool:
        is_near = other.file == each.file and other.reach[0] <= each.start < other.reach[1]
        return not other.is_variable and (other.scope != "function" or is_near)

    names = names_in(code[slice(*each.expression)])
    return names is not None and all(any(other.name == name and reaches(other) for other in found) for name in names)


def _candidates(file: str, code: str) -> Iterator[_Definition]:
    for found in _MACRO.finditer(code):
        reach = found.end(), len(code)
        line = line_of(code, found.start("name"))
        yield _Definition(found["name"], file, line, *found.span(), "", found.span("value"), "namespace", reach)
    for found in _VARIABLE.finditer(code):
        value = "value" if found["value"] else "braced"
        is_variable = "const" not in found["specifiers"] + (found["late"] or "")
        is_number = evaluate(found[value], {}) if is_variable else names_in(found[value]) is not None
        if is_number and _STATEMENT_START.search(code[: found.start()].rstrip().rpartition("\n")[2]):
            scope, reach = _scope(code, found.start())
            if is_variable and (scope == "class" or not _is_only_read(found["name"], code[found.end() : reach[1]])):
                continue
            name, kind, line = found["name"], "" if is_variable else found["type"], line_of(code, found.start("name"))
            yield _Definition(name, file, line, *found.span(), kind, found.span(value), scope, reach, is_variable)


def _is_only_read(name: str, code: str) -> bool:
    return not re.search(rf"\b{name}\s*(?:(?:[-+*/%&|^]|<<|>>)?=(?!=)|\+\+|--)|(?:\+\+|--|[(,]\s*&)\s*{name}\b", code)


def _scope(code: str, at: int) -> tuple[str, tuple[int, int]]:
    """What kind of braces hold a definition, and the part of its file in which its name means it."""
    opened: list[int] = []
    for brace in re.compile("[{}]").finditer(code, 0, at):
        opened = [*opened, brace.start()] if brace[0] == "{" else opened[:-1]
    head = re.split(r"[;{}]", code[max(0, opened[-1] - 400) : opened[-1]])[-1] if opened else "namespace"
    if re.search(r"\b(?:namespace[\w\s:]*|extern\s*)\Z", head):
        return "namespace", (at, len(code))
    if re.search(r"\b(?:class|struct)\s+\w+[^()]*\Z", head):
        return "class", (opened[-1], len(code))
    return "function", (at, closing(code, opened[-1]))
