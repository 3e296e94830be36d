"""Triangle meshes with a material, and the primitives that scenes are built from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from relight.arrays import Array, unit_vectors
from relight.training.scenes.chance import Chance

Triple = Sequence[float] | Array


@dataclass(frozen=True, eq=False)
class Material:
    """`color` is linear albedo: one value, one for each vertex, or an image `span` wide in uv."""

    color: Array
    roughness: float | None = None
    span: float = 1.0


@dataclass(frozen=True, eq=False)
class Part:
    vertices: Array
    faces: Array
    normals: Array
    uv: Array
    material: Material


Model = list[Part]


def vertex_normals(vertices: Array, faces: Array) -> Array:
    a, b, c = vertices[faces.T]
    areas = np.repeat(np.cross(b - a, c - a), 3, axis=0)
    sums = [np.bincount(faces.ravel(), areas[:, axis], len(vertices)) for axis in range(3)]
    return unit_vectors(np.stack(sums, axis=1) + 1e-11)


def placed(
    model: Model, at: Triple = (0, 0, 0), yaw: float = 0, scale: float = 1, pitch: float = 0
) -> Model:
    turn = Rotation.from_euler("YX", [yaw, pitch]).as_matrix().T
    return [
        replace(part, vertices=part.vertices @ turn * scale + at, normals=part.normals @ turn)
        for part in model
    ]


def bounds(model: Model) -> tuple[Array, Array]:
    vertices = np.concatenate([part.vertices for part in model])
    return vertices.min(axis=0), vertices.max(axis=0)


def grounded(model: Model, size: float | None = None) -> Model:
    """Centred on the origin, standing on y = 0, with its longest side `size` if given."""
    low, high = bounds(model)
    scale = size / (high - low).max() if size else 1.0
    foot = np.array([(low[0] + high[0]) / 2, low[1], (low[2] + high[2]) / 2])
    return placed(model, -foot * scale, scale=scale)


def surface(points: Array, material: Material) -> Part:
    """A smooth sheet through a (rows, columns, 3) grid, with uv in metres."""
    rows, columns = points.shape[:2]
    corner = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
    faces = (corner + np.array([0, 1, columns + 1, 0, columns + 1, columns])).reshape(-1, 3)
    width = np.linalg.norm(np.diff(points[rows // 2], axis=0), axis=1).sum()
    height = np.linalg.norm(np.diff(points[:, columns // 2], axis=0), axis=1).sum()
    uv = np.dstack(np.meshgrid(np.linspace(0, width, columns), np.linspace(0, height, rows)))
    vertices = points.reshape(-1, 3)
    return Part(vertices, faces, vertex_normals(vertices, faces), uv.reshape(-1, 2), material)


_BOX_NORMALS = np.repeat(np.vstack([np.eye(3), -np.eye(3)]), 4, axis=0)
_BOX_ACROSS = np.repeat([[0, 0, 1], [1, 0, 0], [1, 0, 0]] * 2, 4, axis=0)
_BOX_UP = np.cross(_BOX_NORMALS, _BOX_ACROSS)
_BOX_SIGNS = np.tile([[-1, -1], [1, -1], [1, 1], [-1, 1]], (6, 1))
_BOX_CORNERS = (_BOX_NORMALS + _BOX_ACROSS * _BOX_SIGNS[:, :1] + _BOX_UP * _BOX_SIGNS[:, 1:]) / 2
_BOX_FACES = (4 * np.arange(6)[:, None] + np.array([0, 1, 2, 0, 2, 3])).reshape(-1, 3)


def box(size: Triple, foot: Triple, material: Material) -> Part:
    """A box whose underside is centred on `foot`."""
    corners = (_BOX_CORNERS + 0.5) * size
    uv = np.stack([(corners * np.abs(axis)).sum(1) for axis in (_BOX_ACROSS, _BOX_UP)], axis=1)
    vertices = corners - np.multiply(size, (0.5, 0, 0.5)) + foot
    return Part(vertices, _BOX_FACES, _BOX_NORMALS, uv, material)


def ball(detail: int) -> Array:
    """A (detail, 2 * detail, 3) grid on the unit sphere, from the top down."""
    around, down = np.meshgrid(np.linspace(0, 2 * np.pi, 2 * detail), np.linspace(0, np.pi, detail))
    return np.dstack([np.sin(down) * np.cos(around), np.cos(down), np.sin(down) * np.sin(around)])


def cushion(size: Triple, foot: Triple, material: Material, roundness: float = 0.35) -> Part:
    """A rounded box; a `roundness` of 1 is an ellipsoid."""
    sphere = ball(13)
    points = np.sign(sphere) * np.abs(sphere) ** roundness + (0, 1, 0)
    return surface(points * size / 2 + foot, material)


def lathe(radii: Triple, heights: Triple, foot: Triple, material: Material) -> Part:
    """A profile, listed from the bottom up, turned about the vertical."""
    around = np.linspace(2 * np.pi, 0, 21)
    ring = np.stack([np.cos(around), 0 * around, np.sin(around)], axis=1)
    rise = np.outer(heights, (0, 1, 0))[:, None]
    return surface(np.reshape(radii, (-1, 1, 1)) * ring + rise + foot, material)


def rod(radius: float, height: float, foot: Triple, material: Material) -> Part:
    radii = radius * np.array([0, 0.97, 1, 1, 1, 1, 0.97, 0])
    return lathe(radii, height * np.array([0, 0, 0, 0.02, 0.98, 1, 1, 1]), foot, material)


def ripples(chance: Chance, points: Array, wavelength: float | Triple) -> Array:
    """Smooth noise of about unit strength, a function of position alone so seams stay shut."""
    waves = chance.normal(size=(8, 3)) * 4 / wavelength
    return np.sin(points @ waves.T + chance.uniform(0, 7, 8)).sum(axis=-1) / 2


def scattered(centres: Array, size: float, chance: Chance, material: Material) -> Part:
    """A small triangle at each centre: leaves."""
    vertices = (centres[:, None] + chance.normal(0, size, (len(centres), 3, 3))).reshape(-1, 3)
    faces = np.arange(len(vertices)).reshape(-1, 3)
    return Part(vertices, faces, vertex_normals(vertices, faces), vertices[:, :2], material)
