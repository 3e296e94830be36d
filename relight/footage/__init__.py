"""Decoding, encoding and colour. Nothing here knows about light."""

from pathlib import Path

from relight.errors import RelightError
from relight.footage.images import ImageSource
from relight.footage.naming import IMAGE_SUFFIXES, find_sequence
from relight.footage.source import Plate, Source
from relight.footage.video import VideoSource

__all__ = ["Plate", "Source", "open_source"]


def open_source(path: str | Path, fps: float | None = None) -> Source:
    """A video, a still, or a sequence named by its folder or a pattern such as `a.####.exr`."""
    if "://" in str(path):
        raise RelightError(f"{path}: footage must be a local file; URLs are not followed")
    path = Path(path).absolute()
    try:
        if not path.is_file():
            return ImageSource(path, find_sequence(path), fps)
        if not path.stat().st_size:
            raise RelightError(f"{path}: the file is empty")
        if path.suffix.lower() in IMAGE_SUFFIXES:
            return ImageSource(path, {1: path}, fps)
        return VideoSource(path)
    except OSError as error:
        raise RelightError(f"{path}: {error.strerror}") from error
