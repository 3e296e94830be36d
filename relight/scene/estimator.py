"""The estimator interface, and the built-in estimator."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from relight.arrays import Array, unit_vectors
from relight.footage import Source
from relight.runtime import MODEL_TURN, asset, device, fingerprint, inference

if TYPE_CHECKING:
    from relight.scene.head import Backbone, Head

# The channels of `Estimate.maps`.
LOG_DEPTH, NORMALS, LOG_SHADING, SUBJECT, SKY = 0, slice(1, 4), 4, 5, 6
FOCAL_RANGE = (0.5, 8.0)
WEIGHTS = "head.safetensors"


@dataclass(frozen=True)
class Estimate:
    """One frame alone. `maps` is (h, w, 7); depth has any scale; `focal` is in mean sides."""

    maps: Array
    focal: float

    def log_subject_distance(self) -> float:
        """The subject's median depth or, where there is none, that of what is near and central."""
        maps = self.maps[::2, ::2]
        y, x = (np.linspace(-1.7, 1.7, side) for side in maps.shape[:2])
        middle = np.exp(-(y[:, None] ** 2) - x**2) * (1.001 - maps[..., SKY])
        # The middle of a landscape is its horizon, so nearer things count more.
        near = middle * np.exp(-maps[..., LOG_DEPTH])
        weights = maps[..., SUBJECT] ** 4 + 0.0025 * near / near.mean()
        return float(np.quantile(maps[..., LOG_DEPTH], 0.5, weights=weights, method="inverted_cdf"))


class Estimator(Protocol):
    key: str  # names the model and its settings, for the cache
    sources: Sequence[Source]  # footage that it reads
    exact: bool  # depth and normals are right on every frame, in one scale, so are not steadied

    def estimate(self, frame: int, image: Array, aspect: float) -> Estimate:
        """`image` is uint8 sRGB at the working size; `aspect` is its true width over height."""


class BuiltInEstimator:
    exact = False
    sources: Sequence[Source] = ()

    def __init__(self, weights: Path | None = None) -> None:
        self._weights = weights or asset("weights") / WEIGHTS
        self.key = fingerprint(self._weights)

    def estimate(self, frame: int, image: Array, aspect: float) -> Estimate:
        with MODEL_TURN:
            import torch

            backbone, head = _load(self._weights, self.key)
        with inference():
            images = torch.from_numpy(image).to(device()).permute(2, 0, 1)[None] / 255
            (channels,), _, log_focal = head(backbone(images), images)
            channels[SUBJECT:].sigmoid_()
            maps = channels.permute(1, 2, 0).contiguous().cpu().numpy()
        maps[..., NORMALS] = unit_vectors(maps[..., NORMALS])
        return Estimate(maps, float(np.clip(np.exp(log_focal.item()), *FOCAL_RANGE)))


@cache
def _load(weights: Path, contents: str) -> "tuple[Backbone, Head]":
    from safetensors.torch import load_file

    from relight.scene.head import Backbone, Head

    head = Head().eval()
    head.load_state_dict(load_file(weights))
    return Backbone().to(device()), head.to(device())
