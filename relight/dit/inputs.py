"""What the model is shown, the same in training and in rendering."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from relight.arrays import Array
from relight.footage.source import as_float, resized
from relight.rig import Lamp
from relight.scene.geometry import Geometry, grid_size
from relight.shading.emission import SUBJECT_POINT
from relight.shading.layer import FILL
from relight.shading.mpli import in_unit_range, light_planes, plane_depths
from relight.shading.physical import Shade

WINDOW = 9  # frames: three latents
# The channels of `frame_inputs`, three each.
CHANNELS = 12
PLATE, PREVIEW, NORMALS, CUES = (slice(start, start + 3) for start in range(0, CHANNELS, 3))


@dataclass(frozen=True)
class Plan:
    """For each quality: pixels in the model's picture, and the noise at the start of each step."""

    pixels: dict[str, int]
    sigmas: dict[str, tuple[float, ...]]
    multiple: int  # the side of a token, in pixels
    together: int = 1  # how many windows may be made at once

    def size(self, quality: str, aspect: float) -> tuple[int, int]:
        return grid_size(aspect, self.pixels[quality], self.multiple)


def normalised(lamps: Sequence[Lamp], peaks: Sequence[float]) -> list[Lamp]:
    """Lamps at their `peaks`, scaled so that together they give the subject an irradiance of 1.

    The model never sees how bright a rig is, or a flash, so light stays linear and keys exact.
    """
    total = 1e-20
    for lamp, peak in zip(lamps, peaks, strict=True):
        squared = 1 if lamp.type == "sun" else np.square(lamp.position - SUBJECT_POINT).sum()
        total += peak * lamp.color.max() / max(squared, 0.15)
    return [replace(lamp, intensity=peak / total) for lamp, peak in zip(lamps, peaks, strict=True)]


def preview_and_basis(
    shades: Sequence[Shade], lamps: Sequence[Lamp], size: tuple[int, int]
) -> Array:
    """(2, height, width, 3): the preview layer, and what a correction of 1 would add to it."""
    both = np.zeros((2, size[1], size[0], 3), np.float32)
    for shade, lamp in zip(shades, lamps, strict=True):
        diffuse, reach = resized(shade.diffuse, size), resized(shade.reach, size)
        both += np.stack([diffuse, diffuse + FILL * reach])[..., None] * (
            lamp.color * lamp.intensity
        )
    return both


def frame_inputs(geometry: Geometry, preview: Array, basis: Array) -> Array:
    """(height, width, 12), each near -1..1."""
    size = preview.shape[1], preview.shape[0]
    plate, normals, depth, shading = (
        resized(image, size)
        for image in (geometry.guide, geometry.normals, geometry.depth, geometry.shading)
    )
    directness = preview.sum(axis=-1) / (basis.sum(axis=-1) + 1e-3)
    cues = [2 * directness, np.tanh(np.log(depth)), np.tanh(np.log(shading) / 2 + 0.4)]
    return np.dstack([2 * as_float(plate) - 1, 2 * in_unit_range(preview), normals, *cues])


def mpli_inputs(
    lamps: Sequence[Lamp], geometry: Geometry, size: tuple[int, int], planes: int
) -> Array:
    """(planes, height, width, 3)."""
    return in_unit_range(light_planes(lamps, geometry.lens, size, plane_depths(planes)))


def mpli_frames(count: int) -> list[int]:
    """Which of a window's frames have an MPLI: the first, then the middle of every four."""
    return [0, *range(2, count, 4)]
