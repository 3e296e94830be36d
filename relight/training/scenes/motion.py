"""Motions: functions from seconds to the (bones, 3, 3) rotations that pose a figure."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from relight.arrays import Array
from relight.training.scenes.chance import Chance
from relight.training.scenes.skeleton import ARMS, BONES, CHEST, HEAD, HIPS, LEGS, PARENTS

Motion = Callable[[float], Array]

BVH_BONES = (
    *("hip", "abdomen", "chest", "neck", "head"),
    *("lShldr", "lForeArm", "lHand", "rShldr", "rForeArm", "rHand"),
    *("lThigh", "lShin", "lFoot", "rThigh", "rShin", "rFoot"),
)


def gesturing(chance: Chance) -> Motion:
    """Standing and talking, as most filmed people are."""
    pose = chance.normal(0, 0.04, (len(BONES), 3))
    sway = np.full_like(pose, 0.03)
    pose[HEAD], sway[HEAD] = chance.normal(0, (0.1, 0.2, 0.07)), 0.12
    for arm, leg, side in zip(ARMS, LEGS, (1, -1), strict=True):
        raised = chance.odds(0.45)
        pose[arm] = -chance.uniform(0, 0.7) * raised, 0, -side * chance.uniform(1.1, 1.4)
        pose[arm + 1, 1] = -side * (chance.uniform(0.8, 2.2) if raised else 0.25)
        sway[arm : arm + 3] = 0.25 if raised else 0.04
        pose[leg, 0] = chance.normal(0, 0.12)
    pace, phase = chance.uniform(1, 4, pose.shape), chance.uniform(0, 7, pose.shape)

    def at(time: float) -> Array:
        turns = Rotation.from_euler("XYZ", pose + sway * np.sin(pace * time + phase)).as_matrix()
        for bone, parent in enumerate(PARENTS[1:], start=1):
            turns[bone] = turns[parent] @ turns[bone]
        return turns

    return at


def captured(chance: Chance, path: Path) -> Motion:
    """A stretch of a BVH recording, turned to start facing +z."""
    turns, frame_time = _read_bvh(path)
    # Recordings have glitches, which show as a head or chest far from upright.
    upright = turns[: len(turns) * 3 // 4, [CHEST, HEAD], 1, 1].min(axis=1)
    start = int(chance.choice(np.flatnonzero(upright >= min(0.85, upright.max()))))
    facing = turns[start, HIPS, :, 2]
    unturn = Rotation.from_euler("y", -np.arctan2(facing[0], facing[2])).as_matrix()
    return lambda time: unturn @ turns[min(start + round(time / frame_time), len(turns) - 1)]


@cache
def _read_bvh(path: Path) -> tuple[Array, float]:
    hierarchy, motion = path.read_text().split("MOTION")
    _, timing, *rows = motion.strip().splitlines()
    values = np.loadtxt(rows)
    turns: dict[str, Array] = {}
    chain = [np.eye(3)]
    name, column = "", 0
    for words in map(str.split, hierarchy.strip().splitlines()):
        if words[0] in ("ROOT", "JOINT"):
            name = words[1]
        elif words[0] == "{":
            chain.append(chain[-1])
        elif words[0] == "}":
            chain.pop()
        elif words[0] == "CHANNELS":
            column += int(words[1])
            order = "".join(channel[0] for channel in words[-3:])
            local = Rotation.from_euler(order, values[:, column - 3 : column], degrees=True)
            turns[name] = chain[-1] = chain[-1] @ local.as_matrix()
    return np.stack([turns[name] for name in BVH_BONES], axis=1), float(timing.split()[-1])
