"""Furnished rooms."""

import numpy as np

from relight.training.scenes import furniture, patterns
from relight.training.scenes.chance import Chance
from relight.training.scenes.library import Library
from relight.training.scenes.meshes import (
    Material,
    Model,
    bounds,
    box,
    placed,
)
from relight.training.scenes.places import Place, bulb, if_clear, light_color
from relight.training.scenes.things import ORIGIN


def room(chance: Chance, library: Library, clearing: float) -> Place:
    stretch = chance.pick([1, 1, 1, 1.8])
    high = chance.uniform((1.1, 2.35, 1.8), (3.2, 3.2, 3.8)) * (1, stretch**0.5, stretch)
    low = -chance.uniform((1.1, 0, 1.0), (3.2, 0, 3.8)) * (1, 1, stretch)
    (width, height, depth), (x, _, z) = high - low, (high + low) / 2
    floor = library.surface(chance, 0.1)
    ceiling = patterns.pale(chance)
    if chance.odds(0.25):
        ceiling = patterns.tiles(chance, ceiling, 4, 4)
    model = [
        box((width, 0.1, depth), (x, -0.1, z), floor),
        box((width, 0.1, depth), (x, height, z), Material(ceiling, span=2.4)),
    ]
    paint = _wall_finish(chance, library)
    for length, foot, yaw in (
        (width, (x, 0, low[2]), 0),
        (width, (x, 0, high[2]), np.pi),
        (depth, (low[0], 0, z), np.pi / 2),
        (depth, (high[0], 0, z), -np.pi / 2),
    ):
        finish = paint if chance.odds(0.85) else _wall_finish(chance, library)
        model += placed(_wall(chance, library, length, height, finish), foot, yaw)
        for piece in _along_wall(chance, library, length):
            model += if_clear(placed(piece, foot, yaw), clearing)
    for _ in range(chance.integers(0, 2 + width * depth / 7)):
        piece = chance.weighted(furniture.FREE_STANDING)(chance, library)
        spot = chance.uniform(low + 0.6, high - 0.6) * (1, 0, 1)
        yaw = chance.integers(4) * np.pi / 2 + chance.normal(0, 0.2)
        model += if_clear(placed(piece, spot, yaw), clearing)
    if chance.odds(0.3):
        rug = chance.uniform(1, 2.5), 0.012, chance.uniform(1, 2.5)
        model.append(box(rug, (x, 0, z), library.fabric(chance, 1.5)))
    place = Place(model, low + 0.25, high - 0.25)
    for _ in range(chance.integers(1, 6)):
        spot = chance.uniform((low + 0.7) * (1, 0, 1) + (0, 1.1, 0), high - (0.7, 0.45, 0.7))
        place.emitters.append(bulb(chance, spot, chance.log_uniform(3, 10)))
    return place


def _wall_finish(chance: Chance, library: Library) -> Material:
    if chance.odds(0.7):
        return Material(patterns.pale(chance) if chance.odds(0.75) else patterns.color(chance, 0.6))
    if chance.odds(0.3):
        return Material(patterns.tiles(chance, patterns.pale(chance), 8, 8), 0.3, span=1.5)
    return library.surface(chance, 0)


def _wall(
    chance: Chance, library: Library, length: float, height: float, finish: Material
) -> Model:
    """A wall facing +z, with what hangs on it and what opens in it."""
    trim = library.surface(chance, 0.8)
    model = [box((length, height, 0.1), (0, 0, -0.05), finish)]
    model.append(box((length, chance.uniform(0.06, 0.15), 0.03), ORIGIN, trim))
    if chance.odds(0.35):
        pier = chance.uniform(0.25, 1.5), height, chance.uniform(0.2, 1.2)
        model.append(box(pier, (chance.uniform(-0.5, 0.5) * length, 0, 0), finish))
    if chance.odds(0.15):
        model.append(box((length, 0.3, chance.uniform(0.4, 1.2)), (0, height - 0.3, 0), finish))
    for x in np.arange(0.7 - length / 2, length / 2 - 0.5, chance.uniform(1.1, 2)):
        kind = chance.weighted({"picture": 3, "window": 2, "door": 1.3, "shelf": 0.7, "bare": 2.5})
        wide, tall, sill = chance.uniform((0.3, 0.3, 0.9), (1.3, 1.1, 1.3))
        if kind == "picture":
            face = library.picture(chance) if chance.odds(0.7) else patterns.color(chance)
            model += _framed(wide, tall, (x, sill, 0), Material(face, span=max(wide, tall)), trim)
        elif kind == "door":
            model += _framed(0.85, 2, (x, 0, 0), library.surface(chance), trim)
        elif kind == "shelf":
            shelf = [box((wide, 0.03, 0.28), (0, sill + 0.3, 0), trim)]
            shelf += furniture.clutter(chance, library, wide, 0.2, sill + 0.33)
            model += placed(shelf, (x, 0, 0.14))
        elif kind == "window":
            model += placed(_window(chance, library, wide + 0.4, trim), (x, 0, 0))
    return model


def _framed(
    wide: float, tall: float, foot: tuple[float, float, float], face: Material, trim: Material
) -> Model:
    frame = box((wide + 0.1, tall + 0.1, 0.05), (0, -0.05, 0), trim)
    return placed([frame, box((wide, tall, 0.06), ORIGIN, face)], foot)


def _window(chance: Chance, library: Library, wide: float, trim: Material) -> Model:
    # An albedo above 1 looks like a window that burns out, without the noise of one more emitter.
    burnt_out = light_color(chance) * chance.uniform(1.2, 3)
    view = Material(burnt_out if chance.odds(0.4) else library.picture(chance) ** 0.5, span=2)
    model = _framed(wide, 1.25, (0, 0.9, 0), view, trim)
    model.append(box((0.04, 1.25, 0.1), (0, 0.9, 0), trim))
    model.append(box((wide, 0.04, 0.1), (0, 1.5, 0), trim))
    if chance.odds(0.55):
        drape = furniture.curtain(chance, library, chance.uniform(0.3, wide * 0.7), 2.25)
        model += placed(drape, (-wide / 2, 0.05, 0)) + placed(drape, (wide / 2, 0.05, 0))
    return model


def _along_wall(chance: Chance, library: Library, length: float) -> list[Model]:
    pieces = []
    gap = chance.log_uniform(0.1, 2)
    x = -length / 2 + chance.exponential(gap)
    while x < length / 2 - 0.5:
        piece = chance.weighted(furniture.AGAINST_WALLS)(chance, library)
        low, high = bounds(piece)
        pieces.append(placed(piece, (x - low[0], 0, 0.05 - low[2])))
        x += high[0] - low[0] + chance.exponential(gap)
    return pieces
