"""The errors that tiletune raises on purpose. Each message is fit to show to a user."""


class TiletuneError(Exception):
    """Base of every deliberate error."""


class ProblemError(TiletuneError, ValueError):
    """One problem cannot be served. A job reports it and goes on with the others."""


class InputError(TiletuneError):
    """A call is wrong, or a file cannot be read or written. Nothing can go on."""


class StoreError(InputError):
    """The store cannot be opened, read or written."""
