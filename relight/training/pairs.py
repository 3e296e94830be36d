"""A rendered clip, filmed and opened as a shot, beside the true light that its rig adds."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import imageio.v3 as imageio
import numpy as np

from relight.arrays import LUMA, Array
from relight.rig import Key, Light, Rig
from relight.shot import Shot
from relight.training.clips import Camera, exposure_for
from relight.training.scenes.chance import Chance


@dataclass(frozen=True)
class Pair:
    shot: Shot
    lights: list[Light]  # in the shot's estimated unit
    added: Array  # (frames, lights, height, width, 3), linear
    poses: Array  # the true camera to scene, in the same unit
    focal: float  # the true one, in frame heights
    camera: Camera
    depth: Array
    white: Array  # the existing light's colour, as exposed

    def as_filmed(self, frame: int, light: Array) -> Array:
        """Added `light` with the plate's blur and colours, or a model would learn to undo those."""
        return self.camera.seen(light * self.white, self.depth[frame])


@contextmanager
def opened_pair(path: Path) -> Iterator[Pair]:
    chance = Chance(*map(int, path.stem.split("_")))
    with np.load(path) as archive:
        clip = dict(archive)
    source, depth = clip["source"].astype(np.float32), clip["depth"].astype(np.float32)
    source *= exposure_for(chance, source)
    camera = Camera(chance, depth)
    with tempfile.TemporaryDirectory() as folder:
        for number, frame in enumerate(source):
            picture = camera.filmed(frame, depth[number])
            imageio.imwrite(Path(folder) / f"{number}.png", picture, compress_level=1)
        shot = Shot.open(folder)
        # Artists place lights in the estimated scene, so its choice of subject is no error.
        estimated = cv2.resize(shot.geometry(0).depth, depth.shape[:0:-1])
        judged = clip["subject"][0] > 0.5 if clip["subject"][0].mean() > 0.003 else depth[0] > 0
        scale = float(np.median(estimated[judged] / depth[0][judged])) if judged.any() else 1.0
        lights = [
            _scaled(light, scale) for light in Rig.model_validate_json(str(clip["rig"])).lights
        ]
        clip["poses"][:, :3, 3] *= scale
        # Burnt-out windows are modelled with an albedo above 1, which real ones do not have.
        excess = np.maximum(clip["albedo"].max(axis=-1, keepdims=True), 1)[:, None] ** 2
        added = (clip["added"] / excess).astype(np.float32)
        albedo = clip["albedo"][0].astype(np.float32)
        existing = (source[0] / (albedo + 0.02))[depth[0] > 0].sum(axis=0) + 1e-6
        white = existing / ((albedo / (albedo + 0.02)).sum(axis=(0, 1)) + 1e-6)
        tint = white / (white @ LUMA)
        yield Pair(shot, lights, added, clip["poses"], float(clip["focal"]), camera, depth, tint)


def _scaled(light: Light, scale: float) -> Light:
    powers = {"position": 1, "target": 1} | (
        {} if light.type == "sun" else {"size": 1, "intensity": 2}
    )
    fields = light.model_dump()
    for name, power in powers.items():
        track, factor = getattr(light, name), scale**power
        if isinstance(track, list):
            fields[name] = [
                Key(time=key.time, value=np.multiply(key.value, factor).tolist()).model_dump()
                for key in track
            ]
        else:
            fields[name] = np.multiply(track, factor).tolist()
    return Light.model_validate(fields)
