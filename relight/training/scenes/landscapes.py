"""The outdoors, by day or night."""

from dataclasses import replace

import numpy as np

from relight.training.scenes import patterns
from relight.training.scenes.chance import Chance
from relight.training.scenes.emitters import distant
from relight.training.scenes.library import Library, panorama
from relight.training.scenes.meshes import (
    Material,
    Model,
    box,
    cushion,
    placed,
    ripples,
    rod,
    surface,
)
from relight.training.scenes.places import Place, bulb, if_clear, light_color
from relight.training.scenes.things import ORIGIN, foliage, thing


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
        model += if_clear(placed(piece, spot, chance.uniform(0, 7)), clearing + 0.5)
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
            place.emitters.append(bulb(chance, chance.uniform((-6, 2, -6), (6, 5, 6)), 25))
        return
    photographed = library.panoramas and chance.odds(0.4)
    place.environment = panorama(chance.pick(library.panoramas)) if photographed else place.sky
    if chance.odds(0.3):  # dusk: the ground is much darker than the sky
        place.environment = place.environment * chance.uniform(0.2, 0.6)
        return
    if not photographed and chance.odds(0.6):
        towards = np.array([chance.normal(), chance.uniform(0.2, 1.5), chance.normal(0.3)])
        place.emitters.append(distant(towards, light_color(chance) * chance.uniform(0.6, 4), 0.01))
