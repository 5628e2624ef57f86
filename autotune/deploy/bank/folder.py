"""A folder that `TUNE_BANK_PATH` can name: the bank files in it, and a list of the lines that tiletune wrote.

The list is what tells our lines from the user's. It also keeps any line of the user's that one of ours replaced.
"""

import json
import stat
from pathlib import Path, PurePosixPath
from typing import Any

from ....tiling.errors import InputError
from ....tiling.files import read_text
from ....tiling.writing import claim, write_file
from ...workload.bank.lines import Line, parse_line, read_lines

LIST_NAME = "tiletune-bank.json"
_OPENING = '{\n "format": "tiletune-bank"'


class BankFolder:
    def __init__(self, root: Path) -> None:
        if root.exists() and not root.is_dir():
            raise InputError(f"{root} is a file; --out must be the folder that TUNE_BANK_PATH will name")
        claim(root / LIST_NAME, _OPENING)
        self.root, self._ours = root, _read_list(root / LIST_NAME)
        self._lines: dict[PurePosixPath, list[Line]] = {}
        self._changed: set[PurePosixPath] = set()

    def lines_for(self, file: PurePosixPath, key: bytes) -> list[Line]:
        if file not in self._lines:
            self._lines[file] = _read_writable(self.root / file)
        return [line for line in self._lines[file] if line.key == key]

    def is_ours(self, file: PurePosixPath, line: Line) -> bool:
        return (str(file), line.text) in self._ours

    def written_for(self, file: PurePosixPath, line: Line) -> str:
        """The size of the problem for which a line of ours was tuned."""
        return str(self._ours[str(file), line.text].get("size"))

    def put(self, file: PurePosixPath, text: str, about: dict[str, Any]) -> None:
        """In place of the lines that have its key."""
        line = parse_line(text, str(file))
        assert line.key
        self.take_back(file, line.key)
        replaced = [each.text for each in self.lines_for(file, line.key)]
        self._lines[file] = [*(each for each in self._lines[file] if each.key != line.key), line]
        self._ours[str(file), text] = {"file": str(file), **about, "line": text, "replaced": replaced}
        self._changed.add(file)

    def take_back(self, file: PurePosixPath, key: bytes) -> None:
        """Remove our line for this key, and restore what it replaced."""
        for line in self.lines_for(file, key):
            if self.is_ours(file, line):
                restored = [parse_line(text, LIST_NAME) for text in self._ours[str(file), line.text]["replaced"]]
                self._lines[file] = [*(each for each in self._lines[file] if each is not line), *restored]
                self._changed.add(file)

    def save(self) -> None:
        """The list goes first and last, so that it names every line of ours whenever the writing stops."""
        self._write_list()
        for file in sorted(self._changed):
            write_file(self.root / file, "".join(f"{line.text}\n" for line in self._lines[file]))
        present = {str(file): {line.text for line in lines} for file, lines in self._lines.items()}
        self._ours = {
            (file, text): entry for (file, text), entry in self._ours.items() if text in present.get(file, [text])
        }
        self._write_list()

    def _write_list(self) -> None:
        listing = {"format": "tiletune-bank", "records": list(self._ours.values())}
        write_file(self.root / LIST_NAME, json.dumps(listing, indent=1) + "\n")


def _read_writable(path: Path) -> list[Line]:
    if not path.exists():
        return []
    if not path.stat().st_mode & stat.S_IWUSR:
        raise InputError(f"{path} is read-only, and the host would then load no bank at all; make it writable")
    return read_lines(path)


def _read_list(path: Path) -> dict[tuple[str, str], dict[str, Any]]:
    try:
        entries = json.loads(read_text(path))["records"] if path.exists() and path.stat().st_size else []
        return {
            (entry["file"], entry["line"]): entry | {"replaced": [*map(str, entry["replaced"])]} for entry in entries
        }
    except (ValueError, LookupError, TypeError):
        raise InputError(f"{path} is damaged. Remove it: the records that it listed then count as yours") from None
