"""Any failure as something to show in the page."""

import logging

from relight.errors import RelightError


def in_plain_words(error: Exception) -> RelightError:
    """An unforeseen one is also logged."""
    if isinstance(error, RelightError):
        return error
    if isinstance(error, OSError):
        return RelightError(f"{error.filename or 'A file'}: {error.strerror}")
    logging.getLogger("relight").error("unexpected failure", exc_info=error)
    return RelightError(f"Something went wrong ({type(error).__name__}); the terminal has details.")
