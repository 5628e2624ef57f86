"""The errors that tiletune raises on purpose. Each message is fit to show to a user."""

from collections.abc import Iterator
from contextlib import contextmanager


class TiletuneError(Exception):
    """Base of every deliberate error."""


class ProblemError(TiletuneError, ValueError):
    """One problem cannot be served. A job reports it and goes on with the others."""


class InputError(TiletuneError):
    """A call is wrong, or a file cannot be read or written. Nothing can go on."""


class StoreError(InputError):
    """The store cannot be opened, read or written."""


@contextmanager
def raised_as(kind: type[TiletuneError], place: object = None) -> Iterator[None]:
    """Raise a `ProblemError` again as `kind`, with the place in front of its text."""
    try:
        yield
    except ProblemError as error:
        raise kind(str(error) if place is None else f"{place}: {error}") from None


def blame(error: BaseException) -> str:
    """The text of one problem's failure. Ctrl-C and errors of the store are no problem's fault, and are raised."""
    link: BaseException | None = error
    while link is not None:
        if isinstance(link, KeyboardInterrupt):  # inside compiled code, numba wraps it in a SystemError
            raise KeyboardInterrupt from None
        link = link.__cause__
    if isinstance(error, StoreError):
        raise error
    if isinstance(error, TiletuneError):
        return str(error)
    return f"{type(error).__name__}: {error}".removesuffix(": ")
