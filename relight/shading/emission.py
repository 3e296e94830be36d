"""How each type of lamp sends light to a point. Shading and the MPLI both use this."""

import numpy as np
from numba import njit

from relight.arrays import Array
from relight.rig import Lamp

# A sun is a point light this far off and this much squared brighter.
SUN_DISTANCE = 1e3
SUBJECT_POINT = np.array([0, 0, 1.0])
NO_CONE = np.array([-3.0, -2.0])  # every cosine lies inside these


def emitter(lamp: Lamp) -> Array:
    """float32: position, aim, the cone's edges, power, radius."""
    position, power, radius = lamp.position, 1.0, lamp.size
    if lamp.type == "sun":
        position = SUBJECT_POINT - lamp.direction * SUN_DISTANCE
        power, radius = SUN_DISTANCE**2, lamp.size * SUN_DISTANCE
    return np.array([*position, *lamp.direction, *cone_edges(lamp), power, radius], np.float32)


def cone_edges(lamp: Lamp) -> Array:
    """The cosines of its outer and its inner edge."""
    if lamp.type != "spot":
        return NO_CONE
    return np.cos(np.radians(lamp.cone / 2) * np.array([1, 1 - max(lamp.feather, 0.02)]))


@njit(cache=True, inline="always", fastmath=True, error_model="numpy")
def beam(source: Array, x: float, y: float, z: float) -> float:
    """The power sent to a point from which the lamp lies along the unit vector (x, y, z)."""
    along = -(x * source[3] + y * source[4] + z * source[5])
    inside = (along - source[6]) / (source[7] - source[6] + np.float32(1e-9))
    inside = min(max(inside, np.float32(0)), np.float32(1))
    return source[8] * inside * inside * (np.float32(3) - np.float32(2) * inside)
