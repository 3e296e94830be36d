"""Procedural furniture. Each piece stands on the origin and faces +z."""

from collections.abc import Callable

import numpy as np

from relight.training.scenes import patterns
from relight.training.scenes.chance import Chance
from relight.training.scenes.library import Library, load_model
from relight.training.scenes.meshes import (
    Material,
    Model,
    box,
    cushion,
    lathe,
    placed,
    rod,
    surface,
)
from relight.training.scenes.things import ORIGIN, foliage, thing

Maker = Callable[[Chance, Library], Model]


def clutter(chance: Chance, library: Library, width: float, depth: float, top: float) -> Model:
    model = []
    for _ in range(chance.integers(0, int(2 + 3 * width))):
        spot = chance.uniform(-0.42, 0.42) * width, top, chance.uniform(-0.35, 0.35) * depth
        finish = Material(patterns.color(chance))
        model += placed(thing(chance, library, chance.uniform(0.1, 0.4), finish), spot)
    return model


def _legs(width: float, depth: float, height: float, thickness: float, finish: Material) -> Model:
    return [
        box((thickness, height, thickness), (x * width, 0, z * depth), finish)
        for x in (-0.45, 0.45)
        for z in (-0.45, 0.45)
    ]


def bare_table(chance: Chance, library: Library, width: float, depth: float, top: float) -> Model:
    finish = library.surface(chance)
    if chance.odds(0.2):
        return [
            rod(depth * 0.7, 0.03, (0, top - 0.03, 0), finish),
            rod(0.035, top - 0.03, ORIGIN, finish),
            rod(0.22, 0.03, ORIGIN, finish),
        ]
    legs = _legs(width, depth, top - 0.04, chance.uniform(0.03, 0.08), finish)
    return [box((width, 0.04, depth), (0, top - 0.04, 0), finish), *legs]


def chair(chance: Chance, library: Library) -> Model:
    frame = library.surface(chance, 0.8)
    back = chance.uniform(0.15, 0.5)
    slab = chance.pick([box, cushion])
    seat = frame if slab is box else Material(patterns.color(chance))
    return [
        *_legs(0.44, 0.44, 0.43, 0.035, frame),
        *(box((0.035, 0.5, 0.035), (x, 0.43, -0.2), frame) for x in (-0.2, 0.2)),
        slab((0.47, 0.07, 0.47), (0, 0.42, 0), seat),
        slab((0.46, back, 0.06), (0, 0.97 - back, -0.19), seat),
    ]


def table(chance: Chance, library: Library) -> Model:
    width, depth = chance.uniform(0.7, 2), chance.uniform(0.55, 1)
    top = chance.pick([0.42, 0.74, 0.76])
    model = bare_table(chance, library, width, depth, top)
    model += clutter(chance, library, width, depth, top)
    if top > 0.5 and chance.odds(0.4):
        screen = Material(library.picture(chance) * chance.pick([0.05, 1]), 0.2, span=0.55)
        model += [box((0.55, 0.35, 0.04), (0, top + 0.1, -0.15), screen)]
        model += [rod(0.04, 0.12, (0, top, -0.17), Material(np.full(3, 0.03)))]
    seat = chair(chance, library)
    for _ in range(chance.integers(0, 5) if top > 0.5 else 0):
        side = chance.pick([-1, 1, 1])
        spot = chance.uniform(-0.4, 0.4) * width, 0, side * (depth / 2 + 0.1)
        model += placed(seat, spot, (side > 0) * np.pi + chance.normal(0, 0.35))
    return model


def sofa(chance: Chance, library: Library) -> Model:
    seats, cloth = int(chance.integers(1, 4)), library.fabric(chance, 0.8)
    width, soft = 0.65 * seats, chance.uniform(0.2, 0.5)
    model = [box((width + 0.2, 0.27, 0.8), (0, 0.04, 0), cloth)]
    for x in (np.arange(seats) + 0.5) * 0.65 - width / 2:
        model.append(cushion((0.67, 0.2, 0.75), (x, 0.28, 0.08), cloth, soft))
        model.append(cushion((0.69, 0.62, 0.28), (x, 0.33, -0.3), cloth, soft))
        if chance.odds(0.3):
            pillow = [cushion((0.42, 0.42, 0.15), ORIGIN, library.fabric(chance), 0.6)]
            model += placed(pillow, (x, 0.45, 0), chance.normal(0, 0.3), pitch=-0.35)
    arms = (-width / 2 - 0.1, width / 2 + 0.1)
    return model + [cushion((0.22, 0.62, 0.88), (x, 0.02, 0), cloth, soft) for x in arms]


def bed(chance: Chance, library: Library) -> Model:
    width, top = chance.uniform(1, 1.9), chance.uniform(0.45, 0.7)
    frame, pillows = library.surface(chance), library.fabric(chance)
    return [
        box((width, top - 0.2, 1.95), ORIGIN, frame),
        box((width + 0.06, chance.uniform(0.8, 1.4), 0.07), (0, 0, -1), frame),
        cushion((width + 0.12, top - 0.1, 2.08), (0, 0.1, 0.03), library.fabric(chance, 1.2), 0.2),
        *(cushion((0.6, 0.22, 0.4), (x * width, top, -0.72), pillows, 0.6) for x in (-0.24, 0.24)),
    ]


def _cupboard(chance: Chance, size: tuple[float, float, float], finish: Material) -> Model:
    width, height, depth = size
    columns, rows = max(1, round(width / 0.5)), chance.pick([1, 1, 2, 4])
    knob = Material(patterns.color(chance, 0.2))
    model = [box(size, ORIGIN, finish)]
    front = width / columns - 0.02, (height - 0.06) / rows - 0.02, 0.04
    for x in ((np.arange(columns) + 0.5) / columns - 0.5) * width:
        for y in np.arange(rows) * (height - 0.06) / rows + 0.06:
            model.append(box(front, (x, y, depth / 2), finish))
            model.append(box((0.1, 0.02, 0.04), (x, y + front[1] * 0.7, depth / 2 + 0.03), knob))
    return model


def cabinet(chance: Chance, library: Library) -> Model:
    width, height, depth = chance.uniform((0.45, 0.5, 0.35), (1.6, 2.1, 0.7))
    model = _cupboard(chance, (width, height, depth), library.surface(chance))
    return model + clutter(chance, library, width, depth, height)


def counter(chance: Chance, library: Library) -> Model:
    width, finish = chance.uniform(1.2, 3.2), library.surface(chance)
    model = _cupboard(chance, (width, 0.87, 0.58), finish)
    model.append(box((width + 0.03, 0.04, 0.66), (0, 0.87, 0.02), library.surface(chance)))
    if chance.odds(0.75):
        model += placed(_cupboard(chance, (width, 0.75, 0.33), finish), (0, 1.42, -0.13))
    return model + clutter(chance, library, width, 0.6, 0.91)


def bookcase(chance: Chance, library: Library) -> Model:
    width, shelves = chance.uniform(0.6, 2), int(chance.integers(2, 7))
    finish, height = library.surface(chance), 0.35 * shelves
    covers = [Material(patterns.color(chance)) for _ in range(10)]
    model = [box((0.03, height, 0.32), (x * width, 0, 0), finish) for x in (-0.5, 0.5)]
    model.append(box((width, height, 0.02), (0, 0, -0.15), finish))
    model += [box((width, 0.03, 0.32), (0, 0.35 * n, 0), finish) for n in range(shelves + 1)]
    for shelf in range(shelves):
        filled = chance.random() ** 0.5
        for x in np.arange(0.06 - width / 2, (filled - 0.5) * width - 0.04, 0.06):
            book = 0.055, chance.uniform(0.17, 0.3), chance.uniform(0.15, 0.27)
            model.append(box(book, (x, 0.35 * shelf + 0.03, 0), chance.pick(covers)))
    return model


def standing_lamp(chance: Chance, library: Library) -> Model:
    height, stand = chance.uniform(0.9, 1.5), Material(patterns.color(chance, 0.3))
    shade = lathe((0.22, 0.17, 0.12), (0, 0.15, 0.3), (0, height, 0), library.fabric(chance))
    return [rod(0.14, 0.03, ORIGIN, stand), rod(0.015, height, ORIGIN, stand), shade]


def pot_plant(chance: Chance, library: Library) -> Model:
    plant = foliage(chance, chance.uniform(0.25, 0.5), chance.uniform(0.6, 1.4), 400)
    return [rod(0.17, 0.32, ORIGIN, library.surface(chance, 0.9)), *plant]


def floor_thing(chance: Chance, library: Library) -> Model:
    if (
        library.furniture
        and chance.odds(0.5)
        and (model := load_model(chance.pick(library.furniture)))
    ):
        return model
    return thing(chance, library, chance.uniform(0.3, 0.9))


def curtain(chance: Chance, library: Library, width: float, height: float) -> Model:
    x, y = np.meshgrid(np.linspace(-width / 2, width / 2, int(width * 50)), (0, height))
    pleats = 0.035 * np.sin(x * chance.uniform(25, 50) + 2 * np.sin(7 * x)) + 0.1
    return [surface(np.dstack([x, y, pleats]), library.fabric(chance, 1))]


AGAINST_WALLS: dict[Maker, float] = {
    **{cabinet: 3, counter: 2, bookcase: 2, sofa: 2, table: 2.5, bed: 1.2, chair: 1},
    **{standing_lamp: 0.6, pot_plant: 0.8, floor_thing: 1.5},
}
FREE_STANDING: dict[Maker, float] = {table: 4, sofa: 1.2, chair: 2, cabinet: 0.6, floor_thing: 1.2}
