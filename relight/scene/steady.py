"""Carrying estimates from key frames to their neighbours along the motion, and averaging them."""

import cv2
import numpy as np
from numba import njit

from relight.arrays import Array


def flow(start: Array, end: Array) -> Array:
    """(h, w, 2): how far each pixel of one uint8 RGB picture moves to reach the other."""
    tracker = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    tracker.setFinestScale(1)
    greys = [cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in (start, end)]
    return tracker.calc(*greys, None)


class Blend:
    """A running average of other frames' maps, as seen from `image`.

    A frame counts only where it shows the same colour, so what a moving thing has just uncovered
    comes from the frames that saw it, and leaves no ghost.
    """

    def __init__(self, image: Array, channels: int) -> None:
        self._image = image
        self._total = np.zeros((*image.shape[:2], channels), np.float32)
        self._weight = np.zeros(image.shape[:2], np.float32)
        self._best_match = np.zeros(image.shape[:2], np.float32)

    def add(self, maps: Array, image: Array, weight: float) -> None:
        still = np.zeros((*image.shape[:2], 2), np.float32)
        motion = still if image is self._image else flow(self._image, image)
        _add(self._total, self._weight, self._best_match, self._image, maps, image, motion, weight)

    def unexplained(self) -> float:
        """The share of the picture that no frame so far has matched, specks aside."""
        return float((cv2.blur(self._best_match, (5, 5)) < 0.3).mean())

    def maps(self) -> Array:
        return self._total / self._weight[..., None]


@njit(cache=True, nogil=True, fastmath=True)
def _add(
    total: Array,
    weights: Array,
    best_match: Array,
    image: Array,
    maps: Array,
    other: Array,
    motion: Array,
    weight: float,
) -> None:
    height, width, channels = maps.shape
    one = np.float32(1)
    for y in range(height):
        for x in range(width):
            u = min(max(np.float32(x) + motion[y, x, 0], np.float32(0)), np.float32(width - 1.001))
            v = min(max(np.float32(y) + motion[y, x, 1], np.float32(0)), np.float32(height - 1.001))
            left, top = int(u), int(v)
            across, down = u - np.float32(left), v - np.float32(top)
            a, b = (one - across) * (one - down), across * (one - down)
            c, d = (one - across) * down, across * down
            unlike = np.float32(0)
            for k in range(3):
                seen = a * other[top, left, k] + b * other[top, left + 1, k]
                seen += c * other[top + 1, left, k] + d * other[top + 1, left + 1, k]
                unlike += (seen - image[y, x, k]) ** 2
            match = one / (one + unlike / np.float32(1500)) ** 3
            best_match[y, x] = max(best_match[y, x], match)
            share = match * np.float32(weight)
            weights[y, x] += share
            for k in range(channels):
                value = a * maps[top, left, k] + b * maps[top, left + 1, k]
                value += c * maps[top + 1, left, k] + d * maps[top + 1, left + 1, k]
                total[y, x, k] += share * value
