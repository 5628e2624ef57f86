"""How tiletune's own patches are marked in a host file, so that the author's text can be had again.

A port's patch adds a lookup to the end of the host function. That of an operator from source wraps the function where
it is registered.
"""

import re

from .text import closing, code_of

HEADER = "tiletune_table.h"
ADDED = "  // added by tiletune patch"
INCLUDE = f'#include "{HEADER}"{ADDED}'
KEPT = "const ge::graphStatus tiletune_status ="  # takes the place of the word `return`
BEGIN = "    // Begin of tiletune's patch. `tiletune patch` rewrites these lines, and its --undo removes them."
END = "    // End of tiletune's patch."
WRAPPER = "TILETUNE_PATCH"
_SPLIT_RETURN = re.compile(
    rf"{re.escape(BEGIN)}\r?\n(?P<indent>[ \t]*){re.escape(KEPT)}(?P<call>.*?\n)"
    rf"    if \(tiletune_status != .*?{re.escape(END)}\r?\n",
    re.DOTALL,
)
_ADDED_LINES = re.compile(
    rf"^[ \t]*{re.escape(BEGIN.strip())}.*?{re.escape(END.strip())}\r?(?:\n|\Z)|{re.escape(INCLUDE)}\r?\n",
    re.DOTALL | re.MULTILINE,
)
_WRAPPED = re.compile(rf'\b{WRAPPER}\(\s*(\w+),|"tiletune_(\w+)_table\.h"')


def header_of(op_type: str) -> str:
    return f"tiletune_{op_type}_table.h"


def wrapped_types(text: str) -> list[str]:
    """The operators from source that a file has a patch for."""
    return sorted({wrapped or included for wrapped, included in _WRAPPED.findall(text)})


def without_lookup(text: str) -> str:
    return _ADDED_LINES.sub("", _SPLIT_RETURN.sub(lambda found: f"{found['indent']}return{found['call']}", text))


def without_wrapper(text: str, op_type: str) -> str:
    text = re.sub(rf'#include "{re.escape(header_of(op_type))}"{ADDED}\r?\n', "", text)
    while found := re.search(rf"\b{WRAPPER}(\()\s*{re.escape(op_type)},", code := code_of(text)):
        end = closing(code, found.start(1))
        text = text[: found.start()] + text[found.end() : end].removeprefix(" ") + text[end + 1 :]
    return text


def without_patch(text: str) -> str:
    if "tiletune" not in text and WRAPPER not in text:
        return text
    for op_type in wrapped_types(text):
        text = without_wrapper(text, op_type)
    return without_lookup(text)
