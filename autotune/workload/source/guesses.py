"""Values worth trying for what a profile does not record: attributes, and the inputs that a host reads."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from ....tiling.source.definition import DTYPE_NUMBERS, Attribute, Parameter
from ....tiling.source.folder import Folder
from ....tiling.source.text import without_comments
from ....tiling.source.values import Operand
from ...evaluate.samples import draw, group_lists
from .row import Recorded, Row

_MOST_VALUES = 10  # of one attribute
# A word that the host compares with, keeps in a constant or lists in a table. The others are names in messages.
_COMPARED_WORD = re.compile(r'(?:[={]|cmp\s*\([^";]*,|compare\s*\()\s*"(\w{1,32})"|"(\w{1,32})"\s*(?:[=!]=|\})')
_AXIS = re.compile(r"(?:^|_)(?:dims?|axis|axes|dimension)$")
_DTYPE = re.compile(r"(?:^|_)dtype$|^(?:dst|dest|out|output|y)_?type$|^to$")


def attribute_values(attribute: Attribute, row: Row, folder: Folder) -> list[Any]:
    """The likeliest first. A float is never varied, since hardly any shape or block count depends on one."""
    name = attribute.name.lower()
    values: Sequence[Any] = ()
    if attribute.type == "bool":
        values = False, True
    elif attribute.type == "str":
        values = _words(folder, attribute.default)
    elif attribute.type == "int":
        dtypes = [DTYPE_NUMBERS[each.dtype] for each in row.outputs if each]
        values = dtypes if _DTYPE.search(name) else _axes(row) if _AXIS.search(name) else _counts(row)
    elif attribute.type == "list of int":
        values = [[0, count] for count in _counts(row) if count > 1] if "range" in name else _lists(row)
    elif attribute.type == "float" and attribute.default is None:
        values = [1e-5 if "eps" in name else 1.0]
    return [each for each in _distinct(values) if each != attribute.default][:_MOST_VALUES]


def input_values(parameter: Parameter, tensor: Recorded, row: Row) -> list[Any]:
    operand, first = Operand(parameter.name, *tensor), Operand("", *next(filter(None, row.inputs)))
    if "int" not in tensor.dtype:
        return [[1.0]] if operand.elements == 1 else []
    groups = [draw([operand], (domain,), seed=0)[0].tolist() for domain in group_lists(operand, first)]
    numbers = _axes(row) if _AXIS.search(parameter.name.lower()) else _counts(row)
    values = _distinct([*groups, *([number] for number in numbers), *_lists(row)])
    return [each for each in values if len(each) == operand.elements][:_MOST_VALUES]


def _distinct(values: Iterable[Any]) -> list[Any]:
    return list({repr(each): each for each in values}.values())


def _sizes(tensors: Iterable[Recorded | None]) -> list[int]:
    return [size for each in tensors if each for size in reversed(each.shape)]


def _counts(row: Row) -> list[int]:
    """An output's size that the first input lacks, such as a top-k's, may be an attribute. Modes are small numbers."""
    first = next(filter(None, row.inputs)).shape
    return [*(size for size in _sizes(row.outputs) if size not in first), 1, 0, 2, 3, -1, *_sizes(row.inputs)]


def _axes(row: Row) -> list[int]:
    return [-1, *range(max(len(each.shape) for each in row.inputs if each))]


def _lists(row: Row) -> list[list[int]]:
    """The axes that were reduced, a permutation that keeps equal sizes in order, the output's shape, or one axis."""
    source = next(filter(None, row.inputs)).shape
    target = next((each.shape for each in row.outputs if each), source)
    found = [list(target), *([axis] for axis in _axes(row)), list(range(len(source)))]
    if target != source and sorted(target) == sorted(source):
        places = {size: iter([at for at, each in enumerate(source) if each == size]) for size in source}
        found.insert(0, [next(places[size]) for size in target])
    elif target != source and len(target) == len(source):
        found.insert(0, [at for at, (old, new) in enumerate(zip(source, target)) if old != new])
    return found


@lru_cache(maxsize=64)
def _words(folder: Folder, default: str | None) -> list[str]:
    """Those nearest to the default in the host's text come first, since an attribute's choices stand together."""
    names = [name for name in folder.host.texts if not name.startswith("..") or name == folder.tiling_unit]
    text = "\n".join(without_comments(folder.host.texts[name]) for name in names)
    places = {found.start(): found[1] or found[2] for found in _COMPARED_WORD.finditer(text)}
    anchors = [at for at, word in places.items() if word.lower() == (default or "").lower()] or [0]
    return [places[at] for at in sorted(places, key=lambda at: min(abs(at - anchor) for anchor in anchors))]
