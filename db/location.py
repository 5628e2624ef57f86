"""Where a store is: an SQLite file or a PostgreSQL URL. A password goes to the driver and nowhere else."""

import os
import re
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import TypeAlias
from urllib.parse import quote, quote_plus, unquote

from ..tiling.errors import StoreError

_SERVER_FORM = "a PostgreSQL store is written postgresql://USER:PASSWORD@HOST:PORT/DATABASE"
_OPTION = re.compile(r"\?\w+=")
_MISTYPED_URL = re.compile(r"^postgres(ql)?(\+\w+)?:|\bpassword\s*=", re.IGNORECASE)


@dataclass(frozen=True, repr=False)
class Location:
    """A store's address. `str` and `repr` are safe to show; `url` is not."""

    shown: str
    path: Path | None = None  # absolute; None for a server
    url: str | None = None  # None for a file
    secrets: tuple[str, ...] = field(default=(), compare=False)

    def __str__(self) -> str:
        return self.shown

    def __repr__(self) -> str:
        return f"Location({self.shown!r})"

    def redact(self, text: str) -> str:
        """Hide this location's passwords in text that a driver wrote."""
        for secret in sorted(self.secrets, key=len, reverse=True):
            text = text.replace(secret, "***")
        return text


Db: TypeAlias = str | os.PathLike[str] | Location | None


def locate(db: Db = None) -> Location:
    """Resolve `db`, else `TILETUNE_DB`, else the per-user default. Opens and creates nothing."""
    if isinstance(db, Location):
        return db
    text = os.fspath(db or os.environ.get("TILETUNE_DB") or _default_path())
    if "://" in text:
        scheme, _, rest = text.strip().partition("://")
        dialect = scheme.partition("+")[0].lower()
        if dialect in ("postgresql", "postgres"):
            return _server(rest)
        if dialect != "sqlite":
            raise StoreError("a store's URL must start with sqlite:/// or postgresql://")
        text = _sqlite_path(rest)
    # Lookups resolve their store on every call, and building a Path costs as much as the query.
    text = os.path.expanduser(text)  # noqa: PTH111
    return _file(text, "" if text.startswith(os.sep) else os.getcwd())  # noqa: PTH109


def _default_path() -> Path:
    import platformdirs

    return platformdirs.user_data_path("tiletune", appauthor=False) / "store.db"


@lru_cache(maxsize=64)
def _file(text: str, working_directory: str) -> Location:
    if _MISTYPED_URL.search(text):
        raise StoreError(_SERVER_FORM)
    if "\0" in text:
        raise StoreError("a store's path cannot hold a NUL character")
    path = os.path.normpath(Path(working_directory, text))
    return Location(path, path=Path(path))


def _sqlite_path(rest: str) -> str:
    if not rest.startswith("/") or rest in ("/", "/:memory:") or _OPTION.search(rest):
        raise StoreError("an SQLite URL must name a file and no options: sqlite:///relative.db, sqlite:////absolute.db")
    return unquote(rest[1:])


@lru_cache(maxsize=64)
def _server(rest: str) -> Location:
    from sqlalchemy import make_url  # a server's store loads SQLAlchemy anyway

    try:
        url = make_url(f"postgresql://{rest}")
    except ValueError:  # its text would quote what it took for the port
        url = None
    if url is None or ":" in (url.database or ""):
        raise StoreError(_SERVER_FORM)
    # With a stray @, part of a password would pass for the host, and be shown and sent to the resolver.
    if (rest.count("@") > 1 and url.password) or _OPTION.search(rest.rpartition("@")[0]):
        raise StoreError("the store's URL is ambiguous: in a password or an option, write @ as %40 and ? as %3F")
    options = (values for name, values in url.normalized_query.items() if name.lower().endswith("password"))
    secrets = filter(None, [url.password, *chain.from_iterable(options)])
    spellings = {spell(secret) for secret in secrets for spell in (str, quote, quote_plus)}
    shown = url.set(query={}).render_as_string(hide_password=True)  # any option may be a secret
    return Location(shown, url=f"postgresql+psycopg://{rest}", secrets=tuple(spellings))
