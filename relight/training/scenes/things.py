"""Small things to stand on tables, floors and shelves. Each stands on the origin."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from relight.arrays import smoothstep
from relight.training.scenes import patterns
from relight.training.scenes.chance import Chance
from relight.training.scenes.library import Library, load_model
from relight.training.scenes.meshes import (
    Material,
    Model,
    ball,
    box,
    grounded,
    lathe,
    placed,
    ripples,
    rod,
    scattered,
    surface,
)

ORIGIN = (0, 0, 0)


def thing(chance: Chance, library: Library, size: float, finish: Material | None = None) -> Model:
    """Any object whose longest side is `size`, turned at random."""
    if finish is None:
        finish = library.surface(chance, 0.7) if chance.odds(0.7) else library.fabric(chance, 1)
    model: Model = []
    if library.props and chance.odds(0.35):
        model = load_model(chance.pick(library.props))
        if len(model) == 1 and model[0].material.color.ndim == 1:
            model = [replace(model[0], material=finish)]
    if not model:
        maker = chance.weighted({vessel: 3.0, figurine: 4.0, carton: 1.5})
        model = maker(chance, finish)
    return placed(grounded(model, size), yaw=chance.uniform(0, 7))


def vessel(chance: Chance, finish: Material) -> Model:
    """A bottle, cup, vase or lamp."""
    steps = chance.uniform(0.06, chance.uniform(0.15, 0.6), chance.integers(2, 6))
    heights = np.linspace(0, 1, 18)
    radii = gaussian_filter1d(np.interp(heights, np.linspace(0, 1, len(steps)), steps), 0.8)
    inside = 0.3 if chance.odds(0.4) else 1
    radii = np.r_[radii, 0.9 * radii[-1], 0.6 * radii[-1], 0]
    return [lathe(radii, np.r_[heights, 1, inside, inside], ORIGIN, finish)]


def figurine(chance: Chance, finish: Material) -> Model:
    """Lumps joined like a toy, a carving or an animal; sometimes just a ball."""
    sphere = ball(24)
    if chance.odds(0.15):
        return [surface(sphere, finish)]
    relief = chance.uniform(0, 0.06)
    lumps = [(np.zeros(3), 1.0)]
    for _ in range(chance.integers(1, 9)):
        centre, radius = chance.pick(lumps)
        lumps.append((centre + radius * chance.normal((0, 0.4, 0), 0.55), radius * 0.62))
    parts = []
    for centre, radius in lumps:
        swell = 1 + 0.07 * ripples(chance, sphere, 2) + relief * ripples(chance, sphere, 0.6)
        stretch = radius * chance.uniform(0.65, 1.35, 3)
        parts.append(surface(sphere * swell[..., None] * stretch + centre, finish))
    return parts


def carving(chance: Chance, library: Library, size: float) -> Model:
    """A statuette, a stone or a piece of pottery, whose relief is finer than a `figurine`'s."""
    finish = library.surface(chance, 0.6)
    sphere, grain = ball(72), chance.log_uniform(0.25, 1.2)
    knobs, roughness = (chance.uniform(0, most) * chance.odds(0.5) for most in (0.04, 0.03))
    grooves = chance.uniform(0.02, 0.1) * chance.odds(0.7)
    lumps, parts = [(np.zeros(3), 1.0)], []
    for _ in range(chance.pick([0, 1, 1, 2, 3, 5])):
        centre, radius = chance.pick(lumps)
        lumps.append((centre + radius * chance.normal((0, 0.6, 0), 0.45), radius * 0.68))
    for centre, radius in lumps:
        form = chance.uniform(0.03, 0.16) * ripples(chance, sphere, 3)
        form += chance.uniform(0, 0.05) * ripples(chance, sphere, 1.3)
        flow = grain * chance.permutation([1, chance.uniform(1, 5), chance.uniform(1, 2)])
        folds = np.sqrt(ripples(chance, sphere, flow) ** 2 + 0.02).clip(0, 1) - 1
        relief = grooves * folds + knobs * np.tanh(2 * ripples(chance, sphere, grain))
        worked = smoothstep(-1, 0.5, ripples(chance, sphere, 3))
        form += grain**0.7 * relief * worked + 0.3 * roughness * ripples(chance, sphere, 0.2)
        form += roughness * ripples(chance, sphere, 0.55)
        points = sphere * np.exp(form)[..., None] * radius * chance.uniform(0.7, 1.3, 3)
        parts.append(surface(points + centre, finish))
    return placed(grounded(parts, size), yaw=chance.uniform(0, 7))


def carton(chance: Chance, finish: Material) -> Model:
    if chance.odds(0.4):
        finish = Material(patterns.printed(chance))
    return [box(chance.uniform(0.15, 1, 3), ORIGIN, finish)]


def foliage(chance: Chance, radius: float, height: float, leaves: int) -> Model:
    """A trunk under clumps of leaves: a tree, a bush or a pot plant."""
    green = np.array([chance.uniform(0.3, 0.9), 1, 0.2]) * chance.log_uniform(0.05, 0.25)
    clumps = chance.normal((0, height, 0), radius * 0.45, (12, 3))
    centres = clumps[chance.integers(12, size=leaves)] + chance.normal(0, radius / 5, (leaves, 3))
    leaf = Material(patterns.mottle(chance, green, 0.5), span=radius)
    bark = Material(np.array([0.12, 0.08, 0.05]) * chance.uniform(0.3, 2))
    return [
        rod(radius * chance.uniform(0.04, 0.12), height, ORIGIN, bark),
        scattered(centres, 1.6 * radius / np.sqrt(leaves), chance, leaf),
    ]
