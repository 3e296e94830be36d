"""Measuring the product on rendered clips, through the same calls that users make."""

from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from relight.arrays import Array
from relight.choices import QUALITIES
from relight.errors import RelightError
from relight.footage.color import SRGB
from relight.rendering import render
from relight.rig import Rig
from relight.shading.compositor import rolled_off
from relight.training.pairs import Pair, opened_pair

# A typical key light, whose place in the picture is followed to measure drift.
PROBE = np.array([-0.2, -0.1, 0.8, 1])
DRIFT_FRAMES = 24  # in a shorter clip the camera hardly moves


def evaluate(clips: Path, model: str | None) -> dict[str, float]:
    """Means over every clip and light; docs/measurements.md explains each figure."""
    paths = sorted(clips.glob("[0-9]*.npz"))
    if not paths:
        raise RelightError(f"{clips}: no rendered clips; run `generate` first")
    figures = defaultdict(list)
    for path in tqdm(paths, disable=None):
        with opened_pair(path) as pair:
            for light in range(len(pair.lights)):
                for name, value in _picture_figures(pair, light, model).items():
                    figures[name].append(value)
            if len(pair.shot) >= DRIFT_FRAMES:
                figures["drift"].append(_drift(pair, tracked=True))
                figures["drift_untracked"].append(_drift(pair, tracked=False))
    means = {name: float(np.mean(values)) for name, values in figures.items()}
    return means | ({"drift_worst": max(figures["drift"])} if "drift" in figures else {})


def _picture_figures(pair: Pair, light: int, model: str | None) -> dict[str, float]:
    plates = np.concatenate(list(render(pair.shot, Rig(), "preview")))
    linear, added = SRGB.to_linear(plates), np.concatenate(pair.added[:, light])

    def lit(light: Array) -> Array:
        return SRGB.encode(rolled_off(linear, light.astype(np.float32), 1.0))

    truth = lit(added)
    flat = (lit(linear * gain) for gain in np.geomspace(0.02, 30, 24))
    guesses = {"unlit": plates, "flat_gain": max(flat, key=lambda guess: _psnr(guess, truth))}
    for quality in QUALITIES:
        frames = render(pair.shot, Rig(lights=[pair.lights[light]]), quality, model=model)
        guesses[quality] = np.concatenate(list(frames))
    measures = {"psnr": _psnr, "ssim": _ssim}
    return {
        f"{n}_{m}": measure(g, truth) for n, g in guesses.items() for m, measure in measures.items()
    }


def _psnr(guess: Array, truth: Array) -> float:
    """Capped at 40 dB, so that a lamp that lights nothing does not swamp the mean."""
    return float(-10 * np.log10(max(np.square(guess - truth).mean(), 1e-4)))


def _ssim(a: Array, b: Array) -> float:
    def local(image: Array) -> Array:
        return cv2.GaussianBlur(image, (11, 11), 1.5)

    product, squares = local(a) * local(b), local(a) ** 2 + local(b) ** 2
    structure = (2 * (local(a * b) - product) + 9e-4) / (local(a * a + b * b) - squares + 9e-4)
    return float(np.mean((2 * product + 1e-4) / (squares + 1e-4) * structure))


def _drift(pair: Pair, tracked: bool) -> float:
    """How far, in frame widths, a fixed light ends from where the true camera would see it."""
    source, geometry = pair.shot.source, pair.shot.geometry(len(pair.shot) - 1)
    halves = np.array([geometry.lens.half_width, geometry.lens.half_height])
    true_halves = np.array([source.aspect, 1]) / (2 * pair.focal)
    # The two start at the same spot in the picture, and at the same depth.
    placed = np.r_[PROBE[:2] * halves / 0.5, PROBE[2:]]
    true_placed = np.r_[PROBE[:2] * true_halves / 0.5, PROBE[2:]]
    seen = geometry.to_camera @ placed if tracked else placed
    true_seen = np.linalg.solve(pair.poses[-1], true_placed)
    apart = seen[:2] / seen[2] / halves - true_seen[:2] / true_seen[2] / true_halves
    return float(np.hypot(apart[0], apart[1] / source.aspect) / 2)
