"""The head's training examples: rendered stills, lit, framed and filmed afresh each time."""

from pathlib import Path

import cv2
import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor

from relight.arrays import LUMA, Array
from relight.scene.estimator import LOG_DEPTH, LOG_SHADING, NORMALS, SKY
from relight.scene.geometry import WORKING_PIXELS, Lens, grid_size
from relight.training.clips import Camera, exposure_for, widened
from relight.training.loop import Batch
from relight.training.scenes import patterns
from relight.training.scenes.chance import Chance

LOG_DEPTH_RANGE = (-2.5, 3.5)
LOG_SHADING_RANGE = (-4.6, 2.1)
ASPECTS = {16 / 9: 4.0, 4 / 3: 2.5, 1.0: 2.0, 2 / 3: 1.5}


def batch(chance: Chance, paths: list[Path], count: int, versions: int) -> Batch:
    """`images` and `maps` are (count, height, width, channels)."""
    aspect = chance.weighted(ASPECTS)
    rows: list[tuple[Tensor, ...]] = []
    while len(rows) < count:
        source, maps, focal = _framed(chance, *_still(chance, chance.pick(paths)), aspect)
        for _ in range(min(max(versions, 1), count - len(rows))):
            rows.append(_filmed(chance, source, maps, focal))
    columns = map(torch.stack, zip(*rows, strict=True))
    return dict(zip(("images", "maps", "log_focal"), columns, strict=True))


def with_mirror_images(batch: Batch) -> Batch:
    images, maps = (batch[name].flip(2) for name in ("images", "maps"))
    maps[..., NORMALS.start].neg_()
    mirrored = batch | {"images": images, "maps": maps}
    return {name: torch.cat([batch[name], mirrored[name]]) for name in batch}


def _still(chance: Chance, path: Path) -> tuple[Array, Array, float]:
    """A clip's first frame: radiance, the head's maps, and the focal length in pixels."""
    with np.load(path) as clip:
        source, albedo, normals, depth, subject = (
            widened(clip[name][0]) for name in ("source", "albedo", "normals", "depth", "subject")
        )
        if chance.odds(0.3) and len(lights := clip["added"][0]):
            added = widened(chance.pick(lights))
            level = (source.mean(axis=-1) * (depth > 0)).mean() / (added.mean() + 1e-4)
            source += added * np.float32(level * chance.log_uniform(0.3, 10))
        focal = float(clip["focal"]) * len(depth)
    log_depth = np.log(np.where(depth > 0, depth, 1e3)).clip(*LOG_DEPTH_RANGE)
    log_shading = np.log(source @ LUMA / (albedo @ LUMA + 0.003) + 1e-6)
    sky = (depth == 0).astype(np.float32)
    return source, cv2.merge([log_depth, normals, log_shading, subject, sky]), focal


def _framed(
    chance: Chance, source: Array, maps: Array, focal: float, aspect: float
) -> tuple[Array, Array, float]:
    """The middle of the picture, or what the camera would see if it zoomed in and turned."""
    whole = np.array(source.shape[1::-1])
    shrink = min(1, *(whole / grid_size(aspect, WORKING_PIXELS)))
    size = np.minimum(grid_size(aspect, WORKING_PIXELS * shrink**2), whole // 8 * 8)
    if chance.odds(0.5):
        (left, top), (right, bottom) = (whole - size) // 2, (whole + size) // 2
        return source[top:bottom, left:right], maps[top:bottom, left:right], focal
    zoom = chance.log_uniform(1.1, 1.7)
    across, down = chance.uniform(-0.35, 0.35, 2) * (whole - size / zoom) / focal
    turn = Rotation.from_euler("yxz", [across, down, chance.normal(0, zoom - 1) / 8]).as_matrix()
    before, after = Lens(*(whole / 2 / focal)), Lens(*(size / 2 / focal / zoom))
    mapping = before.matrix(*whole) @ turn @ np.linalg.inv(after.matrix(*size))

    def turned(image: Array, method: int) -> Array:
        flags = method | cv2.WARP_INVERSE_MAP
        return cv2.warpPerspective(image, mapping, size.tolist(), None, flags, cv2.BORDER_REPLICATE)

    log_depth = turned(maps[..., LOG_DEPTH], cv2.INTER_NEAREST)
    log_depth -= np.log(after.rays(*size) @ turn[2].astype(np.float32))
    normals = cv2.transform(turned(maps[..., NORMALS], cv2.INTER_LINEAR), turn.T)
    others = turned(maps[..., NORMALS.stop :], cv2.INTER_LINEAR)
    return turned(source, cv2.INTER_LINEAR), cv2.merge([log_depth, normals, others]), focal * zoom


def _filmed(chance: Chance, source: Array, maps: Array, focal: float) -> tuple[Tensor, ...]:
    gain = exposure_for(chance, source[::3, ::3])
    source = cv2.transform(source, np.diag(gain))
    if chance.odds(0.35):
        # Real surfaces are stained and speckled, which must not be taken for relief.
        stains = patterns.clouds(chance, chance.pick([4, 16, 32]), chance.uniform(0.7, 1.2))
        stains = cv2.resize(stains, source.shape[1::-1]) * chance.log_uniform(0.03, 0.25)
        source *= np.exp(stains * (1 - maps[..., SKY]))[..., None]
    depth = np.exp(maps[..., LOG_DEPTH]) * (1 - maps[..., SKY])
    image, truth = (
        torch.from_numpy(Camera(chance, depth).filmed(source, depth)),
        torch.tensor(maps),
    )
    truth[..., LOG_SHADING].add_(float(np.log(gain @ LUMA))).clamp_(*LOG_SHADING_RANGE)
    return image, truth.half(), torch.tensor(np.log(focal / depth.size**0.5), dtype=torch.float32)
