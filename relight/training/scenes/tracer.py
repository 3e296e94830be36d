"""Path tracing with Mitsuba. Everything that knows Mitsuba's conventions is here."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import cv2
import mitsuba as mi
import numpy as np

from relight.arrays import Array, unit_vectors
from relight.rig import Lamp
from relight.training.scenes.meshes import Material, Model
from relight.training.scenes.places import Emitter, Place

mi.set_variant("scalar_rgb")
mi.set_log_level(mi.LogLevel.Error)

BOUNCES = 2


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
        x, y = np.meshgrid(np.arange(self.width) + 0.5, np.arange(self.height) + 0.5)
        pixels = self.focal * self.height
        return np.dstack([(x - self.width / 2) / pixels, (y - self.height / 2) / pixels, x**0])

    def sensor(self, sampler: dict[str, Any]) -> Any:
        film = {"width": self.width, "height": self.height, "rfilter": {"type": "box"}}
        return _load(
            {
                "type": "perspective",
                "fov": np.degrees(2 * np.arctan(0.5 / self.focal)),
                "fov_axis": "y",
                "near_clip": 1e-3,
                "to_world": mi.ScalarTransform4f((self.pose * (-1, -1, 1, 1)).tolist()),
                "film": {"type": "hdrfilm", **film},
                "sampler": sampler,
            }
        )


def meshes(model: Model) -> list[Any]:
    """Mitsuba meshes, merged by material."""
    groups: dict[Any, Model] = defaultdict(list)
    for part in model:
        material = part.material
        gloss = material.roughness and round(material.roughness, 1)
        if len(part.faces):
            groups[material if material.color.ndim == 3 else gloss].append(part)
    return [_mesh(parts) for parts in groups.values()]


def as_one_shape(model: Model) -> list[Any]:
    """For `Tracer.surfaces`, whose cost per ray grows with the number of shapes.

    Not for light: Mitsuba crashes on hiding an area emitter in a scene with instances.
    """
    if not model:
        return []
    group = _load({"type": "shapegroup", **{f"n{n}": m for n, m in enumerate(meshes(model))}})
    return [group, _load({"type": "instance", "group": group})]


def _load(description: dict[str, Any]) -> Any:
    return mi.load_dict(description, optimize=False, parallel=False)


def _bsdf(material: Material) -> Any:
    albedo: dict[str, Any] = {"type": "mesh_attribute", "name": "vertex_color"}
    if material.color.ndim == 3:
        image = mi.Bitmap(np.ascontiguousarray(material.color, np.float32))
        albedo = {"type": "bitmap", "bitmap": image, "raw": True}
    finish: dict[str, Any] = {"type": "diffuse", "reflectance": albedo}
    if material.roughness:
        finish = {"type": "principled", "base_color": albedo, "roughness": material.roughness}
    return _load({"type": "twosided", "finish": finish})


def _mesh(parts: Model) -> Any:
    material = parts[0].material
    starts = np.cumsum([0, *(len(part.vertices) for part in parts)])
    faces = np.concatenate([part.faces + start for part, start in zip(parts, starts, strict=False)])
    properties = mi.Properties()
    properties["bsdf"] = _bsdf(material)
    mesh = mi.Mesh("", int(starts[-1]), len(faces), properties, True, True)

    def joined(arrays: list[Array]) -> Array:
        return np.concatenate(arrays, dtype=np.float32).ravel()

    if material.color.ndim < 3:
        colors = [np.broadcast_to(part.material.color, part.vertices.shape) for part in parts]
        mesh.add_attribute("vertex_color", 3, joined(colors).tolist())
    buffers = mi.traverse(mesh)
    buffers["vertex_positions"] = joined([part.vertices for part in parts])
    buffers["faces"] = faces.astype(np.uint32).ravel()
    buffers["vertex_texcoords"] = joined([part.uv / material.span for part in parts])
    buffers.update()
    # A change of positions recomputes the normals, so ours are set afterwards.
    buffers["vertex_normals"] = joined([part.normals for part in parts])
    buffers.update()
    return mesh


def _rgb(value: Array) -> dict[str, Any]:
    return {"type": "rgb", "value": value.tolist()}


def existing_emitters(place: Place) -> list[Emitter]:
    if place.environment is None:
        return place.emitters
    small = cv2.resize(place.environment.astype(np.float32), (64, 32), interpolation=cv2.INTER_AREA)
    return [*place.emitters, {"type": "envmap", "bitmap": mi.Bitmap(small)}]


def lamp_emitter(lamp: Lamp, unit: float) -> Emitter:
    """A lamp placed in the world, where one scene unit is `unit` metres."""
    power = np.pi * lamp.color * lamp.intensity
    position, direction = lamp.position.tolist(), lamp.direction.tolist()
    if lamp.type == "sun":
        return {"type": "directional", "direction": direction, "irradiance": _rgb(power)}
    if lamp.type == "spot":
        return {
            "type": "spot",
            "to_world": mi.ScalarTransform4f().look_at(
                position, lamp.target.tolist(), [0.01, 1, 0]
            ),
            "intensity": _rgb(power * unit**2),
            "cutoff_angle": lamp.cone / 2,
            "beam_width": lamp.cone / 2 * (1 - lamp.feather),
        }
    glow = {"type": "area", "radiance": _rgb(power / (np.pi * lamp.size**2))}
    return {"type": "sphere", "center": position, "radius": lamp.size * unit, "emitter": glow}


class Surfaces(NamedTuple):
    """Depth is z in metres. Normals are in the camera's axes. All are 0 where there is sky."""

    albedo: Array
    normals: Array
    depth: Array
    subject: Array


class Tracer:
    """Scenery and subject under one set of emitters."""

    def __init__(self, scenery: list[Any], subject: list[Any], emitters: list[Emitter]) -> None:
        children = {f"n{n}": child for n, child in enumerate([*scenery, *subject, *emitters])}
        self._scene = _load({"type": "scene", **children})
        self._is_subject = np.array([False, *(shape in subject for shape in self._scene.shapes())])

    def sees(self, start: Array, end: Array) -> bool:
        ray = mi.Ray3f(start.tolist(), unit_vectors(end - start).tolist())
        ray.maxt = float(np.linalg.norm(end - start))
        return not self._scene.ray_test(ray)

    def surfaces(self, view: View) -> Surfaces:
        """What the centre of each pixel sees."""
        integrator = {"type": "aov", "aovs": "a:albedo,n:sh_normal,d:depth,s:shape_index"}
        centres = {"type": "stratified", "sample_count": 1, "jitter": False}
        image = self._render(view, integrator, centres, seed=0)[..., -8:]
        rays = unit_vectors(view.rays())
        normals = unit_vectors(image[..., 3:6] @ view.pose[:3, :3])
        normals[np.einsum("ijk,ijk->ij", normals, rays) > 0.1] *= -1
        subject = self._is_subject[image[..., 7].astype(int)]
        return Surfaces(image[..., :3], normals, image[..., 6] * rays[..., 2], subject)

    def direct(self, view: View, samples: int, seed: int) -> Array:
        integrator = {"type": "direct", "emitter_samples": 1, "bsdf_samples": 0}
        return self._render(view, integrator | {"hide_emitters": True}, _sampler(samples), seed)

    def bounced(self, view: View, samples: int, seed: int) -> Array:
        """Indirect light alone: the same paths, with and without their bounces."""
        path = {"type": "path", "hide_emitters": True}
        whole, first = (
            self._render(view, path | {"max_depth": depth}, _sampler(samples), seed)
            for depth in (BOUNCES + 2, 2)
        )
        return np.maximum(whole - first, 0)

    def _render(self, view: View, integrator: Any, sampler: dict[str, Any], seed: int) -> Array:
        sensor = view.sensor(sampler)
        image = mi.render(self._scene, sensor=sensor, integrator=_load(integrator), seed=seed)
        return np.nan_to_num(np.array(image))


def _sampler(samples: int) -> dict[str, Any]:
    return {"type": "multijitter", "sample_count": samples}
