"""An optional folder of 3D assets. Each kind that it lacks is made procedurally instead."""

from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import trimesh

from relight.arrays import Array
from relight.errors import RelightError
from relight.training.scenes import patterns
from relight.training.scenes.chance import Chance
from relight.training.scenes.meshes import Material, Model, Part, grounded, vertex_normals

# Heavier models cost more in building the ray tracer's index than they add in variety.
MAX_TRIANGLES = 70_000


class Library:
    def __init__(self, folder: Path | None) -> None:
        if folder and not folder.is_dir():
            raise RelightError(f"{folder}: no such folder of assets")

        def find(*globs: str) -> list[Path]:
            return sorted(path for glob in globs for path in folder.glob(glob)) if folder else []

        self.avatars = find("humans*/*.glb")
        self.motions = find("mocap*/*.bvh")
        self.furniture = find("furniture*/*.glb")
        self.props = find("props*/*.glb", "objects*/*.glb")
        self.panoramas = find("hdri*/*.hdr")
        self.textures = [
            path
            for path in find("textures*/**/*.jpg")
            if not any(word in path.stem.lower() for word in ("normal", "nor_gl", "rough"))
        ]

    def surface(self, chance: Chance, plain: float = 0.4) -> Material:
        """Any finish for furniture or an object; a share `plain` are one colour."""
        roughness = chance.uniform(0.2, 0.6) if chance.odds(0.4) else None
        if chance.odds(plain):
            shade = patterns.pale(chance) if chance.odds(0.3) else patterns.color(chance)
            return Material(shade, roughness)
        if self.textures and chance.odds(0.35):
            image = _texture(chance.pick(self.textures)) * chance.uniform(0.6, 1.0)
        elif chance.odds(0.6):
            image = patterns.wood(chance)
        else:
            image = patterns.mottle(chance, patterns.color(chance, 0.6), chance.uniform(0.05, 0.4))
        return Material(image, roughness, chance.log_uniform(0.5, 2.5))

    def fabric(self, chance: Chance, span: float = 0.5) -> Material:
        if chance.odds(0.6):
            image = patterns.mottle(chance, patterns.color(chance), chance.uniform(0, 0.2))
        else:
            image = chance.pick([patterns.stripes, patterns.blotches, patterns.printed])(chance)
        return Material(image, span=span * chance.log_uniform(0.4, 1.5))

    def picture(self, chance: Chance) -> Array:
        if not self.panoramas or chance.odds(0.4):
            return patterns.printed(chance)
        left = chance.integers(384)
        view = panorama(chance.pick(self.panoramas))[64:192, left : left + 128][::-1]
        return 0.85 * view / (view + 2 * np.median(view)) + 0.008


def linear_albedo(pixels: Array) -> Array:
    return (pixels / np.float32(255)) ** np.float32(2.2) * 0.9 + 0.008


@cache
def panorama(path: Path) -> Array:
    image = cv2.resize(cv2.imdecode(np.fromfile(path, np.uint8), -1), (512, 256))[..., ::-1]
    return image / image.mean()


@cache
def _texture(path: Path) -> Array:
    image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR_RGB)
    return linear_albedo(cv2.resize(image, (256, 256), interpolation=cv2.INTER_AREA))


@cache
def load_model(path: Path) -> Model:
    """A GLB file standing on the origin; empty if it is too heavy."""
    meshes: list[Any] = trimesh.load_scene(path).dump()
    if sum(len(mesh.faces) for mesh in meshes) > MAX_TRIANGLES:
        return []
    return grounded([_part(mesh) for mesh in meshes])


def _part(mesh: trimesh.Trimesh) -> Part:
    vertices, faces = np.array(mesh.vertices), np.array(mesh.faces)
    source = getattr(mesh.visual, "material", None)
    image = getattr(source, "baseColorTexture", None)
    factor = getattr(source, "baseColorFactor", None)
    uv = getattr(mesh.visual, "uv", None)
    if image is not None and uv is not None:
        albedo = linear_albedo(np.array(image.convert("RGB").resize((256, 256))))[::-1]
    else:
        albedo = np.full(3, 0.5) if factor is None else factor[:3] / 300 + 0.008
        uv = vertices[:, :2] + vertices[:, 2:]
    return Part(vertices, faces, vertex_normals(vertices, faces), np.array(uv), Material(albedo))
