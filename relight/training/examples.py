"""The adapter-DiT's training examples: estimated geometry and previews, with the true light."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from relight.arrays import Array
from relight.dit import inputs
from relight.rig import Lamp, Rig
from relight.scene.geometry import Geometry, Lens
from relight.shading.physical import Shade
from relight.training.clips import widened
from relight.training.loop import Batch
from relight.training.scenes import patterns
from relight.training.scenes.chance import Chance

FINAL_SHARE = 0.5
CLIP_SHARE = 0.35  # of batches are whole windows; single frames teach more for their cost
FARTHEST_PAN = 0.04  # of the width, either way


@dataclass(frozen=True)
class Examples:
    """Prepared clips, and how windows are drawn from them."""

    paths: list[Path]
    plan: inputs.Plan
    planes: int
    several_lights: float = 0.4  # the share of windows with two or three lights

    def batch(self, chance: Chance, count: int, moving: bool | None = None) -> Batch:
        """Examples at one of the two working sizes, for `panned` to finish."""
        quality = "final" if chance.odds(FINAL_SHARE) else "draft"
        if moving is None:
            moving = chance.odds(CLIP_SHARE)
        frames = inputs.WINDOW if moving else 1
        count = max(count * (2 if quality == "draft" else 1) // (2 if moving else 1), 1)
        examples = [_example(chance, self, quality, frames) for _ in range(count)]
        batch = {name: torch.stack([e[name] for e in examples]) for name in examples[0]}
        reach = FARTHEST_PAN * batch["frames"].shape[-2] * moving * chance.odds(0.7)
        first, last = chance.uniform(-reach, reach, (2, 2))
        return batch | {"pan": torch.tensor(np.linspace(first, last, frames).round()).long()}


def panned(batch: Batch) -> Batch:
    """A drawn batch as whole windows. A pan across the picture gives even a still some motion."""
    pan, device = batch["pan"], batch["pan"].device
    _, drawn, height, width, _ = batch["frames"].shape
    frames = torch.arange(len(pan), device=device).clamp_max(drawn - 1)[:, None, None]
    rows = (torch.arange(height, device=device) + pan[:, :1]).clamp(0, height - 1)[:, :, None]
    columns = (torch.arange(width, device=device) + pan[:, 1:]).clamp(0, width - 1)[:, None]
    windows = {
        name: maps[:, frames, rows, columns].float()
        for name, maps in batch.items()
        if name not in ("pan", "mplis")
    }
    shown = inputs.mpli_frames(len(pan))
    mplis = batch["mplis"].movedim(2, -2)[:, frames[shown], rows[shown], columns[shown]]
    return windows | {"mplis": mplis.movedim(-2, 2).float()}


def _example(chance: Chance, examples: Examples, quality: str, count: int) -> Batch:
    """Up to `count` frames; a shorter clip gives all that it has."""
    with np.load(chance.pick(examples.paths)) as clip:
        lights = Rig.model_validate_json(str(clip["rig"])).lights
        several = int(chance.integers(2, 4)) if chance.odds(examples.several_lights) else 1
        chosen = chance.choice(len(lights), min(several, len(lights)), replace=False)
        scene, per_light = clip[f"{quality}_scene"], [clip[f"{quality}_light{n}"] for n in chosen]
        times, poses, lens = clip["times"], clip["to_camera"], Lens(*clip["lens"])
    peaks = [lights[n].at(0).intensity * chance.log_uniform(0.3, 3) for n in chosen]
    tints = [patterns.color(chance, low=0.8) if chance.odds(0.4) else np.ones(3) for _ in chosen]
    start = int(chance.integers(max(len(times) - count, 0) + 1))
    made = []
    for frame in range(start, min(start + count, len(times))):
        lamps = [lights[n].at(times[frame]).moved(poses[frame]) for n in chosen]
        lamps = [
            replace(lamp, color=lamp.color * tint) for lamp, tint in zip(lamps, tints, strict=True)
        ]
        lit = [widened(maps[frame]) for maps in per_light]
        lamps = inputs.normalised(lamps, peaks)
        made.append(_frame(widened(scene[frame]), lit, lamps, lens, examples.planes))
    example = {
        name: torch.from_numpy(np.stack([frame[name] for frame in made])).clamp_(-1e3, 1e3).half()
        for name in made[0]
    }
    if chance.odds(0.5):
        example = {name: maps.flip(-2) for name, maps in example.items()}
        example["frames"][..., inputs.NORMALS.start].neg_()
    return example


def _frame(
    scene: Array, per_light: list[Array], lamps: list[Lamp], lens: Lens, planes: int
) -> dict[str, Array]:
    guide, normals, depth, shading, albedo, solid = map(
        np.ascontiguousarray, np.split(scene, [3, 6, 7, 8, 11], axis=-1)
    )
    blank, size = np.zeros(scene.shape[:2]), (scene.shape[1], scene.shape[0])
    geometry = Geometry(
        depth[..., 0], normals, shading[..., 0], blank, blank, guide, lens, np.eye(4), 0, True
    )
    shades = [
        Shade(lamp, maps[..., 0], maps[..., 1], maps[..., 2], solid)
        for lamp, maps in zip(lamps, per_light, strict=True)
    ]
    preview, basis = inputs.preview_and_basis(shades, lamps, size)
    albedo = albedo * solid
    specular = solid * sum(shade.specular[..., None] * shade.power for shade in shades)
    truth = solid * sum(
        maps[..., 3:] * shade.power for shade, maps in zip(shades, per_light, strict=True)
    )
    return {
        "frames": inputs.frame_inputs(geometry, preview, basis),
        "mplis": inputs.mpli_inputs(lamps, geometry, size, planes),
        "preview": preview,
        "basis": basis,
        "albedo": albedo,
        "specular": specular,
        "truth": truth,
    }
