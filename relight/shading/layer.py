"""A light layer, and what it does to a plate whose own light is divided out."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit

from relight.arrays import LUMA, Array, smoothstep
from relight.footage.color import SRGB
from relight.scene.geometry import Geometry
from relight.shading.physical import Shade

# A model's correction is a gain on each light's own shading, plus this share of its reach as fill.
FILL = 0.3
BRIGHTEST_ALBEDO = 0.9
LEAST_SHADING = 0.02


@dataclass(frozen=True)
class Layer:
    """(h, w, 3) each: irradiance without albedo, and specular radiance. Layers add."""

    diffuse: Array
    specular: Array


def layer_of(
    shades: Iterable[Shade], shape: tuple[int, ...], correction: Array | None, existing: Array
) -> Layer:
    """The sum of `shades`, each changed by the same (h, w, 3) `correction`.

    `existing` is the (h, w) light that a negative lamp can take away.
    """
    diffuse, specular = np.zeros((2, *shape, 3), np.float32)
    change = np.zeros_like(diffuse) if correction is None else correction
    for one in shades:
        maps = one.diffuse, one.specular, one.reach, one.mask
        _add_light(diffuse, specular, *maps, one.power, change, existing)
    return Layer(diffuse, specular)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _add_light(
    total_diffuse: Array,
    total_specular: Array,
    diffuse: Array,
    specular: Array,
    reach: Array,
    mask: Array,
    power: Array,
    correction: Array,
    existing: Array,
) -> None:
    for y in range(diffuse.shape[0]):
        for x in range(diffuse.shape[1]):
            basis = diffuse[y, x] + np.float32(FILL) * reach[y, x]
            for c in range(3):
                light = max(diffuse[y, x] + correction[y, x, c] * basis, np.float32(0)) * power[c]
                if light < 0:
                    light = light * existing[y, x] / np.hypot(light, existing[y, x])
                total_diffuse[y, x, c] += light * mask[y, x]
                total_specular[y, x, c] += specular[y, x] * power[c] * mask[y, x]


class Surface:
    """How a frame's surfaces answer light: albedo is the plate over its existing shading."""

    def __init__(self, geometry: Geometry) -> None:
        plate = SRGB.to_linear(geometry.guide)
        red, green, blue = cv2.split(plate)
        brightest = cv2.max(cv2.max(red, green), blue)
        # Smooth, so that the limit on albedo does not flatten a bright texture.
        needed = (
            cv2.blur(cv2.erode(brightest, np.ones((3, 3), np.uint8)), (3, 3)) / BRIGHTEST_ALBEDO
        )
        self.shading = cv2.max(cv2.max(geometry.shading, needed), LEAST_SHADING)
        # Where light would multiply a dark plate many times, it lands on a cleaned copy instead,
        # so that noise and compression blocks are not lifted with it.
        dark = smoothstep(0.03, 0.004, cv2.blur(cv2.transform(plate, LUMA[None]), (3, 3)))
        self._cleaned_share = 0.9 * dark * smoothstep(0.6, 0.1, self.shading)
        self._cleaned = cv2.GaussianBlur(cv2.min(plate, (0.06,) * 4), (3, 3), 0)

    def response(self, layer: Layer) -> Array:
        """(h, w, 6): the light added is the plate times the first three, plus the last three."""
        return _response(
            layer.diffuse, layer.specular, self.shading, self._cleaned, self._cleaned_share
        )


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _response(
    diffuse: Array, specular: Array, shading: Array, cleaned: Array, share: Array
) -> Array:
    response = np.empty((*shading.shape, 6), np.float32)
    for y in range(shading.shape[0]):
        for x in range(shading.shape[1]):
            for c in range(3):
                gain = diffuse[y, x, c] / shading[y, x]
                lifted = max(gain, np.float32(0)) * share[y, x]
                response[y, x, c] = gain - lifted
                response[y, x, 3 + c] = lifted * cleaned[y, x, c] + specular[y, x, c]
    return response
