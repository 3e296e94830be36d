"""What analysis knows about one frame."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import cv2
import numpy as np

from relight.arrays import Array

WORKING_PIXELS = 384 * 224


def grid_size(aspect: float, pixels: int, multiple: int = 16) -> tuple[int, int]:
    """(width, height) with about this many pixels. Its own shape need not equal `aspect`."""
    sides = np.sqrt(pixels * np.clip(aspect, 1 / 8, 8) ** np.array([1.0, -1.0]))
    width, height = np.maximum(np.round(sides / multiple), 1).astype(int) * multiple
    return int(width), int(height)


@dataclass(frozen=True)
class Lens:
    """The frame's half width and half height at a depth of 1."""

    half_width: float
    half_height: float

    @classmethod
    def of(cls, focal: float, aspect: float) -> "Lens":
        """`focal` is in units of the geometric mean of the frame's sides."""
        return cls(float(0.5 * aspect**0.5 / focal), float(0.5 / aspect**0.5 / focal))

    def rays(self, width: int, height: int) -> Array:
        """(height, width, 3) through pixel centres, with z = 1."""
        return _rays(self, width, height)

    def matrix(self, width: int, height: int) -> Array:
        """OpenCV's camera matrix for a grid of this size."""
        fx, fy = width / 2 / self.half_width, height / 2 / self.half_height
        return np.array([[fx, 0, (width - 1) / 2], [0, fy, (height - 1) / 2], [0, 0, 1]])

    def point(self, x: float, y: float, depth: float) -> Array:
        """The point seen at (x, y), each from 0 to 1 across the frame."""
        return depth * np.array([(2 * x - 1) * self.half_width, (2 * y - 1) * self.half_height, 1])


@lru_cache(maxsize=16)
def _rays(lens: Lens, width: int, height: int) -> Array:
    x, y = np.meshgrid(
        (2 * np.arange(width) + 1) / width - 1, (2 * np.arange(height) + 1) / height - 1
    )
    return np.dstack([x * lens.half_width, y * lens.half_height, np.ones_like(x)]).astype(
        np.float32
    )


@dataclass(frozen=True)
class Geometry:
    """Maps cover the whole frame at the working size (h, w), in this frame's camera axes."""

    depth: Array  # z, in scene units
    normals: Array  # (h, w, 3), of unit length
    shading: Array  # the light already there: the plate is albedo times this
    subject: Array  # 0..1
    sky: Array  # 0..1
    guide: Array  # (h, w, 3) uint8 sRGB: the picture that the maps were fitted to
    lens: Lens
    to_camera: Array  # 4x4, from the axes of the first frame after the last cut
    first_frame: int  # that frame
    tracked: bool  # false where the camera could not be followed, and is taken to be still

    @cached_property
    def half_size(self) -> tuple[Array, Array]:
        """Depth and normals at half size, never blended across an edge."""
        return np.ascontiguousarray(self.depth[::2, ::2]), np.ascontiguousarray(
            self.normals[::2, ::2]
        )

    @cached_property
    def occluders(self) -> Array:
        """Depth at half size without the outlines, which are too unsure to cast shadows."""
        return cv2.dilate(self.half_size[0], np.ones((3, 3), np.uint8))

    @cached_property
    def solid(self) -> Array:
        """0 on the sky, which takes no light, and 1 elsewhere."""
        return np.clip(1.5 - 2 * self.sky, 0, 1)

    def point_at(self, x: float, y: float) -> Array:
        """The surface at (x, y), each from 0 to 1. Beside an edge, the nearer side wins."""
        height, width = self.depth.shape
        around = cv2.getRectSubPix(self.depth, (5, 5), (x * width - 0.5, y * height - 0.5))
        return self.lens.point(x, y, float(np.percentile(around, 25)))

    def in_unit(self, unit: float) -> "Geometry":
        """The same scene, measured so that what was `unit` away is 1 away."""
        to_camera = self.to_camera.copy()
        to_camera[:3, 3] /= unit
        return replace(self, depth=self.depth / np.float32(unit), to_camera=to_camera)
