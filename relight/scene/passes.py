"""The user's own depth and normal passes as the source of geometry."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from relight.arrays import Array, unit_vectors
from relight.errors import RelightError
from relight.footage import Source
from relight.footage.companion import Companion
from relight.footage.source import as_float
from relight.scene.estimator import LOG_DEPTH, NORMALS, SKY, BuiltInEstimator, Estimate
from relight.scene.geometry import Lens

# Renderers mark the sky with no depth, or with an absurd one.
FARTHEST = 1e6


class PassEstimator:
    """Existing shading, the subject and the field of view stay the built-in head's."""

    exact = True

    def __init__(self, shot: Source, depth: str | Path, normals: str | Path | None) -> None:
        self._depth = Companion(depth, shot)
        self._normals = Companion(normals, shot) if normals else None
        self._built_in = BuiltInEstimator()
        self.sources: Sequence[Source] = [c.source for c in (self._depth, self._normals) if c]
        self.key = " ".join([self._built_in.key, *(source.signature() for source in self.sources)])

    def estimate(self, frame: int, image: Array, aspect: float) -> Estimate:
        estimate = self._built_in.estimate(frame, image, aspect)
        size = image.shape[1], image.shape[0]

        def sampled(codes: Array) -> Array:
            return cv2.resize(as_float(codes), size, interpolation=cv2.INTER_NEAREST_EXACT)

        depth = sampled(self._depth.pixels(frame)[0][..., 0])
        solid = (depth > 0) & (depth < FARTHEST)
        if not solid.any():
            raise RelightError(f"{self._depth.source.path}: frame {frame} has no depth above 0")
        depth = np.where(solid, depth, 2 * depth[solid].max())
        if self._normals:
            codes = self._normals.pixels(frame)[0]
            normals = sampled(codes) if codes.dtype.kind == "f" else 2 * sampled(codes) - 1
        else:
            points = Lens.of(estimate.focal, aspect).rays(*size) * depth[..., None]
            normals = np.cross(*np.gradient(points, axis=(0, 1)))
        estimate.maps[..., LOG_DEPTH] = np.log(depth)
        estimate.maps[..., NORMALS] = unit_vectors(normals)
        estimate.maps[..., SKY] = ~solid
        return estimate
