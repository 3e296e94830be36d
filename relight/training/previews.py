"""Rendered clips, analysed and shaded once as the product would, for the transformer to mend."""

import multiprocessing
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
from tqdm import tqdm

from relight.arrays import Array
from relight.dit.inputs import Plan
from relight.files import replacing
from relight.footage.color import SRGB
from relight.footage.source import resized
from relight.lighting import Lighting
from relight.rig import Rig
from relight.runtime import code_fingerprint
from relight.scene.estimator import BuiltInEstimator
from relight.training.pairs import Pair, opened_pair


def prepare(clips: Path, plan: Plan, workers: int) -> Path:
    """The folder of previews, which is named after the estimator and shader that made them."""
    makers = f"{BuiltInEstimator().key[:8]}{code_fingerprint('scene', 'shading')[:8]}"
    folder = clips / f"dit-{plan.pixels['final']}-{makers}"
    folder.mkdir(exist_ok=True)
    missing = [
        path for path in sorted(clips.glob("[0-9]*.npz")) if not (folder / path.name).exists()
    ]
    with ExitStack() as stack:
        write = partial(_write, folder, plan)
        written: Iterable[None] = map(write, missing)
        if workers:
            pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"))
            written = stack.enter_context(pool).map(write, missing)
        for _ in tqdm(written, "previews", len(missing), disable=None):
            pass
    return folder


def _write(folder: Path, plan: Plan, path: Path) -> None:
    """Each size and light is an array of its own, so that an example reads only what it uses."""
    maps, poses = defaultdict(list), []
    with opened_pair(path) as pair:
        source, lighting = pair.shot.source, Lighting(pair.shot, Rig(lights=pair.lights))
        for frame in range(len(source)):
            for name, groups in _maps(pair, lighting, frame).items():
                for quality in plan.pixels:
                    size = plan.size(quality, source.aspect)
                    joined = np.dstack([resized(group, size) for group in groups])
                    maps[f"{quality}_{name}"].append(joined.clip(-6e4, 6e4).astype(np.float16))
            poses.append(lighting.geometry(frame).to_camera)
        lens = lighting.geometry(0).lens
        facts = {
            "to_camera": poses,
            "times": source.times,
            "lens": [lens.half_width, lens.half_height],
            "rig": lighting.rig.model_dump_json(),
        }
    with replacing(folder / path.name) as file:
        np.savez(file, allow_pickle=False, **{n: np.array(v) for n, v in (maps | facts).items()})


def _maps(pair: Pair, lighting: Lighting, frame: int) -> dict[str, list[Array]]:
    geometry = lighting.geometry(frame)
    albedo = SRGB.to_linear(geometry.guide) / lighting.surface(frame).shading[..., None]
    scene = [geometry.guide / np.float32(255), geometry.normals, geometry.depth, geometry.shading]
    maps = {"scene": [*scene, albedo, geometry.solid]}
    for n, shade in lighting.shades(frame).items():
        # Divided by the lamp's own colour, so that training can give it any other.
        true = pair.as_filmed(frame, pair.added[frame, n] / shade.power.clip(1e-6))
        maps[f"light{n}"] = [shade.diffuse, shade.specular, shade.reach, true]
    return maps
