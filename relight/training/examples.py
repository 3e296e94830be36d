"""The adapter-DiT's training examples: estimated geometry and previews, with the true light."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from relight.arrays import Array
from relight.dit import inputs
from relight.files import replacing
from relight.footage.color import SRGB
from relight.footage.source import resized
from relight.lighting import Lighting
from relight.rig import Lamp, Rig
from relight.scene.geometry import Geometry, Lens
from relight.shading.layer import Surface
from relight.shading.physical import Shade
from relight.training.loop import Batch
from relight.training.pairs import opened_pair
from relight.training.scenes import patterns
from relight.training.scenes.chance import Chance

FINAL_SHARE = 0.4
CLIP_SHARE = 0.12  # of batches are whole windows; single frames teach more for their cost


@dataclass(frozen=True)
class Examples:
    """Prepared clips, and how windows are drawn from them."""

    paths: list[Path]
    plan: inputs.Plan
    planes: int
    several_lights: float = 0.35  # the share of windows with two or three lights

    def batch(self, chance: Chance, count: int, moving: bool | None = None) -> Batch:
        """Windows at one of the two working sizes. Whole windows come fewer to a batch."""
        quality = "final" if chance.odds(FINAL_SHARE) else "draft"
        if moving is None:
            moving = chance.odds(CLIP_SHARE)
        frames = inputs.WINDOW if moving else 1
        count = max(count * (2 if quality == "draft" else 1) // (4 if moving else 1), 1)
        examples = [_example(chance, self, quality, frames) for _ in range(count)]
        return {
            name: torch.from_numpy(np.stack([e[name] for e in examples], dtype=np.float32))
            for name in examples[0]
        }


def prepare(clips: Path, plan: inputs.Plan) -> Path:
    """Analyse and shade each clip once. Delete the folder if the estimator or shader changes."""
    folder = clips / f"dit-{plan.pixels['final']}"
    folder.mkdir(exist_ok=True)
    missing = [
        path for path in sorted(clips.glob("[0-9]*.npz")) if not (folder / path.name).exists()
    ]
    for path in tqdm(missing, "previews", disable=None):
        with replacing(folder / path.name) as partial:
            np.savez(partial, allow_pickle=False, **_prepared(path, plan))
    return folder


def _prepared(path: Path, plan: inputs.Plan) -> dict[str, Array]:
    rows = defaultdict(list)
    with opened_pair(path) as pair:
        size = plan.size("final", pair.shot.source.aspect)
        lighting = Lighting(pair.shot, Rig(lights=pair.lights))
        for frame in range(len(pair.shot)):
            geometry = lighting.geometry(frame)
            albedo = SRGB.to_linear(geometry.guide) / Surface(geometry).shading[..., None]
            solid = next(iter(lighting.shades(frame).values())).mask
            maps = [
                geometry.guide,
                geometry.normals,
                geometry.depth,
                geometry.shading,
                albedo,
                solid,
            ]
            rows["scene"].append(resized(np.dstack(maps), size))
            per_light = []
            for shade, added in zip(
                lighting.shades(frame).values(), pair.added[frame], strict=True
            ):
                # Divided by the lamp's own colour, so that training can give it any other.
                white = added / np.maximum(shade.power, 1e-6)
                shaded = resized(np.dstack([shade.diffuse, shade.specular, shade.reach]), size)
                per_light.append(np.dstack([shaded, resized(white, size)]))
            rows["lights"].append(np.stack(per_light))
            rows["to_camera"].append(geometry.to_camera)
        arrays = {
            name: np.clip(rows[name], -6e4, 6e4).astype(np.float16) for name in ("scene", "lights")
        }
        return arrays | {
            "to_camera": np.array(rows["to_camera"]),
            "times": pair.shot.source.times,
            "lens": np.array([geometry.lens.half_width, geometry.lens.half_height]),
            "rig": np.array(lighting.rig.model_dump_json()),
        }


def _example(chance: Chance, examples: Examples, quality: str, count: int) -> dict[str, Array]:
    with np.load(chance.pick(examples.paths)) as archive:
        clip = dict(archive)
    lights = Rig.model_validate_json(str(clip["rig"])).lights
    several = (
        min(int(chance.integers(2, 4)), len(lights)) if chance.odds(examples.several_lights) else 1
    )
    chosen = chance.choice(len(lights), several, replace=False)
    peaks = [lights[n].at(0).intensity * chance.log_uniform(0.3, 3) for n in chosen]
    tints = [patterns.color(chance, low=0.8) if chance.odds(0.4) else np.ones(3) for _ in chosen]
    height, width = clip["scene"].shape[1:3]
    size = examples.plan.size(quality, width / height)
    start = chance.integers(max(len(clip["times"]) - count, 0) + 1)
    frames = np.minimum(start + np.arange(count), len(clip["times"]) - 1).tolist()
    made = {}
    for frame in set(frames):
        lamps = [lights[n].at(clip["times"][frame]).moved(clip["to_camera"][frame]) for n in chosen]
        lamps = [
            replace(lamp, color=lamp.color * tint) for lamp, tint in zip(lamps, tints, strict=True)
        ]
        scene = resized(clip["scene"][frame].astype(np.float32), size)
        per_light = [resized(clip["lights"][frame, n].astype(np.float32), size) for n in chosen]
        lamps = inputs.normalised(lamps, peaks)
        made[frame] = _frame(scene, per_light, lamps, Lens(*clip["lens"]), examples.planes)
    # A pan across the picture gives even a still some motion.
    margin = examples.plan.multiple if count > 1 else 0
    first, last = chance.uniform(0, margin, (2, 2))
    path_across = np.linspace(first, last, count).round().astype(int)
    mirror = chance.odds(0.5)

    def filmed(name: str, which: list[int]) -> Array:
        crops = []
        for n in which:
            x, y = path_across[n]
            crops.append(
                made[frames[n]][name][..., y : y + size[1] - margin, x : x + size[0] - margin, :]
            )
        return np.stack(crops)[..., :: -1 if mirror else 1, :]

    example = {
        name: filmed(name, list(range(count))) for name in made[frames[0]] if name != "mplis"
    }
    example["frames"][..., inputs.NORMALS.start] *= -1 if mirror else 1
    return example | {"mplis": filmed("mplis", inputs.mpli_frames(count))}


def _frame(
    scene: Array, per_light: list[Array], lamps: list[Lamp], lens: Lens, planes: int
) -> dict[str, Array]:
    guide, normals, depth, shading, albedo, solid = np.split(scene, [3, 6, 7, 8, 11], axis=-1)
    blank, size = np.zeros(scene.shape[:2]), (scene.shape[1], scene.shape[0])
    geometry = Geometry(
        depth[..., 0], normals, shading[..., 0], blank, blank, guide / 255, lens, np.eye(4), 0, True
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
