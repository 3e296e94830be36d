"""Procedural colours and textures, as linear albedo."""

import colorsys
import string

import cv2
import numpy as np

from relight.arrays import Array, smoothstep
from relight.training.scenes.chance import Chance

SIDE = 256


def color(chance: Chance, saturation: float = 1.0, low: float = 0.02) -> Array:
    hue = chance.uniform(0.03, 0.14) if chance.odds(0.35) else chance.random()
    shade = colorsys.hsv_to_rgb(hue, saturation * chance.random() ** 1.8, 1)
    return np.power(shade, 2.2) * (low + (0.85 - low) * chance.random() ** 1.6) + 0.008


def pale(chance: Chance) -> Array:
    return color(chance, chance.pick([0.06, 0.12, 0.3]), low=0.55)


def clouds(chance: Chance, coarsest: int = 4, persistence: float = 0.6) -> Array:
    """Fractal noise, (SIDE, SIDE), with a deviation of 1."""
    total = np.zeros((SIDE, SIDE), np.float32)
    for octave, cells in enumerate(coarsest * 2 ** np.arange(5)):
        grid = chance.standard_normal((min(int(cells), SIDE),) * 2, np.float32)
        total += persistence**octave * cv2.resize(grid, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
    return (total - total.mean()) / total.std()


def mottle(chance: Chance, base: Array, strength: float) -> Array:
    noise = clouds(chance, chance.pick([2, 4, 16]), chance.uniform(0.5, 1.1))
    return np.minimum(base * np.exp(strength * noise)[..., None], 0.9)


def streaks(chance: Chance, base: Array, strength: float) -> Array:
    """Grain along the image's columns: wood and hair."""
    noise = cv2.resize(chance.standard_normal((6, SIDE // 2), np.float32), (SIDE, SIDE))
    return np.minimum(base * np.exp(strength * noise)[..., None], 0.9)


def tiles(chance: Chance, base: Array, columns: int, rows: int) -> Array:
    shades = np.exp(chance.normal(0, chance.uniform(0.02, 0.3), (rows, columns)))
    image = cv2.resize(shades, (SIDE, SIDE), interpolation=cv2.INTER_NEAREST)
    joint = chance.uniform(0.2, 0.8)
    image[:: SIDE // rows] *= joint
    image[:, :: SIDE // columns] *= joint
    return np.minimum(image[..., None] * streaks(chance, base, chance.uniform(0, 0.2)), 0.9)


def wood(chance: Chance) -> Array:
    base = np.array([1, 0.55, 0.25]) ** chance.uniform(0.5, 1.7) * chance.log_uniform(0.06, 0.6)
    return tiles(chance, base, chance.pick([1, 4, 8, 16]), chance.pick([1, 2]))


def stripes(chance: Chance) -> Array:
    bands = np.array([color(chance) for _ in range(chance.integers(2, 4))])
    row = bands[np.arange(SIDE) // chance.pick([4, 8, 16, 32]) % len(bands)]
    across, along = np.broadcast_arrays(row[:, None], row[None])
    return chance.pick([across, along, (across + along) / 2])


def blotches(chance: Chance) -> Array:
    share = smoothstep(0.2, 0.5, clouds(chance, chance.pick([4, 8, 16]), 0.4))[..., None]
    return share * color(chance) + (1 - share) * color(chance)


def printed(chance: Chance) -> Array:
    """Blocks, discs and lettering: packaging, posters and logos."""
    image = np.full((SIDE, SIDE, 3), 255 * color(chance), np.uint8)
    for _ in range(chance.integers(3, 16)):
        ink = (255 * color(chance)).tolist()
        x, y, reach = (int(value) for value in chance.integers(0, SIDE, 3))
        if chance.odds(0.5):
            word = "".join(chance.choice(list(string.ascii_letters), 7))
            cv2.putText(image, word, (x - 60, y), 0, chance.uniform(0.4, 1.6), ink, 2)
        elif chance.odds(0.6):
            cv2.rectangle(image, (x, y), (x + reach // 2, y + int(chance.integers(90))), ink, -1)
        else:
            cv2.circle(image, (x, y), reach // 6, ink, -1)
    return image / 255 + 0.008


def sky(chance: Chance) -> Array:
    """A latitude-longitude sky of mean brightness near 1, with a layer of cloud in perspective."""
    zenith, horizon = chance.pick(
        [
            ((0.25, 0.5, 1.2), (0.9, 1.05, 1.3)),
            ((0.9, 0.95, 1.0), (1.1, 1.1, 1.1)),
            ((0.3, 0.4, 0.65), (1.7, 0.9, 0.5)),
            ((0.4, 0.55, 0.7), (1.2, 1.1, 0.9)),
        ]
    )
    around, up = np.meshgrid(np.linspace(0, 2 * np.pi, 1536), np.linspace(np.pi / 2, 0, 384))
    height = np.sin(up)[..., None] ** 0.45
    clear = height * zenith + (1 - height) * horizon
    distance = np.cos(up) / (np.sin(up) + chance.uniform(0.1, 0.5)) * chance.uniform(30, 120)
    overhead = np.dstack([distance * np.cos(around), distance * np.sin(around)]).astype(np.float32)
    density, lumps = (
        cv2.remap(
            clouds(chance, cells, 0.55), overhead, None, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT
        )
        for cells in (8, 12)
    )
    density = density + chance.uniform(-1.5, 1.8)
    cover = smoothstep(0, chance.uniform(0.3, 1.5), density)[..., None]
    glow = np.exp(0.25 * lumps - chance.uniform(0, 0.5) * density)[..., None]
    cloud = glow * chance.log_uniform(0.3, 1.8) * (0.7 + 0.3 * clear)
    upper = clear + cover * (cloud - clear)
    return np.vstack([upper, upper[::-1]]).astype(np.float32)
