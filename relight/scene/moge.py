"""MoGe-2 as the source of depth, normals, sky and field of view."""

from collections.abc import Sequence

import numpy as np

from relight.arrays import Array, unit_vectors
from relight.errors import RelightError
from relight.footage import Source
from relight.runtime import fingerprint, model_file
from relight.scene.estimator import FOCAL_RANGE, LOG_DEPTH, NORMALS, SKY, BuiltInEstimator, Estimate
from relight.scene.geometry import Lens

TOKENS = 1200  # the fewest that MoGe-2 was trained with


class MogeEstimator:
    """Existing shading and the subject, which MoGe-2 does not give, stay the built-in head's."""

    exact = False
    sources: Sequence[Source] = ()

    def __init__(self, model: str) -> None:
        try:
            import onnxruntime
        except ImportError as error:
            raise RelightError("MoGe-2 needs ONNX Runtime: pip install onnxruntime") from error
        graph = model_file(model, "model.onnx")
        try:
            self._session = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
        except Exception as error:  # its errors share no narrower base class
            raise RelightError(f"{graph}: not a graph that ONNX Runtime can load") from error
        self._built_in = BuiltInEstimator()
        self.key = f"{self._built_in.key} {fingerprint(graph)}"

    def estimate(self, frame: int, image: Array, aspect: float) -> Estimate:
        pixels = image.transpose(2, 0, 1)[None].astype(np.float32) / 255
        inputs = {"image": pixels, "num_tokens": np.array(TOKENS, np.int64)}
        points, normals, solid = (
            x[0] for x in self._session.run(["points", "normal", "mask"], inputs)
        )
        built_in = self._built_in.estimate(frame, image, aspect)
        valid = solid > 0.5
        if valid.sum() < 16:
            return built_in
        focal, shift = _focal_and_shift(points, valid)
        depth = points[..., 2] + shift
        valid &= depth > 0
        maps = built_in.maps
        maps[..., LOG_DEPTH] = np.log(np.where(valid, depth, 2 * depth[valid].max()))
        maps[..., NORMALS] = unit_vectors(normals)
        maps[..., SKY] = ~valid
        return Estimate(maps, float(np.clip(focal, *FOCAL_RANGE)))


def _focal_and_shift(points: Array, valid: Array) -> tuple[float, float]:
    """The graph's z is off by an unknown shift; find the one that makes a pinhole picture."""
    from scipy.optimize import minimize_scalar

    height, width = valid.shape
    every = max(int(valid.sum()) // 4096, 1)
    seen = Lens.of(1, width / height).rays(width, height)[valid][::every, :2].ravel()
    sample = points[valid][::every].astype(float)
    nearest, spread = sample[:, 2].min(), np.abs(sample[:, :2]).mean()

    def fit(log_gap: float) -> tuple[float, float, float]:
        shift = spread * np.exp(log_gap) - nearest
        projected = (sample[:, :2] / (sample[:, 2:] + shift)).ravel()
        focal = projected @ seen / (projected @ projected)
        return float(np.square(focal * projected - seen).mean()), focal, shift

    best = minimize_scalar(lambda log_gap: fit(log_gap)[0], bounds=(-4, 5), method="bounded")
    return fit(best.x)[1:]
