"""Rigged, textured people from GLB files with Mixamo bone names."""

import json
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from relight.arrays import Array, unit_vectors
from relight.training.scenes.library import linear_albedo
from relight.training.scenes.meshes import Material, Part
from relight.training.scenes.skeleton import Figure, folded_weights

GLB_BONES = (
    *("Hips", "Spine", "Spine2", "Neck", "Head"),
    *("LeftArm", "LeftForeArm", "LeftHand", "RightArm", "RightForeArm", "RightHand"),
    *("LeftUpLeg", "LeftLeg", "LeftFoot", "RightUpLeg", "RightLeg", "RightFoot"),
)
COMPONENTS = {5121: "u1", 5123: "u2", 5125: "u4", 5126: "f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}


class _Glb:
    """The arrays of a GLB file. trimesh reads meshes, but not their skins."""

    def __init__(self, path: Path) -> None:
        data = path.read_bytes()
        length = int.from_bytes(data[12:16], "little")
        self.index = json.loads(data[20 : 20 + length])
        self.binary = data[28 + length :]

    def array(self, number: int) -> Array:
        accessor = self.index["accessors"][number]
        view = self.index["bufferViews"][accessor["bufferView"]]
        dtype, width = np.dtype(COMPONENTS[accessor["componentType"]]), WIDTHS[accessor["type"]]
        offset = view.get("byteOffset", 0) + accessor.get("byteOffset", 0)
        strides = view.get("byteStride", width * dtype.itemsize), dtype.itemsize
        return np.ndarray((accessor["count"], width), dtype, self.binary, offset, strides)

    def material(self, description: dict[str, dict[str, dict[str, int]]]) -> Material:
        number = description["pbrMetallicRoughness"]["baseColorTexture"]["index"]
        image = self.index["images"][self.index["textures"][number]["source"]]
        view = self.index["bufferViews"][image["bufferView"]]
        encoded = np.frombuffer(self.binary, np.uint8, view["byteLength"], view["byteOffset"])
        return Material(linear_albedo(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB)), roughness=0.5)


@cache
def load_avatar(path: Path) -> Figure:
    """The first part is the body."""
    glb = _Glb(path)
    nodes = glb.index["nodes"]
    parent = {child: n for n, node in enumerate(nodes) for child in node.get("children", [])}
    parents = [parent.get(number, -1) for number in range(len(nodes))]

    def in_world(number: int) -> Array:
        node, local = nodes[number], np.eye(4)
        turn = Rotation.from_quat(node.get("rotation", (0, 0, 0, 1))).as_matrix()
        local[:3] = np.c_[turn * node.get("scale", 1), node.get("translation", (0, 0, 0))]
        return in_world(parents[number]) @ local if number in parent else local

    world = np.stack([in_world(number) for number in range(len(nodes))])
    names = [node["name"] for node in nodes]
    bones = [names.index(name) for name in GLB_BONES]
    materials = [glb.material(description) for description in glb.index["materials"]]
    parts, skins = [], []
    for node in nodes:
        if "mesh" not in node or "Teeth" in node["name"]:
            continue
        skin = glb.index["skins"][node["skin"]]
        unbind = glb.array(skin["inverseBindMatrices"]).reshape(-1, 4, 4).transpose(0, 2, 1)
        binding = world[skin["joints"]] @ unbind
        for primitive in glb.index["meshes"][node["mesh"]]["primitives"]:
            arrays = {name: glb.array(n) for name, n in primitive["attributes"].items()}
            joints, weights = arrays["JOINTS_0"], arrays["WEIGHTS_0"]
            blend = np.einsum("vk,vkij->vij", weights, binding[joints])[:, :3]
            vertices = np.einsum("vij,vj->vi", blend[..., :3], arrays["POSITION"]) + blend[..., 3]
            normals = unit_vectors(np.einsum("vij,vj->vi", blend[..., :3], arrays["NORMAL"]))
            faces = glb.array(primitive["indices"]).reshape(-1, 3).astype(int)
            material = materials[primitive["material"]]
            parts.append(Part(vertices, faces, normals, arrays["TEXCOORD_0"], material))
            skins.append(folded_weights(bones, parents, np.array(skin["joints"])[joints], weights))
    eyes = world[[names.index("LeftEye"), names.index("RightEye")], :3, 3].mean(axis=0)
    order = np.argsort([-np.ptp(part.vertices[:, 1]) for part in parts])
    return Figure([parts[n] for n in order], [skins[n] for n in order], world[bones, :3, 3], eyes)
