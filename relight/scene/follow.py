"""Following a clicked point through a shot."""

import threading

import cv2
import numpy as np

from relight.arrays import Array
from relight.scene.analysis import Analysis
from relight.scene.steady import flow


class Follower:
    """Where a point clicked on `frame` is on any other, as x and y from 0 to 1."""

    def __init__(self, analysis: Analysis, frame: int, x: float, y: float) -> None:
        self._analysis, self._frame = analysis, frame
        self._paths = {1: [np.array([x, y])], -1: [np.array([x, y])]}
        self._lock = threading.Lock()

    def at(self, frame: int) -> Array:
        step = 1 if frame >= self._frame else -1
        path, size = self._paths[step], np.array(self._analysis.size)
        with self._lock:
            while len(path) <= abs(frame - self._frame):
                last = self._frame + step * (len(path) - 1)
                motion = flow(self._analysis.image(last), self._analysis.image(last + step))
                centre = tuple(path[-1] * size - 0.5)
                moved = [
                    np.median(cv2.getRectSubPix(part, (7, 7), centre)) for part in cv2.split(motion)
                ]
                path.append(np.clip(path[-1] + moved / size, 0, 1))
        return path[abs(frame - self._frame)]
