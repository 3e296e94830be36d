"""The one compositor: working-size light, carried along the plate's edges onto the full plate."""

from typing import Any

import numpy as np
from numba import njit

from relight.arrays import Array

KNEE = 0.6  # of white; added light is linear below it
# How fast a working-size pixel loses its say as its colour leaves the plate's, in 8-bit steps.
EDGE_CONTRAST = 40


def applied(response: Array, guide: Array, plate: Array, picture: Array) -> Array:
    """`plate * gain + offset`, with both read from the (h, w, 6) `response`.

    `plate` is (H, W, 3) linear; `picture` is the same as uint8 sRGB, and `guide` is that at (h, w).
    """
    (height, width), (rows, columns) = plate.shape[:2], guide.shape[:2]
    return _applied(
        response, guide, plate, picture, *_neighbours(height, rows), *_neighbours(width, columns)
    )


def _neighbours(full: int, working: int) -> tuple[Array, Array]:
    place = np.clip((np.arange(full) + 0.5) * working / full - 0.5, 0, working - 1.001)
    return place.astype(np.uint32), (place % 1).astype(np.float32)


_LIKENESS = (1 / (1 + (np.arange(766) / EDGE_CONTRAST) ** 2)).astype(np.float32)


@njit(cache=True, inline="always")
def _likeness(guide: Array, row: int, column: int, red: Any, green: Any, blue: Any) -> float:
    apart = abs(guide[row, column, 0] - red) + abs(guide[row, column, 1] - green)
    return _LIKENESS[np.uint32(apart + abs(guide[row, column, 2] - blue))]


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _applied(
    response: Array,
    guide: Array,
    plate: Array,
    picture: Array,
    tops: Array,
    downs: Array,
    lefts: Array,
    acrosses: Array,
) -> Array:
    result = np.empty_like(plate)
    one = np.float32(1)
    for y in range(plate.shape[0]):
        top, bottom, down = tops[y], tops[y] + np.uint32(1), downs[y]
        for x in range(plate.shape[1]):
            left, right, across = lefts[x], lefts[x] + np.uint32(1), acrosses[x]
            r, g, b = (
                np.int32(picture[y, x, 0]),
                np.int32(picture[y, x, 1]),
                np.int32(picture[y, x, 2]),
            )
            w0 = (one - down) * (one - across) * _likeness(guide, top, left, r, g, b)
            w1 = (one - down) * across * _likeness(guide, top, right, r, g, b)
            w2 = down * (one - across) * _likeness(guide, bottom, left, r, g, b)
            w3 = down * across * _likeness(guide, bottom, right, r, g, b)
            scale = one / (w0 + w1 + w2 + w3)
            for c in range(3):
                gain = w0 * response[top, left, c] + w1 * response[top, right, c]
                gain += w2 * response[bottom, left, c] + w3 * response[bottom, right, c]
                offset = w0 * response[top, left, 3 + c] + w1 * response[top, right, 3 + c]
                offset += w2 * response[bottom, left, 3 + c] + w3 * response[bottom, right, 3 + c]
                result[y, x, c] = (plate[y, x, c] * gain + offset) * scale
    return result


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def smoothed_along_edges(response: Array, guide: Array, on_edge: Array) -> Array:
    """A silhouette's stair-steps, averaged among nearby pixels of like colour."""
    height, width, channels = response.shape
    result = response.copy()
    for y in range(height):
        for x in range(width):
            if not on_edge[y, x]:
                continue
            r, g, b = np.int32(guide[y, x, 0]), np.int32(guide[y, x, 1]), np.int32(guide[y, x, 2])
            result[y, x] = 0
            weights = np.float32(0)
            for v in range(max(y - 2, 0), min(y + 3, height)):
                for u in range(max(x - 2, 0), min(x + 3, width)):
                    nearness = np.float32((3 - abs(v - y)) * (3 - abs(u - x)))
                    weight = nearness * _likeness(guide, v, u, r, g, b)
                    weights += weight
                    for c in range(channels):
                        result[y, x, c] += weight * response[v, u, c]
            for c in range(channels):
                result[y, x, c] /= weights
    return result


@njit(cache=True, inline="always", error_model="numpy")
def _rolled(before: Any, after: Any, white: Any) -> float:
    """Past the knee, or past the plate if that is brighter, light only approaches white."""
    start = max(before, np.float32(KNEE) * white)
    room, over = max(white - start, np.float32(0)), after - start
    return start + room * over / (room + over) if over > 0 else after


@njit(cache=True, inline="always", error_model="numpy")
def _paled(was: Any, now: Any, kept: Any, white: Any) -> float:
    alone, same_hue = _rolled(was, now, white), max(now * kept, min(was, now))
    return alone + (min(same_hue, alone) - alone) * np.float32(0.8) * kept


@njit(cache=True, nogil=True, error_model="numpy")
def rolled_off(plate: Array, change: Array, white: float) -> Array:
    """`plate + change`, bent smoothly under `white`. No change gives exactly the plate.

    A bright colour keeps its hue, then pales towards white, rather than clip channel by channel.
    """
    before, added, top = plate.ravel(), change.ravel(), np.float32(white)
    result = np.empty_like(before)
    # Flat and without branches, so that the compiler vectorises it.
    for pixel in range(len(before) // 3):
        i = 3 * pixel
        r, g, b = before[i], before[i + 1], before[i + 2]
        red, green, blue = r + added[i], g + added[i + 1], b + added[i + 2]
        after = max(max(red, green), max(blue, np.float32(1e-9)))
        kept = _rolled(max(max(r, g), b), after, top) / after
        result[i] = _paled(r, red, kept, top)
        result[i + 1] = _paled(g, green, kept, top)
        result[i + 2] = _paled(b, blue, kept, top)
    return result.reshape(plate.shape)
