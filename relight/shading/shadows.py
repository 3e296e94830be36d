"""Cast shadows, marched through the depth map.

The depth is only an estimate, and a missing shadow is better than a false one: an occluder has a
limited thickness, and must be cleared by more the further it is from the surface.
"""

import numpy as np
from numba import njit

from relight.arrays import Array
from relight.scene.geometry import Geometry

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
    away = source[:3] - (0, 0, 1) + 1e-6
    distance = np.linalg.norm(away)
    first = np.cross(away, (0.01, 1, 0.02))
    axes = np.array([first, np.cross(away, first)])
    axes *= max(source[9], LEAST_SPREAD * distance) / np.linalg.norm(axes, axis=1, keepdims=True)
    aims = (source[:3] + _JITTER @ axes).astype(np.float32)
    halves = np.array([lens.half_width, lens.half_height], np.float32)
    return _tile_average(_march(depth, geometry.occluders, normals, halves, aims, _STEPS), depth)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _march(
    depth: Array, occluders: Array, normals: Array, halves: Array, aims: Array, steps: Array
) -> Array:
    f = np.float32
    height, width = depth.shape
    focal_x, focal_y = f(width / 2) / halves[0], f(height / 2) / halves[1]
    centre_x, centre_y = f(width / 2), f(height / 2)
    thickness = f(2 * THICKNESS) * np.sqrt(halves[0] * halves[1])
    nearest, fronts = depth.min(), occluders.ravel()
    seen = np.ones((height, width), f)
    for row in range(height):
        for column in range(width):
            aim = aims[row % 4 * 4 + column % 4]
            z = depth[row, column]
            lift = f(1.5) * z / focal_x
            x = (f(column + 0.5) - centre_x) / focal_x * z + lift * normals[row, column, 0]
            y = (f(row + 0.5) - centre_y) / focal_y * z + lift * normals[row, column, 1]
            z += lift * normals[row, column, 2]
            dx, dy, dz = aim[0] - x, aim[1] - y, aim[2] - z

            # The ray ends at the lamp, or where it leaves the frame or passes the nearest thing.
            end = min(f(1), f(6) * z / (np.sqrt(dx * dx + dy * dy + dz * dz) + f(1e-9)))
            if dz < 0:
                end = min(end, (nearest - z) / dz)
            for side in (f(-1), f(1)):
                for offset, heading, half in ((x, dx, halves[0]), (y, dy, halves[1])):
                    leaving = side * heading - half * dz
                    if leaving > 0:
                        end = min(end, (half * z - side * offset) / leaving)
            if end <= 0:
                continue
            u, v, inverse = x / z * focal_x + centre_x, y / z * focal_y + centre_y, f(1) / z
            last_inverse = f(1) / (z + end * dz)
            du = (x + end * dx) * last_inverse * focal_x + centre_x - u
            dv = (y + end * dy) * last_inverse * focal_y + centre_y - v
            margin = (f(0.06) * np.sqrt(du * du + dv * dv)) / focal_x

            blocked, alongs = f(0), steps[row % 4 * 4 + column % 4]
            for step in range(len(alongs) - 1):
                along = alongs[step + 1]
                ray = f(1) / (inverse + along * (last_inverse - inverse))
                previous = f(1) / (inverse + alongs[step] * (last_inverse - inverse))
                down = np.int32(min(max(v + along * dv, f(0)), f(height - 1)))
                across = np.int32(min(max(u + along * du, f(0)), f(width - 1)))
                front = f(1) / fronts[np.uint32(down * np.int32(width) + across)]
                entered = (ray * front - f(1)) / (f(1.2) / focal_x + along * margin) - f(0.5)
                not_passed = f(2) - (min(ray, previous) * front - f(1)) * (f(2) / thickness)
                blocked = max(blocked, min(entered, not_passed))
            seen[row, column] = f(1) - min(blocked, f(1))
    return seen


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _tile_average(seen: Array, depth: Array) -> Array:
    """A blur that cancels a pattern of period 4, and stops at depth edges."""
    height, width = depth.shape
    taps = np.array([1, 2, 3, 4, 3, 2, 1], np.float32)
    for down, across in ((0, 1), (1, 0)):
        blurred = np.empty_like(seen)
        for row in range(height):
            for column in range(width):
                total, weights = np.float32(0), np.float32(0)
                sharpness = np.float32(6) / depth[row, column]
                for tap in range(7):
                    y = np.uint32(min(max(row + (tap - 3) * down, 0), height - 1))
                    x = np.uint32(min(max(column + (tap - 3) * across, 0), width - 1))
                    apart = (depth[y, x] - depth[row, column]) * sharpness
                    weight = taps[tap] * max(np.float32(1) - apart * apart, np.float32(0))
                    total += weight * seen[y, x]
                    weights += weight
                blurred[row, column] = total / weights
        seen = blurred
    return seen
