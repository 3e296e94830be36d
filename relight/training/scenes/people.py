"""Casting: a body, a changed face, clothes with folds, hair and a motion."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from relight.arrays import Array, smoothstep, unit_vectors
from relight.training.scenes import motion, patterns
from relight.training.scenes.avatars import load_avatar
from relight.training.scenes.chance import Chance
from relight.training.scenes.library import Library
from relight.training.scenes.meshes import (
    Material,
    Model,
    Part,
    placed,
    ripples,
    surface,
    vertex_normals,
)
from relight.training.scenes.skeleton import ARMS, BONES, CHEST, HEAD, HIPS, LEGS, NECK, Figure


@dataclass(frozen=True)
class Person:
    figure: Figure
    motion: motion.Motion
    spot: Array
    yaw: float

    def at(self, time: float) -> tuple[Model, Array]:
        """The body, and the point between its eyes."""
        parts, eyes = self.figure.posed(self.motion(time))
        turn = Rotation.from_euler("y", self.yaw)
        return placed(parts, self.spot, self.yaw), self.spot + turn.apply(eyes)


def random_person(chance: Chance, library: Library, spot: Array, yaw: float) -> Person:
    from_library = bool(library.avatars) and chance.odds(0.7)
    if from_library:
        figure = load_avatar(chance.pick(library.avatars))
    else:
        # Anny takes seconds to import, and scenes without people never need it.
        from relight.training.scenes.bodies import random_body

        figure = random_body(chance)
    figure = _reshaped(chance, figure)
    if not from_library or chance.odds(0.6):
        figure = _dressed(chance, library, figure)
    if chance.odds(0.25 if from_library else 0.9):
        figure = _with_hair(chance, figure)
    if chance.odds(0.08):  # a statue, whose shape shows only in its shading
        stone = library.surface(chance, 0.8)
        figure = replace(figure, parts=[replace(part, material=stone) for part in figure.parts])
    recorded = library.motions and chance.odds(0.3)
    moves = motion.captured(chance, chance.pick(library.motions)) if recorded else None
    return Person(figure, moves or motion.gesturing(chance), spot, yaw)


def _displaced(part: Part, offsets: Array) -> Part:
    """Normals turn with the surface, but from their stored values, which are smooth over seams."""
    vertices = part.vertices + offsets
    turn = vertex_normals(vertices, part.faces) - vertex_normals(part.vertices, part.faces)
    return replace(part, vertices=vertices, normals=unit_vectors(part.normals + turn))


def _reshaped(chance: Chance, figure: Figure) -> Figure:
    """A smooth, symmetric warp of the head, so that a few faces become many."""
    waves, phases = chance.normal(0, 28, (3, 6)), chance.uniform(0, 7, 6)
    pushes = chance.normal(0, 0.0013, (6, 3))
    parts = []
    for part, weights in zip(figure.parts, figure.weights, strict=True):
        across = part.vertices[:, :1]
        offsets = np.sin(np.c_[np.abs(across), part.vertices[:, 1:]] @ waves + phases) @ pushes
        offsets[:, :1] *= np.tanh(across * 50)
        parts.append(_displaced(part, offsets * weights[:, HEAD, None]))
    return replace(figure, parts=parts)


def _dressed(chance: Chance, library: Library, figure: Figure) -> Figure:
    body, weights = figure.parts[0], figure.weights[0]
    x, y, z = body.vertices.T
    sleeve = chance.pick([1, 2, 2])
    arms = [arm + bone for arm in ARMS for bone in range(sleeve)]
    legs = [leg + bone for leg in LEGS for bone in range(3)]
    covered = weights[:, [*range(CHEST + 1), *arms, *legs]].sum(axis=1)
    below_collar = figure.joints[NECK, 1] - chance.uniform(0, 0.05) - y + 0.5 * np.abs(x)
    covered *= smoothstep(-0.01, 0.01, below_collar)
    upper = y > figure.joints[HIPS, 1] + chance.uniform(-0.1, 0.08)
    folds = ripples(chance, body.vertices, chance.permutation([0.06, 0.25, 0.12]))
    folds *= 0.6 + 0.4 * ripples(chance, body.vertices, 0.4)
    slack = chance.uniform(0.004, 0.03)
    lift = smoothstep(0.5, 1, covered) * (
        slack * (0.5 + 0.5 * upper) + folds * min(slack, 0.012) / 2
    )
    body = _displaced(body, body.normals * lift[:, None])
    clothed = covered[body.faces].mean(axis=1) > 0.5
    top = upper[body.faces].all(axis=1)
    garments = [
        replace(
            body,
            faces=body.faces[clothed & region],
            uv=np.c_[x + 0.4 * z, y],
            material=library.fabric(chance),
        )
        for region in (top, ~top)
    ]
    parts = [replace(body, faces=body.faces[~clothed]), *garments, *figure.parts[1:]]
    return replace(figure, parts=parts, weights=[weights, weights, *figure.weights])


def _with_hair(chance: Chance, figure: Figure) -> Figure:
    """A shell of locks that falls from the crown and parts around the face."""
    around, fall = np.meshgrid(np.linspace(-np.pi, np.pi, 90), np.linspace(0.01, 1, 30))
    length = chance.pick([1.9, 2.2, 2.8, 3.5, 4.2]) * (1 + 0.04 * chance.normal(size=90))
    behind = smoothstep(0.55, chance.uniform(1.1, 1.5), np.abs(around + chance.normal(0, 0.1)))
    arc = fall * (1.05 + (length - 1.05) * behind)
    bend = np.minimum(arc, 1.75)
    height = np.cos(bend) - (arc - bend)
    outward = np.dstack([np.sin(bend) * np.sin(around), height, np.sin(bend) * np.cos(around)])
    points = outward * np.array([0.088, 0.112, 0.11]) * chance.uniform(1, 1.15)
    locks = ripples(chance, points, (0.03, chance.log_uniform(0.03, 0.4), 0.03))
    points *= 1 + (chance.uniform(0.01, 0.05) * locks)[..., None] * (1, 0.3, 1)
    shade = np.array([1, 0.6, 0.33]) ** chance.uniform(0.2, 1.6) * chance.log_uniform(0.015, 0.45)
    material = Material(patterns.streaks(chance, shade, 0.45), roughness=0.4, span=0.3)
    hair = surface((points + figure.eyes + (0, 0.015, -0.072))[:, ::-1], material)
    weights = np.tile(np.eye(len(BONES))[HEAD], (len(hair.vertices), 1))
    return replace(figure, parts=[*figure.parts, hair], weights=[*figure.weights, weights])
