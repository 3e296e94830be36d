"""Path tracing a model, on CUDA if there is any."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import warp as wp

from relight.arrays import Array
from relight.runtime import device
from relight.scene.geometry import Lens
from relight.training.scenes import kernels
from relight.training.scenes.emitters import Emitter
from relight.training.scenes.meshes import Material, Model

wp.config.log_level = wp.LOG_ERROR
wp.set_device("cuda" if device().type == "cuda" else "cpu")

BOUNCE_STRIDES = (1, 2, 5)


@dataclass(frozen=True)
class View:
    """`pose` is camera to world; `focal` is in frame heights."""

    pose: Array
    focal: float
    width: int
    height: int

    def scaled(self, factor: float) -> "View":
        return replace(self, width=round(self.width * factor), height=round(self.height * factor))

    def rays(self) -> Array:
        """(height, width, 3) in the camera's axes, with z = 1."""
        lens = Lens(self.width / self.height / 2 / self.focal, 0.5 / self.focal)
        return lens.rays(self.width, self.height)


def _joined(arrays: list[Array], kind: Any) -> Any:
    return wp.array(np.concatenate(arrays, dtype=np.float32), dtype=kind)


class Tracer:
    def __init__(self, scenery: Model, subject: Model) -> None:
        parts = [*scenery, *subject]
        starts = np.cumsum([0, *(len(part.vertices) for part in parts)])
        faces = np.concatenate([p.faces + start for p, start in zip(parts, starts, strict=False)])
        self._mesh = wp.Mesh(
            _joined([part.vertices for part in parts], wp.vec3),
            wp.array(faces.astype(np.int32).ravel()),
            bvh_constructor="sah",
        )
        texels, colors, finishes = [np.ones((1, 3))], [], []
        images: dict[Material, tuple[int, int, int]] = {}
        for number, part in enumerate(parts):
            color = part.material.color
            if color.ndim == 3 and part.material not in images:
                images[part.material] = sum(map(len, texels)), color.shape[1], color.shape[0]
                texels.append(color.reshape(-1, 3))
            finishes.append((*images.get(part.material, (0, 1, 1)), number >= len(scenery)))
            colors.append(np.broadcast_to(color if color.ndim < 3 else 1.0, part.vertices.shape))
        self.world = world = kernels.World()
        world.mesh = self._mesh.id
        world.normals = _joined([part.normals for part in parts], wp.vec3)
        world.colors, world.texels = _joined(colors, wp.vec3), _joined(texels, wp.vec3)
        world.uv = _joined([part.uv / part.material.span for part in parts], wp.vec2)
        owners = np.repeat(np.arange(len(parts), dtype=np.int32), [len(p.faces) for p in parts])
        world.finish_of_face = wp.array(owners)
        world.finishes = wp.array(np.array(finishes, np.int32), dtype=wp.vec4i)
        world.roughness = wp.array([p.material.roughness or 0.0 for p in parts], dtype=wp.float32)

    def sees(self, start: Array, end: Array) -> bool:
        blocked = wp.zeros(1, dtype=wp.bool)
        wp.launch(kernels.is_blocked, 1, [self.world, wp.vec3(start), wp.vec3(end), blocked])
        return not blocked.numpy()[0]


class Sight:
    """What a view shows. Depth is z in metres, normals are in the camera's axes, and sky is 0."""

    def __init__(self, tracer: Tracer, view: View) -> None:
        self._tracer, self._shape = tracer, (view.height, view.width)
        self._hits = wp.empty((*self._shape, 4), dtype=kernels.Hit)
        maps = [wp.zeros(self._shape, dtype=kind) for kind in (wp.vec3, wp.vec3, float, float)]
        camera = wp.vec3(view.pose[:3, 3]), wp.mat33(view.pose[:3, :3]), view.focal * view.height
        wp.launch(kernels.look, self._shape, [tracer.world, *camera, self._hits, *maps])
        self._guides = maps[1:3]
        self.albedo, self.normals, self.depth, self.subject = (one.numpy() for one in maps)

    def radiance(self, emitters: list[Emitter], samples: int, seed: int) -> Array:
        """From `samples` shadow rays a pixel, and a quarter as many paths that bounce."""
        table = kernels.Emitters()
        kinds = wp.vec3, wp.vec3, wp.float32, wp.vec3, wp.vec2
        for name, column, kind in zip(
            Emitter._fields, zip(*emitters, strict=True), kinds, strict=True
        ):
            setattr(table, name, wp.array(np.array(column, np.float32), dtype=kind))
        unshadowed = wp.zeros(self._shape, dtype=wp.vec3)
        layers = wp.zeros((3, *self._shape), dtype=wp.vec3)
        each = -(-samples // 4)
        scene = self._tracer.world, table, self._hits
        wp.launch(kernels.gather, self._shape, [*scene, each, seed, unshadowed, layers])
        shadows, bounced = self._smoothed(layers[:2], 1, 1.4 / each**0.25), layers[2:]
        for stride in BOUNCE_STRIDES:
            bounced = self._smoothed(bounced, stride, 2.0)
        sampled, arrived = shadows.numpy()
        return unshadowed.numpy() * (arrived / (sampled + 1e-20)) + self.albedo * bounced.numpy()[0]

    def _smoothed(self, layers: Any, stride: int, sigma: float) -> Any:
        result = wp.empty_like(layers)
        wp.launch(kernels.smooth, layers.shape, [layers, *self._guides, stride, sigma, result])
        return result
