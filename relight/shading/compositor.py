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


@njit(cache=True, inline="always", fastmath=True, error_model="numpy")
def _likeness(red: Any, green: Any, blue: Any) -> float:
    """Of two colours that differ by these amounts."""
    apart = (abs(red) + abs(green) + abs(blue)) * np.float32(1 / EDGE_CONTRAST)
    return np.float32(1) / (np.float32(1) + apart * apart)


@njit(cache=True, nogil=True, fastmath=True)
def _spread(response: Array, guide: Array, lefts: Array, out: Array) -> None:
    """One working row's nine channels, as the left and the right neighbour of each full column."""
    for side in range(2):
        for x in range(len(lefts)):
            column = lefts[x] + np.uint32(side)
            for c in range(6):
                out[side, c, x] = response[column, c]
            for c in range(3):
                out[side, 6 + c, x] = guide[column, c]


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
    """Row by row, in loops over plain columns of numbers, which the compiler vectorises."""
    height, width, _ = plate.shape
    result = np.empty_like(plate)
    rows, weights = np.empty((2, 2, 9, width), np.float32), np.empty((4, width), np.float32)
    one, spread = np.float32(1), -1
    for y in range(height):
        top = int(np.int64(tops[y]))
        for row in range(max(top, spread + 1), top + 2):
            _spread(response[row], guide[row], lefts, rows[row % 2])
        spread = top + 1
        colors, light, out = picture[y].ravel(), plate[y].ravel(), result[y].ravel()
        for corner in range(4):
            near, weight = rows[(top + corner // 2) % 2, corner % 2], weights[corner]
            share = downs[y] if corner // 2 else one - downs[y]
            start, slope = (np.float32(0), share) if corner % 2 else (share, -share)
            for x in range(width):
                red, green = near[6, x] - colors[3 * x], near[7, x] - colors[3 * x + 1]
                alike = _likeness(red, green, near[8, x] - colors[3 * x + 2])
                weight[x] = (start + slope * acrosses[x]) * alike
        above, below = rows[top % 2], rows[(top + 1) % 2]
        for x in range(width):
            w0, w1, w2, w3 = weights[0, x], weights[1, x], weights[2, x], weights[3, x]
            scale = one / (w0 + w1 + w2 + w3)
            for c in range(3):
                gain = w0 * above[0, c, x] + w1 * above[1, c, x]
                gain += w2 * below[0, c, x] + w3 * below[1, c, x]
                offset = w0 * above[0, 3 + c, x] + w1 * above[1, 3 + c, x]
                offset += w2 * below[0, 3 + c, x] + w3 * below[1, 3 + c, x]
                out[3 * x + c] = (light[3 * x + c] * gain + offset) * scale
    return result


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def smoothed_along_edges(response: Array, guide: Array, on_edge: Array) -> Array:
    """A silhouette's stair-steps, averaged among nearby pixels of like colour."""
    height, width, _ = response.shape
    result, total, f = response.copy(), np.empty(6, np.float32), np.float32
    for y in range(height):
        for x in range(width):
            if not on_edge[y, x]:
                continue
            r, g, b = f(guide[y, x, 0]), f(guide[y, x, 1]), f(guide[y, x, 2])
            total[:], weights = 0, f(0)
            for row in range(max(y - 2, 0), min(y + 3, height)):
                for column in range(max(x - 2, 0), min(x + 3, width)):
                    v, u = np.uint32(row), np.uint32(column)
                    weight = f((3 - abs(row - y)) * (3 - abs(column - x)))
                    weight *= _likeness(guide[v, u, 0] - r, guide[v, u, 1] - g, guide[v, u, 2] - b)
                    weights += weight
                    for c in range(6):
                        total[c] += weight * response[v, u, c]
            for c in range(6):
                result[y, x, c] = total[c] / weights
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
