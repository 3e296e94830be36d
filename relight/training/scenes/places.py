"""Furnished rooms, the outdoors and bare studios, with the light already in them.

Each leaves the floor clear around the origin, where the subject stands.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from relight.arrays import Array
from relight.training.scenes import furniture, patterns
from relight.training.scenes.chance import Chance
from relight.training.scenes.emitters import Emitter, distant, of_environment
from relight.training.scenes.library import Library, panorama
from relight.training.scenes.meshes import (
    Material,
    Model,
    bounds,
    box,
    cushion,
    placed,
    ripples,
    rod,
    surface,
)
from relight.training.scenes.things import ORIGIN, foliage, thing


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


def _cast(chance: Chance) -> Array:
    """A light's colour, from tungsten to shade."""
    return np.exp(chance.normal(0, 0.15) * np.array([1, 0, -1.4]))


def _bulb(chance: Chance, position: Array, power: float) -> Emitter:
    return Emitter(position, power * _cast(chance) / np.pi, chance.log_uniform(0.03, 0.4))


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
            model += _if_clear(placed(piece, foot, yaw), clearing)
    for _ in range(chance.integers(0, 2 + width * depth / 7)):
        piece = chance.weighted(furniture.FREE_STANDING)(chance, library)
        spot = chance.uniform(low + 0.6, high - 0.6) * (1, 0, 1)
        yaw = chance.integers(4) * np.pi / 2 + chance.normal(0, 0.2)
        model += _if_clear(placed(piece, spot, yaw), clearing)
    if chance.odds(0.3):
        rug = chance.uniform(1, 2.5), 0.012, chance.uniform(1, 2.5)
        model.append(box(rug, (x, 0, z), library.fabric(chance, 1.5)))
    place = Place(model, low + 0.25, high - 0.25)
    for _ in range(chance.integers(1, 6)):
        spot = chance.uniform((low + 0.7) * (1, 0, 1) + (0, 1.1, 0), high - (0.7, 0.45, 0.7))
        place.emitters.append(_bulb(chance, spot, chance.log_uniform(3, 10)))
    return place


def _if_clear(piece: Model, clearing: float) -> Model:
    low, high = bounds(piece)
    return piece if np.maximum(low, -high)[::2].max() > clearing else []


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
    burnt_out = _cast(chance) * chance.uniform(1.2, 3)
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


def outdoors(chance: Chance, library: Library, clearing: float) -> Place:
    steps = np.sinh(np.linspace(-5.5, 5.5, 41)) * 2.5
    x, z = np.meshgrid(steps, -steps)
    ground = np.dstack([x, 0 * x, z])
    hills = np.maximum(np.hypot(x, z) - 8, 0) * chance.pick([0, 0.02, 0.07])
    ground[..., 1] = hills * ripples(chance, ground, 150)
    grass = np.array([0.1, 0.16, 0.03]) * chance.uniform(0.5, 1.5, 3)
    soil = chance.pick([grass, grass, np.full(3, chance.uniform(0.05, 0.3))])
    cover = Material(patterns.mottle(chance, soil, chance.uniform(0.1, 0.6)), span=3)
    land = surface(ground, cover if chance.odds(0.7) else library.surface(chance, 0))
    model = [replace(land, uv=land.vertices[:, ::2])]
    if chance.odds(0.4):
        model += _road(chance)
    nearest = chance.log_uniform(3, 30)
    tree = foliage(chance, chance.uniform(1.2, 2.5), chance.uniform(2.5, 5), 1500)
    bush = foliage(chance, 0.9, 0.5, 900)
    mix = dict(
        zip(("tree", "bush", "building", "pole", "thing"), chance.random(5) ** 2, strict=True)
    )
    for _ in range(chance.integers(12, 50)):
        kind, distance = chance.weighted(mix), nearest * chance.log_uniform(1, 5)
        if kind == "building":
            facade = patterns.tiles(chance, patterns.color(chance, 0.5, 0.1), 4, 4)
            facade[np.ix_(*[np.arange(patterns.SIDE) % 64 > chance.integers(10, 40)] * 2)] *= 0.2
            piece = [box(chance.uniform(3, 14, 3), (0, -1, 0), Material(facade, span=9))]
            distance += 8
        elif kind == "pole":
            piece = [rod(0.08, chance.uniform(2, 8), ORIGIN, library.surface(chance, 1))]
        elif kind == "thing":
            piece = thing(chance, library, chance.uniform(0.6, 4))
        else:
            piece = placed(tree if kind == "tree" else bush, scale=chance.uniform(0.6, 1.6))
        angle = chance.normal(np.pi, 1.2)
        spot = distance * np.sin(angle), 0, distance * np.cos(angle)
        model += _if_clear(placed(piece, spot, chance.uniform(0, 7)), clearing + 0.5)
    place = Place(model, np.array([-12, 0.3, -12]), np.array([12, 5, 12]), sky=patterns.sky(chance))
    _daylight(chance, library, place)
    return place


def _road(chance: Chance) -> Model:
    tarmac = Material(patterns.mottle(chance, np.full(3, chance.uniform(0.05, 0.25)), 0.1), span=4)
    paint = Material(np.full(3, 0.7))
    lines = [
        box((0.12, 0.012, 3), (x, 0, z), paint) for x in (-1.8, 1.8) for z in range(-60, 20, 7)
    ]
    traffic = [
        placed(_car(chance), (chance.pick([-3.6, 0, 3.6]), 0, z))
        for z in chance.choice(
            [-45, -30, -20, -13, -7, 8, 16], chance.integers(0, 6), replace=False
        )
    ]
    road = box((chance.uniform(9, 18), 0.01, 400), ORIGIN, tarmac)
    return [road, *lines, *(part for car in traffic for part in car)]


def _car(chance: Chance) -> Model:
    paint, dark = Material(patterns.color(chance), 0.3), Material(np.full(3, 0.02), 0.3)
    return [
        cushion((1.8, 0.75, 4.3), (0, 0.25, 0), paint, 0.3),
        cushion((1.6, 0.9, 2.6), (0, 0.6, 0.2), dark, 0.4),
        cushion((1.4, 0.1, 2), (0, 1.44, 0.2), paint, 0.4),
        *(
            cushion((0.25, 0.68, 0.68), (x, 0, z), dark, 0.9)
            for x in (-0.8, 0.8)
            for z in (-1.3, 1.3)
        ),
    ]


def _daylight(chance: Chance, library: Library, place: Place) -> None:
    assert place.sky is not None
    if chance.odds(0.12):
        place.sky = place.environment = place.sky * 0.02
        for _ in range(3):
            place.emitters.append(_bulb(chance, chance.uniform((-6, 2, -6), (6, 5, 6)), 25))
        return
    photographed = library.panoramas and chance.odds(0.4)
    place.environment = panorama(chance.pick(library.panoramas)) if photographed else place.sky
    if chance.odds(0.3):  # dusk: the ground is much darker than the sky
        place.environment = place.environment * chance.uniform(0.2, 0.6)
        return
    if not photographed and chance.odds(0.6):
        towards = np.array([chance.normal(), chance.uniform(0.2, 1.5), chance.normal(0.3)])
        place.emitters.append(distant(towards, _cast(chance) * chance.uniform(0.6, 4), 0.01))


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
        place.emitters.append(_bulb(chance, np.array([x, abs(y) + 0.1, z]), 25))
    return place
