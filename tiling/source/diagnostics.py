"""Turn a compiler's output into one message, with the user's file and line."""

import os
import re
from pathlib import Path

from ..errors import ProblemError

_ERROR = re.compile(r"^(?:(?P<file>[^\n:]+):(?P<line>\d+):(?:\d+:)? )?(?:.*?: )??(?:fatal )?error: (?P<text>.*)", re.M)
_LINK_ERROR = re.compile(r"(?:undefined reference to|multiple definition of|undefined symbol:|duplicate symbol:).*")
# Users' files have names relative to their folder, and ours are absolute.
_USER_PLACE = re.compile(r"^(?P<file>(?:[^/\s:][^\n:]*)?/[^\n:]+):(?P<line>\d+):\d+: (?!warning)", re.M)
_UNKNOWN_NAME = re.compile(
    r"'([^']+)' (?:was not declared|has not been declared|is not a member of|does not name a|in namespace .* does not)"
    r"|(?:no member named|undeclared identifier|unknown type name|no template named|no type named) '([^']+)'"
    r"|there are no arguments to '([^']+)' that depend"
)
_UNKNOWN_OVERLOAD = re.compile(r"no matching (?:member )?function for call to '(?:[^'(]*::)?(\w+)")
_LONGEST = 400
_MOST_HEADERS = 4


class CompileError(ProblemError):
    """`output` is all that the compiler said."""

    output = ""
    lacks_a_name = False  # or an overload

    def with_missing(self, headers: list[str]) -> "CompileError":
        """Adds the includes that were skipped, since one of them may hold the name that is unknown."""
        if headers and self.lacks_a_name:
            self.args = (f"{self}. These includes were not found: {', '.join(headers[:_MOST_HEADERS])}",)
        return self


def is_about_source(output: str) -> bool:
    """Whether the same source would fail again, as it would not after a full disk or a lack of memory."""
    is_located = any(error["file"] for error in _ERROR.finditer(output))
    return is_located and not re.search("No space left|quota exceeded|out of memory|memory exhausted", output)


def user_places(output: str) -> list[tuple[str, int]]:
    """Each line of the user's files that the messages point to."""
    places = _USER_PLACE.finditer(output)
    return [(place["file"], int(place["line"])) for place in places if not place["file"].startswith("/")]


def compile_error(output: str, what: str, api: str, base: Path | None) -> CompileError:
    """`base` is the folder to which the names of the user's files are relative."""
    message = _first_message(output, base)
    lack = _lack_in(message)
    remark = f". Neither the source nor tiletune's model of {api} {lack}" if lack else ""
    error = CompileError(f"{what} does not compile: {message}{remark}")
    error.output, error.lacks_a_name = output, lack is not None
    return error


def _lack_in(message: str) -> str | None:
    if name := _UNKNOWN_NAME.search(message):
        return f"declares {next(filter(None, name.groups()))}"
    name = _UNKNOWN_OVERLOAD.search(message)
    return f"has this overload of {name[1]}" if name else None


def _first_message(output: str, base: Path | None) -> str:
    first = _ERROR.search(output)
    if first is None or not first["file"]:
        found = _LINK_ERROR.search(output) or first
        return (found[0] if found else output.strip() or "the compiler failed without a message")[:_LONGEST]
    file, line, text = first["file"], int(first["line"]), first["text"][:_LONGEST]
    if file.startswith("/"):  # within a header of ours: g++ names the caller before the error, clang after it
        before, after = user_places(output[: first.start()]), user_places(output[first.end() :])
        file, line = next(iter(before or after), (file, line))
    return f"{os.path.normpath(base / file) if base else file}:{line}: {text}"
