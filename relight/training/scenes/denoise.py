"""Making a few samples a pixel enough: filter the light, and leave the albedo sharp."""

from dataclasses import replace

import cv2
import numpy as np
from numba import njit

from relight.arrays import Array, unit_vectors
from relight.training.scenes.tracer import Surfaces, Tracer, View

ALBEDO_FLOOR = 0.01
BOUNCE_SHRINK = 4


def antialiased(fine: Surfaces, factor: int) -> Surfaces:
    """Colour and normals are averaged; depth is sampled, so it never lies between two things."""

    def shrunk(image: Array) -> Array:
        size = image.shape[1] // factor, image.shape[0] // factor
        return cv2.resize(image.astype(np.float32), size, interpolation=cv2.INTER_AREA)

    height, width = fine.depth.shape
    blocks = fine.depth[: height - height % factor, : width - width % factor]
    blocks = blocks.reshape(height // factor, factor, width // factor, factor).swapaxes(1, 2)
    depth = np.sort(blocks.reshape(*blocks.shape[:2], -1))[..., (factor**2 - 1) // 2]
    return Surfaces(
        shrunk(fine.albedo), unit_vectors(shrunk(fine.normals)), depth, shrunk(fine.subject)
    )


def radiance(tracer: Tracer, view: View, seen: Surfaces, samples: int, seed: int) -> Array:
    """Direct light at full size, plus bounce light, which is smooth, from a smaller picture."""
    direct = _light(tracer.direct(view, samples, seed), seen, sigma=1.3)
    coarse = antialiased(seen, BOUNCE_SHRINK)
    small = replace(view, width=coarse.depth.shape[1], height=coarse.depth.shape[0])
    bounced = _light(tracer.bounced(small, samples, seed), coarse, sigma=5, strictness=0.12)
    # Gloss on dark hair reads as very bright light, which enlarging would spread into a halo.
    bounced = np.minimum(bounced, 1.5 * np.percentile(bounced, 80))
    light = direct + cv2.resize(bounced, (view.width, view.height))
    return light * (seen.albedo + ALBEDO_FLOOR) * (seen.depth > 0)[..., None]


def _light(noisy: Array, seen: Surfaces, sigma: float, strictness: float = 1) -> Array:
    light = (noisy / (seen.albedo + ALBEDO_FLOOR)).astype(np.float32)
    without_fireflies = np.minimum(light, 3 * cv2.medianBlur(light, 3) + 2 * light.mean())
    guide = np.dstack([5.5 * seen.normals, 25 * np.log(seen.depth + 1e-3)]) * strictness**0.5
    return _along_surfaces(without_fireflies, guide.astype(np.float32), sigma)


@njit(cache=True, fastmath=True)
def _along_surfaces(light: Array, guide: Array, sigma: float) -> Array:
    height, width, _ = guide.shape
    reach = int(2 * sigma)
    smooth = np.zeros_like(light)
    for y in range(height):
        for x in range(width):
            total = 0.0
            for v in range(max(y - reach, 0), min(y + reach + 1, height)):
                for u in range(max(x - reach, 0), min(x + reach + 1, width)):
                    apart = ((v - y) ** 2 + (u - x) ** 2) / (2 * sigma**2)
                    for axis in range(4):
                        apart += (guide[v, u, axis] - guide[y, x, axis]) ** 2
                    weight = max(1 - apart / 4, 0) ** 4
                    total += weight
                    for channel in range(3):
                        smooth[y, x, channel] += weight * light[v, u, channel]
            for channel in range(3):
                smooth[y, x, channel] /= total
    return smooth
