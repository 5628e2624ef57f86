"""Read a bank file: one JSON object on each line."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from ....tiling.errors import InputError, ProblemError
from ....tiling.files import read_text
from ....tiling.ops.matmul.bank import OPERATOR, lookup_key
from ....tiling.ops.matmul.record import BankRecord, parse_record


class Line(NamedTuple):
    text: str
    key: bytes | None  # None for another operator's record
    knowledge: dict[str, Any]
    where: str

    @property
    def record(self) -> BankRecord:
        """A faulty one spoils only the problems that it serves, as it does on the device."""
        try:
            return parse_record(self.knowledge)
        except ProblemError as error:
            raise ProblemError(f"{self.where}: {error}") from None


def read_lines(path: Path) -> list[Line]:
    """Blank lines are left out."""
    numbered = enumerate(read_text(path).split("\n"), 1)
    return [parse_line(text.strip(), f"{path}:{number}") for number, text in numbered if text.strip()]


def parse_line(text: str, where: str) -> Line:
    try:
        record = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{where}: a bank has one whole JSON object on each line, and this is not one: {error}"
        ) from None
    if not isinstance(record, dict) or not all(
        isinstance(record.get(part), dict) for part in ("info_dict", "knowledge")
    ):
        raise InputError(f"{where}: not a bank record, which is an object with info_dict and knowledge")
    try:
        key = lookup_key(record["info_dict"]) if record.get("op", OPERATOR) == OPERATOR else None
    except ProblemError as error:
        raise InputError(f"{where}: {error}") from None
    return Line(text, key, record["knowledge"], where)
