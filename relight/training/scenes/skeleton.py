"""One small skeleton that every body and every motion is mapped to. Bodies face +z."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from relight.arrays import Array, unit_vectors
from relight.training.scenes.meshes import Model, Part

BONES = (
    *("hips", "spine", "chest", "neck", "head"),
    *("left arm", "left forearm", "left hand", "right arm", "right forearm", "right hand"),
    *("left thigh", "left shin", "left foot", "right thigh", "right shin", "right foot"),
)
PARENTS = (-1, 0, 1, 2, 3, 2, 5, 6, 2, 8, 9, 0, 11, 12, 0, 14, 15)
HIPS, CHEST, NECK, HEAD = 0, 2, 3, 4
ARMS, LEGS = (5, 8), (11, 14)


@dataclass(frozen=True)
class Figure:
    """A body at rest. Each part has a (vertices, bones) array of skin weights."""

    parts: Model
    weights: list[Array]
    joints: Array
    eyes: Array

    def posed(self, turns: Array) -> tuple[Model, Array]:
        """The body on the floor, and the point between its eyes.

        `turns` is (bones, 3, 3): each bone's rotation in the world, away from a T-pose.
        """
        turns = turns @ self._to_t_pose()
        joints = self.joints.copy()
        for bone, parent in enumerate(PARENTS[1:], start=1):
            joints[bone] = joints[parent] + turns[parent] @ (
                self.joints[bone] - self.joints[parent]
            )
        shifts = joints - np.einsum("bij,bj->bi", turns, self.joints)
        parts = [
            _skinned(part, weights, turns, shifts)
            for part, weights in zip(self.parts, self.weights, strict=True)
        ]
        lift = np.array([0, -min(part.vertices[:, 1].min() for part in parts), 0])
        standing = [replace(part, vertices=part.vertices + lift) for part in parts]
        return standing, turns[HEAD] @ self.eyes + shifts[HEAD] + lift

    def _to_t_pose(self) -> Array:
        turns = np.tile(np.eye(3), (len(BONES), 1, 1))
        for arm, side in zip(ARMS, (1, -1), strict=True):
            for bone in (arm, arm + 1):
                along = self.joints[bone + 1] - self.joints[bone]
                turns[bone : arm + 3] = Rotation.align_vectors([side, 0, 0], along)[0].as_matrix()
        return turns


def _skinned(part: Part, weights: Array, turns: Array, shifts: Array) -> Part:
    blend = (weights @ turns.reshape(-1, 9)).reshape(-1, 3, 3)
    return replace(
        part,
        vertices=np.einsum("vij,vj->vi", blend, part.vertices) + weights @ shifts,
        normals=unit_vectors(np.einsum("vij,vj->vi", blend, part.normals)),
    )


def folded_weights(
    bones: Sequence[int], parents: Sequence[int], indices: Array, weights: Array
) -> Array:
    """A richer rig's skin weights, each handed to its nearest ancestor among `bones`."""

    def owner(joint: int) -> int:
        while joint >= 0 and joint not in bones:
            joint = parents[joint]
        return bones.index(joint) if joint >= 0 else HIPS

    owners = np.eye(len(BONES))[[owner(joint) for joint in range(len(parents))]]
    folded = np.einsum("vk,vkb->vb", weights, owners[indices])
    return folded / folded.sum(axis=1, keepdims=True)
