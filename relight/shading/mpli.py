"""Multi-plane Light Images: the paper's equation 3, on planes across the camera's frustum."""

from collections.abc import Iterable, Sequence

import numpy as np
from numba import njit

from relight.arrays import Array
from relight.rig import Lamp
from relight.scene.geometry import Lens
from relight.shading.emission import beam, emitter

# In scene units: in front of the subject, on it, just behind it, and in the background.
PLANE_DEPTHS = (0.5, 1.0, 1.5, 3.0)
# With S1 = 1 a plane holds irradiance. S2 keeps it finite where a lamp touches the plane.
S1, S2 = 1.0, 0.05


def plane_depths(count: int) -> list[float]:
    """Any number of planes, spread like the usual four."""
    usual, wanted = ((np.arange(n) + 0.5) / n for n in (len(PLANE_DEPTHS), count))
    return np.exp(np.interp(wanted, usual, np.log(PLANE_DEPTHS))).tolist()


def light_planes(
    lamps: Iterable[Lamp], lens: Lens, size: tuple[int, int], depths: Sequence[float] = PLANE_DEPTHS
) -> Array:
    """(planes, height, width, 3), for lamps in the camera's axes."""
    rays = lens.rays(*size)
    planes = np.zeros((len(depths), *rays.shape), np.float32)
    for lamp in lamps:
        power = (lamp.intensity * lamp.color).astype(np.float32)
        _add_lamp(planes, rays, np.array(depths, np.float32), emitter(lamp), power)
    return planes


def in_unit_range(planes: Array) -> Array:
    """Irradiance E as E / (1 + |E|): 0 stays 0, white is 0.5, and negative light keeps its sign."""
    return planes / (1 + np.abs(planes))


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _add_lamp(planes: Array, rays: Array, depths: Array, source: Array, power: Array) -> None:
    for plane, depth in enumerate(depths):
        for row in range(rays.shape[0]):
            for column in range(rays.shape[1]):
                x = source[0] - rays[row, column, 0] * depth
                y = source[1] - rays[row, column, 1] * depth
                z = source[2] - depth
                squared = x * x + y * y + z * z
                distance = np.sqrt(squared) + 1e-9
                light = beam(source, x / distance, y / distance, z / distance) / (squared / S1 + S2)
                for channel in range(3):
                    planes[plane, row, column, channel] += light * power[channel]
