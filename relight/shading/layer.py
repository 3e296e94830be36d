"""A light layer, and what it does to a plate whose own light is divided out."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np
from numba import njit

from relight.arrays import LUMA, Array, smoothstep
from relight.footage.color import SRGB
from relight.scene.geometry import Geometry
from relight.shading.compositor import smoothed_along_edges
from relight.shading.physical import Shade

FILL = 0.3  # the share of a light's reach that a correction can bring into its shadows
BRIGHTEST_ALBEDO = 0.9
LEAST_SHADING = 0.02
# This share of a highlight takes the plate's own texture, or it would lie on it like a veil.
TEXTURED_GLOSS = 0.65
SILHOUETTE = 1.08  # a ratio of depths


@dataclass(frozen=True)
class Layer:
    """(h, w, 3) each: irradiance without albedo, and specular radiance. Layers add."""

    diffuse: Array
    specular: Array


class Correction(NamedTuple):
    """A model's answer: each light becomes `gain * diffuse + change * (diffuse + FILL * reach)`."""

    gain: float
    change: Array  # (h, w, 3)


def layer_of(shades: Iterable[Shade], existing: Array, correction: Correction | None) -> Layer:
    """The sum of `shades`. `existing` is the (h, w) light that a negative lamp can take away."""
    diffuse, specular = np.zeros((2, 3, *existing.shape), np.float32)
    gain = np.float32(correction.gain if correction else 1)
    change = cv2.split(correction.change) if correction else np.zeros_like(diffuse)
    for one in shades:
        for c, power in enumerate(one.power):
            own = change[c]
            if one.lamp.shadow < 1:  # or the model would put back the shadows that were turned down
                own = np.maximum(own, np.float32(one.lamp.shadow) * own)
            _add_diffuse(diffuse[c], one.diffuse, one.reach, one.mask, power, gain, own, existing)
            _add_gloss(specular[c], one.specular, one.mask, power)
    return Layer(cv2.merge(list(diffuse)), cv2.merge(list(specular)))


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _add_diffuse(
    total: Array,
    diffuse: Array,
    reach: Array,
    mask: Array,
    power: Any,
    gain: Any,
    change: Array,
    existing: Array,
) -> None:
    for y in range(diffuse.shape[0]):
        for x in range(diffuse.shape[1]):
            basis, there = diffuse[y, x] + np.float32(FILL) * reach[y, x], existing[y, x]
            light = max(gain * diffuse[y, x] + change[y, x] * basis, np.float32(0)) * power
            if power < 0:
                light *= there / np.sqrt(light * light + there * there + np.float32(1e-20))
            total[y, x] += light * mask[y, x]


@njit(cache=True, nogil=True, fastmath=True)
def _add_gloss(total: Array, specular: Array, mask: Array, power: Any) -> None:
    for y in range(total.shape[0]):
        for x in range(total.shape[1]):
            total[y, x] += specular[y, x] * mask[y, x] * power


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
        luma = cv2.transform(plate, LUMA[None])
        dark = smoothstep(0.03, 0.004, cv2.blur(luma, (3, 3)))
        self._cleaned_share = 0.9 * dark * smoothstep(0.6, 0.1, self.shading)
        self._cleaned = cv2.GaussianBlur(cv2.min(plate, (0.06,) * 4), (3, 3), 0)
        self._luma, self._geometry = luma, geometry

    def response(self, layer: Layer) -> Array:
        """(h, w, 6): the light added is the plate times the first three, plus the last three."""
        maps = self.shading, self._luma, self._cleaned, self._cleaned_share
        response = _response(layer.diffuse, layer.specular, *maps)
        depth, window = self._geometry.depth, np.ones((3, 3), np.uint8)
        on_edge = cv2.dilate(depth, window) > SILHOUETTE * cv2.erode(depth, window)
        return smoothed_along_edges(response, self._geometry.guide, on_edge)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _response(
    diffuse: Array, specular: Array, shading: Array, luma: Array, cleaned: Array, share: Array
) -> Array:
    response = np.empty((*shading.shape, 6), np.float32)
    for y in range(shading.shape[0]):
        for x in range(shading.shape[1]):
            unshade = np.float32(1) / shading[y, x]
            textured = np.float32(TEXTURED_GLOSS) / (luma[y, x] + np.float32(0.02))
            for c in range(3):
                gain, gloss = diffuse[y, x, c] * unshade, specular[y, x, c]
                lifted = max(gain, np.float32(0)) * share[y, x]
                response[y, x, c] = gain - lifted + gloss * textured
                response[y, x, 3 + c] = lifted * cleaned[y, x, c] + gloss * (1 - TEXTURED_GLOSS)
    return response
