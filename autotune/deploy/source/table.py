"""Write the header of an operator from source: lookup.h, filled with its definition and its entries.

The words here are those that `Call` and `Entry` in lookup.h read.
"""

import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from string import Template
from textwrap import fill
from typing import Any

from ....tiling.source.definition import DTYPE_NAMES, DTYPE_NUMBERS, Attribute, Definition
from ....tiling.source.operator import present
from ....tiling.source.values import Invocation, Operand
from ....tiling.source.wire import packed_values
from ..header import shared_log
from ..header.arrays import braced, literal
from ..outcome import NOTICE
from .entries import TableEntry

Words = tuple[int, ...]
_CODES = {"bool": "?", "float": "f", "int": "q"}


def render(op_type: str, definition: Definition, entries: Sequence[TableEntry], asks_for_determinism: bool) -> str:
    """`op_type` is the name in the wrapper. Only numbers and the definition's own names reach the text."""
    platforms = (entry.case.platform for entry in entries)
    chips = sorted({(chip.vector_cores, chip.usable_ub_bytes): chip for chip in platforms}.items())
    inputs = (braced(literal(each.name), _flag(each.host_reads_values)) for each in definition.inputs)
    attrs = (braced(literal(each.name), f"'{each.type.split()[-1][0]}'", _depth(each)) for each in definition.attrs)
    groups: dict[tuple[int, int, int, Words], list[tuple[Words, TableEntry]]] = defaultdict(list)
    for entry in entries:
        call, fields = _call(definition, entry.case.form.invocation), _fields(entry)
        groups[len(call), len(entry.own.data), len(entry.tuned.data), fields].append(((*call, *_answers(entry)), entry))
    rendered = [_group(number, key, groups[key]) for number, key in enumerate(sorted(groups))]
    lines = [
        f"constexpr char kType[] = {literal(definition.type)};",
        f"constexpr bool kHostAsksForDeterminism = {_flag(asks_for_determinism)};",
        _array("const char*", "kDtypes", map(literal, DTYPE_NAMES.values())),
        _array("Input", "kInputs", [*inputs, "{}"]),
        _array("Attribute", "kAttributes", [*attrs, "{}"]),
        _array("Chip", "kChips", [*(braced(literal(chip.name), *sizes) for sizes, chip in chips), "{}"]),
        *(arrays for arrays, _ in rendered),
        _array("Group", "kGroups", [*(group for _, group in rendered), "{}"]),
    ]
    measured = sum(entry.outcome.evidence == "measured" for entry in entries)
    summary = f"Entries: {len(entries)} ({measured} measured on a device, {len(entries) - measured} simulated)."
    skeleton = Path(__file__).with_name("lookup.h").read_text(encoding="utf-8")
    parts = {"table": "\n".join(["", *lines]), "log": shared_log().removeprefix("// ")}
    return Template(skeleton.replace("_TYPE", f"_{op_type}")).substitute(parts, summary=summary, notice=NOTICE)


def _group(number: int, key: tuple[int, int, int, Words], rows: list[tuple[Words, TableEntry]]) -> tuple[str, str]:
    """Its arrays, and its item in the list of groups."""
    *lengths, fields = key
    rows.sort(key=lambda row: row[0])
    columns, varying = list(zip(*(words for words, _ in rows))), dict[Words, int]()
    places = [varying.setdefault(column, len(varying) + 1) if len(set(column)) > 1 else 0 for column in columns]
    names = [f"k{part}{number}" for part in ("First", "Places", "Fields", "Cells")]
    cells = "".join(
        f"    {''.join(f'{column[row]},' for column in varying) or '0,'}  // {_remark(entry)}\n"
        for row, (_, entry) in enumerate(rows)
    )
    arrays = [_array("Word", name, map(str, words)) for name, words in zip(names, (rows[0][0], places, fields or [0]))]
    arrays.append(f"constexpr Word {names[-1]}[] = {{\n{cells}}};")
    return "\n" + "\n".join(arrays), braced(*lengths, len(rows), len(varying), *names)


def _remark(entry: TableEntry) -> str:
    shapes = (list(each.shape) for each in present(entry.case.form.invocation.inputs)[:1])
    return f"{str(next(shapes, '')).replace(' ', '')} {entry.outcome.speedup:.2f}x {entry.outcome.evidence}"


def _array(element: str, name: str, items: Iterable[str]) -> str:
    """A line is never broken within an item, whose literals may hold spaces."""
    whole = ", ".join(item.replace(" ", "\0") for item in items)
    text = f"constexpr {element} {name}[] = {{{whole}}};"
    return fill(text, 120, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False).replace("\0", " ")


def _flag(value: bool) -> str:
    return "true" if value else "false"


def _depth(attribute: Attribute) -> int:
    return attribute.type.count("list of")


def _words(data: bytes) -> Words:
    return struct.unpack(f"<{-(-len(data) // 4)}I", data + bytes(-len(data) % 4))


def _counted(data: bytes) -> Words:
    return len(data), *_words(data)


def _wide(*numbers: int) -> Words:
    return _words(struct.pack(f"<{len(numbers)}Q", *numbers))


def _call(definition: Definition, call: Invocation) -> Words:
    chip, outputs = call.platform, present(call.outputs)
    words = [chip.vector_cores, chip.usable_ub_bytes, 0, len(present(call.inputs))]
    for parameter, operands in zip(definition.inputs, call.inputs):
        words.append(len(operands))
        for operand in operands:
            words += _tensor(operand)
            if parameter.host_reads_values:
                words += _counted(packed_values(operand, operand.values) if operand.values else b"")
    words += [len(outputs), *(word for operand in outputs for word in _tensor(operand))]
    for attribute in definition.attrs:
        words += _attribute(attribute, call.attrs[attribute.name])
    return tuple(words)


def _tensor(operand: Operand) -> Words:
    return DTYPE_NUMBERS[operand.dtype], len(operand.shape), *_wide(*operand.shape)


def _attribute(attribute: Attribute, value: Any) -> Iterator[int]:
    if attribute.type == "str":
        yield from _counted(value.encode())
        return
    depth = _depth(attribute)
    if depth == 2:
        yield len(value)
    for numbers in ([[value]], [value], value)[depth]:
        yield from _counted(struct.pack(f"<{len(numbers)}{_CODES[attribute.type.split()[-1]]}", *numbers))


def _fields(entry: TableEntry) -> Words:
    """A struct that is copied from the stack brings along whatever lay in its padding."""
    mask = bytearray(len(entry.own.data))
    for field in entry.case.rule.struct.fields.values():
        mask[field.offset : field.offset + field.size] = b"\xff" * field.size
    return _words(bytes(255 if byte else bits for bits, byte in zip(mask, entry.own.data)))


def _answers(entry: TableEntry) -> Words:
    own, tuned = entry.own, entry.tuned
    return (
        *(*_wide(own.key), own.block_dim, *_words(own.data)),
        *(*_wide(tuned.workspace_bytes - own.workspace_bytes, tuned.key), tuned.block_dim, *_words(tuned.data)),
        int(entry.outcome.evidence == "measured"),
    )
