"""How tiletune's own patch is marked in a host file, so that the author's text can be had again."""

import re

HEADER = "tiletune_table.h"
INCLUDE = f'#include "{HEADER}"  // added by tiletune patch'
KEPT = "const ge::graphStatus tiletune_status ="  # takes the place of the word `return`
BEGIN = "    // Begin of tiletune's patch. `tiletune patch` rewrites these lines, and its --undo removes them."
END = "    // End of tiletune's patch."
_SPLIT_RETURN = re.compile(
    rf"{re.escape(BEGIN)}\r?\n(?P<indent>[ \t]*){re.escape(KEPT)}(?P<call>.*?\n)"
    rf"    if \(tiletune_status != .*?{re.escape(END)}\r?\n",
    re.DOTALL,
)
_ADDED_LINES = re.compile(
    rf"^[ \t]*{re.escape(BEGIN.strip())}.*?{re.escape(END.strip())}\r?(?:\n|\Z)|{re.escape(INCLUDE)}\r?\n",
    re.DOTALL | re.MULTILINE,
)


def without_patch(text: str) -> str:
    """A patch either splits a `return` statement, or only adds lines."""
    if "tiletune" not in text:
        return text
    return _ADDED_LINES.sub("", _SPLIT_RETURN.sub(lambda found: f"{found['indent']}return{found['call']}", text))
