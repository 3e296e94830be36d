"""What every kind of footage offers."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from relight.arrays import Array
from relight.errors import RelightError
from relight.footage.naming import unnumbered

MAX_SIDE = 8192
MAX_FRAMES = 2_000_000


@dataclass(frozen=True)
class Plate:
    """One upright frame. `codes` is (H, W, 3) RGB as stored: uint8, uint16 or float32."""

    codes: Array
    alpha: Array | None = None
    decoded: av.VideoFrame | None = None  # a video's own samples
    tags: dict[str, Any] = field(default_factory=dict)  # an image's, for an output to inherit

    def resized(self, size: tuple[int, int]) -> "Plate":
        alpha = None if self.alpha is None else resized(self.alpha, size)
        return replace(self, codes=resized(self.codes, size), alpha=alpha, decoded=None)


def resized(image: Array, size: tuple[int, int]) -> Array:
    """`image` at (width, height), without aliasing."""
    # Halving is many times faster than an area filter of any other ratio.
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2))
    slight = image.shape[1] < 2 * size[0] and image.shape[0] < 2 * size[1]
    return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR if slight else cv2.INTER_AREA)


def as_float(codes: Array) -> Array:
    """Integer codes scaled to 0..1; floats as they are."""
    if codes.dtype.kind == "f":
        return codes
    return np.divide(codes, np.iinfo(codes.dtype).max, dtype=np.float32)


def check_size(path: Path, width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE:
        raise RelightError(
            f"{path}: {width}x{height} is past the limit of {MAX_SIDE} pixels a side"
        )


class Source(ABC):
    path: Path
    files: list[Path]
    width: int
    height: int
    times: Array  # seconds after the first frame
    rate: Fraction
    pixel_aspect = Fraction(1)
    first_number = 1
    timecode: str | None = None
    has_alpha = False
    has_sound = False
    is_deep = False  # more than 8 bits
    is_float = False
    color_space = "sRGB"

    def __len__(self) -> int:
        return len(self.times)

    @property
    def name(self) -> str:
        """Without a suffix or a sequence's frame mark."""
        if self.path.is_dir():
            return self.path.name
        return self.path.stem if self.path.is_file() else unnumbered(self.path)

    @property
    def aspect(self) -> float:
        """Width over height, as displayed."""
        return float(self.width * self.pixel_aspect / self.height)

    def frame_at(self, time: float) -> int:
        return max(int(np.searchsorted(self.times, time + 1e-4, "right")) - 1, 0)

    def signature(self) -> str:
        """Changes whenever a file is replaced, even by one of the same size and date."""
        stats = [file.stat() for file in self.files]
        return repr([self.path, *((s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in stats)])

    def seek_start(self, frame: int) -> int:
        """The frame from which `read(frame)` would have to decode."""
        return frame

    @abstractmethod
    def read(self, start: int = 0) -> Iterator[Plate]:
        """Frames from `start` to the end."""


class Cursor:
    """Any frame by number, without seeking when reading on is quicker."""

    def __init__(self, source: Source) -> None:
        self._source, self._lock = source, threading.Lock()
        self._plates: Iterator[Plate] = iter(())
        self._next: int | None = None
        self._last: Plate

    def plate(self, frame: int) -> Plate:
        with self._lock:
            if self._next == frame + 1:
                return self._last
            upcoming, self._next = self._next, None
            if upcoming is None or not self._source.seek_start(frame) - 4 <= upcoming <= frame:
                self._plates, upcoming = self._source.read(frame), frame
            for _ in range(upcoming, frame + 1):
                self._last = next(self._plates)
            self._next = frame + 1
            return self._last
