"""People of any age, build and skin tone, from the Anny body model."""

from functools import cache
from importlib.resources import files

import anny
import cv2
import numpy as np
import torch

from relight.arrays import Array, smoothstep
from relight.training.scenes import patterns
from relight.training.scenes.chance import Chance
from relight.training.scenes.meshes import Material, Part, vertex_normals
from relight.training.scenes.skeleton import Figure, folded_weights

ANNY_BONES = (
    *("root", "spine04", "spine02", "neck01", "head"),
    *("upperarm01.L", "lowerarm01.L", "wrist.L", "upperarm01.R", "lowerarm01.R", "wrist.R"),
    *("upperleg01.L", "lowerleg01.L", "foot.L", "upperleg01.R", "lowerleg01.R", "foot.R"),
)
Z_UP_TO_Y_UP = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])
EYEBALL_RADIUS = 0.0165


class _Template:
    def __init__(self) -> None:
        self.model = anny.Anny(facial_actions="all", skinning_method="lbs").to(torch.float32)
        labels = list(self.model.bone_labels)
        self.bones = [labels.index(name) for name in ANNY_BONES]
        self.eyes = [labels.index("eye.L"), labels.index("eye.R")]
        self.faces = self.model.faces.numpy()
        indices = self.model.vertex_bone_indices.numpy()
        weights = self.model.vertex_bone_weights.numpy()
        self.weights = folded_weights(self.bones, list(self.model.bone_parents), indices, weights)
        self.eyeballs = (weights * np.isin(indices, self.eyes)).sum(axis=1) > 0.5
        uv = np.zeros((len(weights), 2))
        corners = self.model.face_texture_coordinate_indices
        uv[self.faces] = self.model.texture_coordinates[corners].numpy()
        mask = cv2.imread(str(files("anny") / "data/mpfb2/textures/mpfb_lips.jpg"), 0)
        columns, rows = (uv * (len(mask) - 1)).astype(int).T
        self.lips = mask[::-1][rows, columns] / 255


_template = cache(_Template)


def random_body(chance: Chance) -> Figure:
    """An unclothed, bald figure; the first part is the body."""
    template = _template()
    build = {name: chance.uniform(0.15, 0.85) for name in template.model.phenotype_labels}
    build |= {"gender": chance.random(), "age": chance.uniform(0.45, 1)}
    expression: dict[str, float] = {}
    for action, most in (("mouthSmile", 0.9), ("browDown", 0.6), ("eyeSquint", 0.6)):
        expression |= dict.fromkeys(
            (f"{action}Left", f"{action}Right"), most * chance.random() ** 3
        )
    expression["jawOpen"] = 0.35 * chance.random() ** 5
    with torch.no_grad():
        rest = template.model(phenotype_kwargs=build, facial_actions=expression)
    vertices = rest["rest_vertices"][0].numpy() @ Z_UP_TO_Y_UP
    heads = rest["rest_bone_heads"][0].numpy() @ Z_UP_TO_Y_UP
    eyes = heads[template.eyes]
    colors = _complexion(chance, vertices, eyes, template)
    normals = vertex_normals(vertices, template.faces)
    skin = Material(colors, roughness=chance.uniform(0.35, 0.6))
    body = Part(vertices, template.faces, normals, vertices[:, :2], skin)
    return Figure([body], [template.weights], heads[template.bones], eyes.mean(axis=0))


def _complexion(chance: Chance, vertices: Array, eyes: Array, template: _Template) -> Array:
    """A colour for each vertex: skin, lips, brows, stubble and eyes."""
    darkness = chance.random()
    tone = np.array([0.68, 0.46, 0.37]) * np.array([0.12, 0.085, 0.06]) ** darkness
    colors = tone * np.exp(chance.normal(0, 0.05, (len(vertices), 1)))
    colors *= 1 - template.lips[:, None] * np.array([0.15, 0.45, 0.4]) * chance.uniform(0.5, 1.6)
    x, y, z = (np.c_[np.abs(vertices[:, 0]), vertices[:, 1:]] - eyes[0]).T
    hair = chance.uniform(0.5, 0.95)
    arch = y - 0.021 + 9 * x**2
    brows = np.exp(-((arch / chance.uniform(0.003, 0.007)) ** 2) - (x / 0.025) ** 4) * (z > -0.02)
    lashes = np.exp(-(((y - 0.003) / 0.004) ** 2) - (x / 0.016) ** 4) * (z > 0)
    jaw = smoothstep(-0.045, -0.06, y) * smoothstep(-0.14, -0.12, y) * (z > -0.05)
    stubble = jaw * (1 - template.lips) * chance.odds(0.3) * chance.random()
    colors *= (1 - hair * np.clip(brows + lashes + stubble, 0, 1))[:, None]
    off_axis = np.hypot(x, y)[template.eyeballs, None] / EYEBALL_RADIUS
    iris = patterns.color(chance) * 0.15
    colors[template.eyeballs] = np.where(off_axis < 0.42, iris * (off_axis > 0.15) + 0.01, 0.55)
    return colors
