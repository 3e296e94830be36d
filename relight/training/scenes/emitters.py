"""What gives light in a scene. Units are the rig's: a surface shows albedo * power * cos / d^2."""

from typing import NamedTuple

import cv2
import numpy as np

from relight.arrays import LUMA, Array, unit_vectors
from relight.rig import Lamp
from relight.shading.emission import NO_CONE, cone_edges

FAR = 1e5  # metres to a sun or a patch of sky
SKY_PATCHES = 48


class Emitter(NamedTuple):
    """A glowing ball, which the camera does not see. `edges` are the cosines of a spot's cone."""

    position: Array
    power: Array
    radius: float
    aim: Array = np.zeros(3)
    edges: Array = NO_CONE


def distant(towards: Array, power: Array, spread: float) -> Emitter:
    """`spread` is its angular radius."""
    return Emitter(unit_vectors(towards) * FAR, power * FAR**2, spread * FAR)


def of_lamp(lamp: Lamp, unit: float) -> Emitter:
    """A lamp placed in the world, where one scene unit is `unit` metres."""
    power = lamp.color * lamp.intensity
    if lamp.type == "sun":
        return distant(-lamp.direction, power, lamp.size)
    return Emitter(
        lamp.position, power * unit**2, lamp.size * unit, lamp.direction, cone_edges(lamp)
    )


def of_environment(panorama: Array) -> list[Emitter]:
    """A latitude-longitude picture as patches. One that holds a sun is as small as that sun."""
    small = cv2.resize(panorama.astype(np.float32), (64, 32), interpolation=cv2.INTER_AREA)
    around, down = np.meshgrid(*((np.arange(n) + 0.5) * np.pi / 32 for n in (64, 32)))
    rays = _direction(around, down).reshape(-1, 3)
    powers = (small * np.sin(down)[..., None] * np.pi / 32**2).reshape(-1, 3) + 1e-12
    spiral = np.arange(SKY_PATCHES) + 0.5
    centres = _direction(spiral * 2.399963, np.arccos(1 - 2 * spiral / SKY_PATCHES))
    patches = (rays @ centres.T).argmax(axis=1)
    emitters = []
    for patch in range(SKY_PATCHES):
        inside = patches == patch
        mean = np.average(rays[inside], axis=0, weights=powers[inside] @ LUMA)
        focus = float(np.linalg.norm(mean))  # below 1, as a patch's rays are not parallel
        spread = 2 * np.sqrt(max(1 - focus, 1e-4))
        emitters.append(distant(mean, focus * powers[inside].sum(axis=0), spread))
    return emitters


def _direction(around: Array, down: Array) -> Array:
    flat = np.sin(down)
    return np.stack([flat * np.sin(around), np.cos(down), flat * np.cos(around)], axis=-1)
