"""A place with the light already in it, and the simplest one: a bare studio.

Every place leaves the floor clear around the origin, where the subject stands.
"""

from dataclasses import dataclass, field

import numpy as np

from relight.arrays import Array
from relight.training.scenes import patterns
from relight.training.scenes.chance import Chance
from relight.training.scenes.emitters import Emitter, of_environment
from relight.training.scenes.library import Library
from relight.training.scenes.meshes import (
    Material,
    Model,
    bounds,
    box,
)


@dataclass
class Place:
    """Cameras stay between `low` and `high`."""

    model: Model
    low: Array
    high: Array
    emitters: list[Emitter] = field(default_factory=list)
    environment: Array | None = None
    sky: Array | None = None
    is_black: bool = False  # nothing in it bounces light

    def existing_light(self) -> list[Emitter]:
        around = [] if self.environment is None else of_environment(self.environment)
        return self.emitters + around


def light_color(chance: Chance) -> Array:
    """A light's colour, from tungsten to shade."""
    return np.exp(chance.normal(0, 0.15) * np.array([1, 0, -1.4]))


def bulb(chance: Chance, position: Array, power: float) -> Emitter:
    return Emitter(position, power * light_color(chance) / np.pi, chance.log_uniform(0.03, 0.4))


def if_clear(piece: Model, clearing: float) -> Model:
    low, high = bounds(piece)
    return piece if np.maximum(low, -high)[::2].max() > clearing else []


def studio(chance: Chance, library: Library, clearing: float) -> Place:
    """A sweep of paper or black cloth, under lamps near the camera."""
    is_black = chance.odds(0.6)
    shade = np.full(3, chance.log_uniform(0.002, 0.02)) if is_black else patterns.color(chance)
    back = clearing + chance.uniform(0.1, 2)
    model = [
        box((30, 0.1, 30), (0, -0.1, 0), Material(shade)),
        box((30, 12, 0.1), (0, 0, -back), Material(shade)),
    ]
    place = Place(model, np.array([-6, 0.1, 0.1 - back]), np.array([6, 4, 12]), is_black=is_black)
    if chance.odds(0.6):
        place.environment = np.full((8, 16, 3), chance.log_uniform(0.02, 0.6))
    spread = chance.uniform(0.3, 2.5)
    for _ in range(chance.pick([1, 2, 3, 6, 10])):
        x, y, z = chance.normal((0, 1.8, 4), (spread, spread / 2, 0.5))
        place.emitters.append(bulb(chance, np.array([x, abs(y) + 0.1, z]), 25))
    return place
