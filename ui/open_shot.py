"""A shot that is open in the studio: its plates at viewing size, and analysis in the background."""

import threading
from contextlib import suppress
from itertools import chain
from pathlib import Path

from relight.cache import Recent
from relight.errors import RelightError
from relight.footage import Plate
from relight.footage.source import Cursor
from relight.footage.views import find_view
from relight.lighting import Lighting
from relight.shot import Shot

from .attention import Attention
from .faults import in_plain_words
from .project import ShotSettings

# Analysis runs at most this far ahead of the playhead, so a long shot does not churn the cache.
FRAMES_AHEAD = 2000
COARSE_WIDTH = 640  # of pictures while anything moves
# This many frames from the in point are also kept at that width, so playing them decodes nothing.
PLATES_AHEAD = 300


class OpenShot:
    def __init__(self, settings: ShotSettings, attention: Attention) -> None:
        self.shot = Shot.open(settings.footage, **settings.model_dump(exclude={"footage", "view"}))
        self.view = find_view(self.shot.space, settings.view)
        self.signature = self.shot.source.signature()
        self.analysed: set[int] = set()
        self.last_lighting: Lighting | None = None
        self.take_frames: dict[bytes, Path] = {}  # by a digest of their recipes
        self._cursor, self._cursor_ahead = Cursor(self.shot.source), Cursor(self.shot.source)
        self._plates: Recent[Plate] = Recent(300 * 2**20, lambda plate: plate.codes.nbytes)
        self._attention, self._changed = attention, threading.Condition()
        self._playhead, self._range, self._closed = 0, range(0), False
        self._fault: RelightError | None = None
        self._worker = threading.Thread(target=self._analyse, daemon=True)
        self._worker.start()

    def is_current(self) -> bool:
        """Whether the files on disk are still those that were opened."""
        with suppress(OSError):
            return self.shot.source.signature() == self.signature
        return False

    def size_at(self, width: int) -> tuple[int, int]:
        """With square pixels, and no larger than the source."""
        source = self.shot.source
        height = max(min(round(width / source.aspect), source.height), 2)
        return max(round(height * source.aspect), 2), height

    def plate(self, frame: int, width: int, ahead: bool = False) -> Plate:
        size, cursor = self.size_at(width), self._cursor_ahead if ahead else self._cursor
        return self._plates.get((frame, size), lambda: cursor.plate(frame).resized(size))

    def await_analysis(self, frame: int, frames: range, patience: float) -> bool:
        """Analyse `frame` first and then the rest of `frames`; whether it is ready in time."""
        with self._changed:
            self._playhead, self._range = frame, frames
            self._changed.notify_all()
            if self.shot.analysis.is_ready(frame):
                self.analysed.add(frame)
            ready = self._changed.wait_for(lambda: frame in self.analysed or self._fault, patience)
            if fault := self._fault:
                self._fault = None
                raise fault
        return bool(ready)

    def _next(self) -> int | None:
        if self._fault or not self._range:
            return None
        ahead = range(max(self._playhead, self._range.start), self._range.stop)[:FRAMES_AHEAD]
        wanted = chain(
            [self._playhead], ahead, self._range if len(self._range) <= FRAMES_AHEAD else []
        )
        return next((frame for frame in wanted if frame not in self.analysed), None)

    def _analyse(self) -> None:
        while not self._closed:
            with self._changed:
                frame = self._next()
                if frame is None or (frame != self._playhead and self._attention.is_claimed()):
                    self._changed.wait(0.2)
                    continue
            fault = None
            try:
                if not self.shot.analysis.is_ready(frame):
                    self.shot.geometry(frame)
                if frame != self._playhead and frame in self._range[:PLATES_AHEAD]:
                    self.plate(frame, COARSE_WIDTH, ahead=True)
            except Exception as error:
                fault = in_plain_words(error)
            with self._changed:
                if fault is None:
                    self.analysed.add(frame)
                elif frame == self._playhead:
                    self._fault = fault
                else:
                    self._range = range(0)
                self._changed.notify_all()

    def close(self) -> None:
        self._closed = True
        self._worker.join()
