"""Cast shadows, marched through the depth map.

The depth is only an estimate, and a missing shadow is better than a false one: an occluder has a
limited thickness, and must be cleared by more the further it is from the surface.
"""

from typing import Any

import numpy as np
from numba import njit

from relight.arrays import Array
from relight.scene.geometry import Geometry
from relight.shading.emission import SUBJECT_POINT

STEPS = 12
# An occluder's depth behind its visible face, as a share of the frame's size at its distance.
THICKNESS = 0.3
# Even a tiny lamp is given this angular radius, to hide the coarseness of the depth.
LEAST_SPREAD = 0.05

# Each pixel of a 4x4 tile aims at another part of the lamp; the tile is then averaged.
_ORDER = np.array([0, 8, 2, 10, 12, 4, 14, 6, 3, 11, 1, 9, 15, 7, 13, 5])
_RADIUS, _ANGLE = np.sqrt((_ORDER + 0.5) / 16), _ORDER * 2.399963
_JITTER = np.c_[_RADIUS * np.cos(_ANGLE), _RADIUS * np.sin(_ANGLE)]
# How far along its ray each of those pixels looks: closely near the surface, and staggered.
_EVEN = np.maximum(np.arange(-1, STEPS) + (_ORDER[:, None] * 7 % 16 + 0.5) / 16, 0) / STEPS
_STEPS = (_EVEN * (0.25 + 0.75 * _EVEN)).astype(np.float32)


def visibility(geometry: Geometry, source: Array) -> Array:
    """How much of the lamp each pixel sees, 0..1, at half the working size."""
    depth, normals = geometry.half_size
    lens = geometry.lens
    away = source[:3] - SUBJECT_POINT + 1e-6
    distance = np.linalg.norm(away)
    first = np.cross(away, (0.01, 1, 0.02))
    axes = np.array([first, np.cross(away, first)])
    axes *= max(source[9], LEAST_SPREAD * distance) / np.linalg.norm(axes, axis=1, keepdims=True)
    aims = (source[:3] + _JITTER @ axes).astype(np.float32)
    halves = np.array([lens.half_width, lens.half_height], np.float32)
    seen = _march(depth, geometry.occluders, normals, halves, aims, _STEPS)
    # This blur cancels a pattern of period 4.
    return _blurred_down(_blurred_down(seen.T.copy(), depth.T.copy()).T.copy(), depth)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _march(
    depth: Array, occluders: Array, normals: Array, halves: Array, aims: Array, steps: Array
) -> Array:
    f = np.float32
    height, width = depth.shape
    half_x, half_y = halves[0], halves[1]
    focal_x, focal_y = f(width / 2) / half_x, f(height / 2) / half_y
    centre_x, centre_y = f(width / 2), f(height / 2)
    thickness = f(2 * THICKNESS) * np.sqrt(half_x * half_y)
    nearest, fronts = depth.min(), f(1) / occluders.ravel()
    seen = np.ones((height, width), f)
    # A whole row of rays takes each step together, in loops that the compiler vectorises.
    targets, alongs = np.empty((4, 3, width), f), np.empty((4, STEPS + 1, width), f)
    for row in range(4):
        for column in range(width):
            tile = 4 * row + column % 4
            targets[row, :, column], alongs[row, :, column] = aims[tile], steps[tile]
    us, vs, dus, dvs, starts, changes, margins, front = np.empty((8, width), f)
    cells = np.empty(width, np.int32)
    for row in range(height):
        aim, normal, depths, lit = targets[row % 4], normals[row].ravel(), depth[row], seen[row]
        for n in range(width):
            z = depths[n]
            lift = f(1.5) * z / focal_x
            x = (f(np.int32(n)) + f(0.5) - centre_x) / focal_x * z + lift * normal[3 * n]
            y = (f(row + 0.5) - centre_y) / focal_y * z + lift * normal[3 * n + 1]
            z += lift * normal[3 * n + 2]
            dx, dy, dz = aim[0, n] - x, aim[1, n] - y, aim[2, n] - z

            # The ray ends at the lamp, or where it leaves the frame or passes the nearest thing.
            end = min(f(1), f(6) * z / (np.sqrt(dx * dx + dy * dy + dz * dz) + f(1e-9)))
            end = _before(end, z - nearest, -dz)
            end = _before(end, half_x * z - x, dx - half_x * dz)
            end = _before(end, half_x * z + x, -dx - half_x * dz)
            end = _before(end, half_y * z - y, dy - half_y * dz)
            end = max(_before(end, half_y * z + y, -dy - half_y * dz), f(0))
            inverse, last_inverse = f(1) / z, f(1) / (z + end * dz)
            us[n], vs[n] = x * inverse * focal_x + centre_x, y * inverse * focal_y + centre_y
            dus[n] = du = (x + end * dx) * last_inverse * focal_x + centre_x - us[n]
            dvs[n] = dv = (y + end * dy) * last_inverse * focal_y + centre_y - vs[n]
            starts[n], changes[n] = inverse, last_inverse - inverse
            margins[n] = f(0.06) * np.sqrt(du * du + dv * dv) / focal_x if end > 0 else f(1e9)
        for step in range(STEPS):
            earlier, along = alongs[row % 4, step], alongs[row % 4, step + 1]
            for n in range(width):
                down = min(max(vs[n] + along[n] * dvs[n], f(0)), f(height - 1))
                across = min(max(us[n] + along[n] * dus[n], f(0)), f(width - 1))
                cells[n] = np.int32(np.floor(down) * f(width) + np.floor(across))
            for n in range(width):
                front[n] = fronts[np.uint32(cells[n])]
            for n in range(width):
                ray = front[n] / (starts[n] + along[n] * changes[n])
                previous = front[n] / (starts[n] + earlier[n] * changes[n])
                entered = (ray - f(1)) / (f(1.2) / focal_x + along[n] * margins[n]) - f(0.5)
                not_passed = f(2) - (min(ray, previous) - f(1)) * (f(2) / thickness)
                lit[n] = min(lit[n], max(f(1) - min(entered, not_passed), f(0)))
    return seen


@njit(cache=True, inline="always", fastmath=True, error_model="numpy")
def _before(end: Any, room: Any, speed: Any) -> Any:
    """`end`, or sooner if a ray at this `speed` would use up its `room`."""
    return min(end, room / speed) if speed > 0 else end


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _blurred_down(seen: Array, depth: Array) -> Array:
    """It stops at depth edges."""
    height, width = depth.shape
    total, weights, f = np.zeros_like(seen), np.zeros_like(seen), np.float32
    for row in range(height):
        for tap in range(-3, 4):
            other = np.uint32(min(max(row + tap, 0), height - 1))
            for n in range(width):
                apart = f(6) * (depth[other, n] - depth[row, n]) / depth[row, n]
                weight = f(4 - abs(tap)) * max(f(1) - apart * apart, f(0))
                total[row, n] += weight * seen[other, n]
                weights[row, n] += weight
    return total / weights
