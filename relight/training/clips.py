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


def filmed(chance: Chance, frames: Array, depth: Array) -> Array:
    """Exposed linear frames as 8-bit sRGB, through one lens, sensor, grade and codec."""
    defocus = chance.uniform(1, 4) * chance.odds(0.3 if np.median(depth) > 1.15 else 0.05)
    softness = chance.uniform(0.4, 1.1) * chance.odds(0.3)
    smear = int(chance.integers(3, 7)) if chance.odds(0.07) else 1
    saturation = 0 if chance.odds(0.1) else chance.uniform(0.7, 1.2)
    contrast, lift = chance.uniform(0.9, 1.2), chance.uniform(0, 0.06) * chance.odds(0.25)
    noise, quality = chance.log_uniform(0.001, 0.02), int(chance.integers(45, 100))
    pictures = []
    for frame, distance in zip(frames, depth, strict=True):
        if defocus:
            frame = _defocused(frame, distance, defocus)
        if softness:
            frame = cv2.GaussianBlur(frame, (0, 0), softness)
        frame = cv2.transform(frame, saturation * np.eye(3) + (1 - saturation) * LUMA)
        encoded = (
            lift + (1 - lift) * linear_to_srgb(cv2.blur(frame, (smear, 1)).clip(0)) ** contrast
        )
        grain = noise * chance.standard_normal(frame.shape[:2], np.float32)
        pixels = cv2.add(255 * encoded, cv2.merge([255 * grain] * 3), dtype=cv2.CV_8U)
        jpeg = cv2.imencode(
            ".jpg", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality]
        )[1]
        pictures.append(cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB))
    return np.stack(pictures)


def _defocused(frame: Array, depth: Array, sigma: float) -> Array:
    far = np.where(depth == 0, 1, smoothstep(1.15, 1.8, depth)).astype(np.float32)
    blurred = cv2.GaussianBlur(frame * far[..., None], (0, 0), sigma)
    blurred /= cv2.GaussianBlur(far, (0, 0), sigma)[..., None] + 1e-6
    return frame + far[..., None] * (blurred - frame)
