"""Tell a store from anything else, and its format, by reading alone and without importing Alembic."""

from collections.abc import Callable, Sequence

from ..tiling.errors import StoreError
from .location import Location
from .rows import RECORDS, Row

FORMATS = "0001", "0002"  # the revisions in migrations/versions
FORMAT = FORMATS[-1]
VERSION_TABLE = "alembic_version"


def store_format(location: Location, execute: Callable[[str], Sequence[Row]]) -> str | None:
    """The format of a store, or None for a place where one may be created. Anything else is refused."""
    ours = {RECORDS.name, VERSION_TABLE}
    if location.path:
        names = {name for (name,) in execute("SELECT name FROM sqlite_master")}
        if not names and not any(execute(f"PRAGMA {mark}")[0][0] for mark in ("application_id", "user_version")):
            return None
    else:
        # A server's schema may be shared with tables that do not clash with ours.
        names = {name for (name,) in execute("SELECT tablename FROM pg_tables WHERE schemaname = current_schema()")}
        if not names & ours:
            return None
    if not ours <= names:
        raise StoreError(f"{location} is not a tiletune store: the database belongs to something else")
    revisions = [revision for (revision,) in execute(f"SELECT version_num FROM {VERSION_TABLE}")]
    if len(revisions) != 1:
        raise StoreError(f"the store {location} is damaged: it does not name one format")
    if revisions[0] not in FORMATS:
        raise StoreError(
            f"the store {location} comes from a newer release of tiletune "
            f"(its format is {revisions[0]}, this release reads up to {FORMAT}): upgrade tiletune"
        )
    return str(revisions[0])
