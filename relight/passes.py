"""Passes for compositors, at the plate's size."""

import cv2
import numpy as np

from relight.arrays import Array, unit_vectors
from relight.lighting import Lighting
from relight.relit import Relit
from relight.shading.mpli import PLANE_DEPTHS, light_planes


def labels(passes: list[str], lighting: Lighting) -> list[str]:
    """One label for each file of a frame: "lights" and "mpli" make several."""
    several = {
        "lights": [f"light{place + 1}" for place in lighting.lights],
        "mpli": [f"mpli{plane + 1}" for plane in range(len(PLANE_DEPTHS))],
    }
    return [label for name in dict.fromkeys(passes) for label in several.get(name, [name])]


def linear_output(relit: Relit, light: Array) -> Array:
    """Linear Rec.709 as EXR holds it: back in the source's own space, if that is linear."""
    space = relit.shot.space
    return space.encode(light) if space.is_linear else light


def render_pass(relit: Relit, label: str) -> Array:
    """(H, W, 1 or 3) floats."""
    name = label.rstrip("0123456789")
    place = int(label.removeprefix(name) or 0) - 1
    if name == "plate":
        return linear_output(relit, relit.graded_plate())
    if name == "light":
        return linear_output(relit, relit.added(None if place < 0 else [place]))
    if name == "albedo":
        return linear_output(relit, relit.full_size(gain=1 / relit.surface.shading[..., None]))
    geometry, size = relit.lighting.geometry(relit.frame), relit.plate.codes.shape[1::-1]
    if name == "mpli":
        lamps = relit.lighting.lamps(relit.frame).values()
        return light_planes(lamps, geometry.lens, size, [PLANE_DEPTHS[place]])[0]
    if name == "normals":
        return unit_vectors(relit.full_size(offset=geometry.normals))
    grey = geometry.depth if name == "depth" else geometry.subject
    return relit.full_size(offset=grey[..., None])[..., :1]


def as_picture(label: str, pixels: Array) -> Array:
    """Depth, normals or the matte as uint8 RGB to look at."""
    if label == "normals":
        pixels = 0.5 + pixels * np.array([0.5, -0.5, -0.5], np.float32)
    elif label == "depth":
        pixels = 1 / (1 + 0.6 * pixels**1.5)
    return cv2.convertScaleAbs(np.broadcast_to(pixels, (*pixels.shape[:2], 3)).copy(), alpha=255)
