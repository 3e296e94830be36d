"""The one exception that users are meant to see."""


class RelightError(Exception):
    """A fault that the user can mend. The message names the file or value, and the cause."""
