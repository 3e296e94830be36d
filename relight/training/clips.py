"""Rendered clips as training material: the split by scene, and what a camera does to a picture."""

from pathlib import Path

import cv2
import numpy as np
import torch

from relight.arrays import LUMA, Array, smoothstep
from relight.errors import RelightError
from relight.footage.curves import linear_to_srgb
from relight.training.scenes.chance import Chance

HELD_OUT_EVERY = 25


def split_by_scene(folder: Path, suffix: str) -> dict[bool, list[Path]]:
    """Files to train on (False) and held out (True). All cameras of a scene stay together."""
    paths = sorted(folder.glob(f"[0-9]*{suffix}"))
    split: dict[bool, list[Path]] = {False: [], True: []}
    for path in paths:
        split[int(path.stem.split("_")[0]) % HELD_OUT_EVERY == 0].append(path)
    if not all(split.values()):
        raise RelightError(f"{folder}: needs scene 0 and at least one more; run `generate` first")
    return split


def widened(halves: Array) -> Array:
    """float16 as float32, several times faster than NumPy does it."""
    return torch.from_numpy(halves).float().numpy()


def exposure_for(chance: Chance, source: Array) -> Array:
    """An RGB gain such as automatic exposure and white balance might choose, or miss."""
    luma = source @ LUMA
    gain = min(0.2 / (luma.mean() + 1e-9), 1.0 / (np.percentile(luma, 98) + 1e-9))
    error = chance.log_uniform(0.1, 0.6) if chance.odds(0.25) else chance.log_uniform(0.6, 1.7)
    return (gain * error * np.exp(chance.normal(0, 0.05, 3))).astype(np.float32)


class Camera:
    """One lens, sensor, grade and codec, chosen at random for a scene with this `depth`."""

    def __init__(self, chance: Chance, depth: Array) -> None:
        self._chance = chance
        self._defocus = chance.uniform(1, 4) * chance.odds(0.3 if np.median(depth) > 1.15 else 0.05)
        self._softness = chance.uniform(0.4, 1.1) * chance.odds(0.3)
        self._smear = int(chance.integers(3, 7)) if chance.odds(0.07) else 1
        self._saturation = 0 if chance.odds(0.1) else chance.uniform(0.7, 1.2)
        self._contrast = chance.uniform(0.9, 1.2)
        self._lift = chance.uniform(0, 0.06) * chance.odds(0.25)
        self._noise, self._quality = chance.log_uniform(0.001, 0.02), int(chance.integers(45, 100))

    def seen(self, light: Array, depth: Array) -> Array:
        """Linear light through the lens and the saturation, and still linear."""
        if self._defocus:
            light = _defocused(light, depth, self._defocus)
        if self._softness:
            light = cv2.GaussianBlur(light, (0, 0), self._softness)
        light = cv2.transform(light, self._saturation * np.eye(3) + (1 - self._saturation) * LUMA)
        return cv2.blur(light, (self._smear, 1)).clip(0)

    def filmed(self, light: Array, depth: Array) -> Array:
        """An exposed linear frame as 8-bit sRGB."""
        curved = linear_to_srgb(self.seen(light, depth)) ** self._contrast
        grain = 255 * self._noise * self._chance.standard_normal(depth.shape, np.float32)
        levels = 255 * (self._lift + (1 - self._lift) * curved)
        pixels = cv2.add(levels, cv2.merge([grain] * 3), dtype=cv2.CV_8U)
        swapped = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
        jpeg = cv2.imencode(".jpg", swapped, [cv2.IMWRITE_JPEG_QUALITY, self._quality])[1]
        return cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB)


def _defocused(frame: Array, depth: Array, sigma: float) -> Array:
    far = np.where(depth == 0, 1, smoothstep(1.15, 1.8, depth)).astype(np.float32)
    blurred = cv2.GaussianBlur(frame * far[..., None], (0, 0), sigma)
    blurred /= cv2.GaussianBlur(far, (0, 0), sigma)[..., None] + 1e-6
    return frame + far[..., None] * (blurred - frame)
