"""A scene: a place, a subject in it, and camera paths around that subject."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from relight.arrays import Array, unit_vectors
from relight.training.scenes import furniture, places
from relight.training.scenes.chance import Chance
from relight.training.scenes.landscapes import outdoors
from relight.training.scenes.library import Library
from relight.training.scenes.meshes import Model, bounds, placed
from relight.training.scenes.people import Person, random_person
from relight.training.scenes.rooms import room
from relight.training.scenes.things import carving, thing

# Metres of the subject that fill the frame's height, and how often each framing is used.
FRAMINGS = {(0.11, 0.22): 0.7, (0.25, 0.6): 2.4, (0.6, 1.4): 3.0, (1.6, 3.5): 2.2}
# A face that fills the frame hides its room, and missing bounce light is better than false.
FRAMINGS_ON_BLACK = FRAMINGS | {(0.11, 0.22): 9.0}
# For each kind of subject: how often it is in a room, outdoors, or in a bare studio.
SETTING_ODDS = {"people": (4.5, 2, 3.5), "objects": (4, 1.5, 4.5), "none": (5, 5, 0)}


@dataclass(frozen=True)
class Stage:
    place: places.Place
    people: list[Person]
    objects: Model

    def subject_at(self, time: float) -> Model:
        return [part for person in self.people for part in person.at(time)[0]] + self.objects


@dataclass(frozen=True)
class CameraPath:
    """`focal` is in frame heights."""

    eye: Array
    target: Array
    focal: float
    roll: float
    eye_velocity: Array
    target_velocity: Array

    def pose_at(self, time: float) -> Array:
        """Camera to world, for a camera with x right, y down and z forward."""
        eye = self.eye + time * self.eye_velocity
        forward = unit_vectors(self.target + time * self.target_velocity - eye)
        right = unit_vectors(np.cross(forward, (0, 1, 0)))
        turn = np.stack([right, np.cross(forward, right), forward], axis=1)
        pose = np.eye(4)
        pose[:3] = np.c_[turn @ Rotation.from_euler("z", self.roll).as_matrix(), eye]
        return pose


def random_stage(chance: Chance, library: Library) -> Stage:
    subject = chance.weighted({"people": 5, "objects": 3, "none": 2.2})
    settings = (room, outdoors, places.studio)
    build = chance.weighted(dict(zip(settings, SETTING_ODDS[subject], strict=True)))
    place = build(chance, library, 0.05 if subject == "none" else 0.55)
    people, objects = [], []
    if subject == "people":
        people.append(random_person(chance, library, np.zeros(3), chance.normal(0, 0.25)))
        if chance.odds(0.15):
            beside = np.array([chance.pick([-0.8, 0.8]), 0, chance.uniform(-0.6, 0.2)])
            people.append(random_person(chance, library, beside, chance.normal(0, 1)))
    if subject == "objects" or (people and chance.odds(0.15)):
        z = 0.7 if people else 0.0
        top = 0.0 if build is places.studio and not people else chance.uniform(0.7, 0.95)
        if top:
            desk = furniture.bare_table(chance, library, chance.uniform(1, 1.8), 0.8, top)
            place.model += placed(desk, (0, 0, z))
        count = chance.pick([1, 1, 2, 3, 5])
        for x in (np.arange(count) - (count - 1) / 2) * 0.22:
            make = carving if chance.odds(0.5 / count**0.5) else thing
            item = make(chance, library, chance.uniform(0.12, 0.33))
            objects += placed(item, (x, top, z + chance.uniform(-0.15, 0.15)))
    return Stage(place, people, objects)


def random_camera(chance: Chance, stage: Stage, sees: Callable[[Array, Array], bool]) -> CameraPath:
    """A path with a clear view; `sees(a, b)` says whether nothing lies between two points."""
    face = stage.people[0].at(0)[1] if stage.people else None
    for _ in range(40):
        focal = chance.log_uniform(2.6, 7) if chance.odds(0.2) else chance.log_uniform(0.95, 2.6)
        if face is not None:
            framings = FRAMINGS_ON_BLACK if stage.place.is_black else FRAMINGS
            span = chance.uniform(*chance.weighted(framings))
            drop = min(0.02 + span * chance.uniform(-0.03, 0.3), 0.8)
            target = face + chance.normal(0, (0.17, 0.04, 0)) * (span - 0.1) - (0, drop, 0)
            focal = max(focal, chance.uniform(0.4, 1.0) / span)
            eye = _orbit(chance, target, span * focal, 0.25 if span < 0.25 else 0.55, (0.04, 0.14))
        elif stage.objects:
            low, high = bounds(stage.objects)
            span = max(high[1] - low[1], 0.6 * (high[0] - low[0])) * chance.log_uniform(1.1, 3)
            target = (low + high) / 2 + chance.normal(0, 0.08 * span, 3)
            eye = _orbit(chance, target, span * focal * 1.2, 0.5, (0.28, 0.2))
        else:
            focal = chance.log_uniform(0.85, 1.6)
            eye = chance.uniform(stage.place.low, stage.place.high)
            eye[1] = chance.uniform(1, 1.75)
            heading = np.arctan2(-eye[0], -eye[2]) + chance.normal(0, 0.45)
            pitch = -0.2 if stage.place.sky is None else 0.05
            ahead = np.sin(heading), chance.normal(pitch, 0.15), np.cos(heading)
            target = eye + 2.6 * np.array(ahead)
        inside = (eye > stage.place.low).all() and (eye < stage.place.high).all()
        if inside and sees(eye, eye + 0.6 * (target - eye)):
            break
    eye = np.clip(eye, stage.place.low, stage.place.high)
    pace = np.linalg.norm(target - eye) / max(focal, 1) * np.array([0.09, 0.02, 0.09])
    dolly = chance.normal(0, pace) * chance.odds(0.7)
    pan = chance.normal(0, pace) * chance.odds(0.5)
    return CameraPath(eye, target, focal, chance.normal(0, 0.035), dolly, pan)


def _orbit(
    chance: Chance, target: Array, distance: float, spread: float, rise: tuple[float, float]
) -> Array:
    yaw = chance.normal(0, spread) if chance.odds(0.93) else chance.uniform(0, 7)
    return target + distance * unit_vectors(
        np.array([np.sin(yaw), chance.normal(*rise), np.cos(yaw)])
    )
