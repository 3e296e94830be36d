"""RelightVideo on disk: one file for each camera path through each scene."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import cv2
import numpy as np

from relight.arrays import LUMA, Array, unit_vectors
from relight.errors import RelightError
from relight.files import replacing
from relight.rig import Light, Rig
from relight.shading.emission import SUBJECT_POINT
from relight.training.scenes.batches import BATCHES, random_light
from relight.training.scenes.chance import Chance
from relight.training.scenes.emitters import Emitter, of_lamp
from relight.training.scenes.library import Library
from relight.training.scenes.stage import CameraPath, Stage, random_camera, random_stage
from relight.training.scenes.tracer import Sight, Tracer, View
from relight.training.settings import Recipe

FPS = 24
# A varying light crosses its range in the paper's 77 frames, however few of them are rendered.
SWEEP_SECONDS = 76 / FPS


def generate(folder: Path, scenes: range, recipe: Recipe, library: Library) -> Iterator[int]:
    """Render the scenes that `folder` lacks, yielding each scene's number when it is there."""
    folder.mkdir(parents=True, exist_ok=True)
    note, settings = folder / "recipe.json", json.dumps(asdict(recipe))
    if note.exists() and note.read_text() != settings:
        raise RelightError(f"{folder}: holds clips made with other settings: {note.read_text()}")
    with replacing(note) as file:
        file.write_text(settings)
    for scene in scenes:
        paths = [folder / f"{scene:06d}_{camera}.npz" for camera in range(recipe.cameras)]
        if not all(path.exists() for path in paths):
            for path, clip in zip(paths, render_scene(scene, recipe, library), strict=True):
                with replacing(path) as file:
                    np.savez(file, allow_pickle=False, **clip)
        yield scene


def render_scene(scene: int, recipe: Recipe, library: Library) -> list[dict[str, Array]]:
    """One clip for each camera; docs/training.md lists the arrays."""
    chance = Chance(recipe.seed, scene)
    stage = random_stage(chance, library)
    existing = stage.place.existing_light()
    takes: list[_Take] = []
    for frame in range(recipe.frames):
        tracer = Tracer(stage.place.model, stage.subject_at(frame / FPS))
        takes = takes or [_Take(chance, stage, tracer, recipe) for _ in range(recipe.cameras)]
        for take in takes:
            take.record(frame, tracer, existing)
    return [take.arrays() for take in takes]


class _Take:
    """One camera path, its added lights, and the frames rendered so far."""

    def __init__(self, chance: Chance, stage: Stage, tracer: Tracer, recipe: Recipe) -> None:
        self.recipe, self.sky = recipe, stage.place.sky
        self.path: CameraPath = random_camera(chance, stage, tracer.sees)
        self.ambient = 0.3 * chance.random() ** 2
        self.frames: dict[str, list[Array]] = defaultdict(list)
        first = self.view(0)
        glance = Sight(tracer, first.scaled(48 / first.height))
        self.unit = _subject_distance(glance.depth, glance.subject > 0.5)
        self.to_world = first.pose @ np.diag([self.unit] * 3 + [1])

        def reaches(position: Array) -> bool:
            lamp, aim = (self.to_world[:3] @ np.r_[point, 1] for point in (position, SUBJECT_POINT))
            return tracer.sees(lamp, aim + 0.25 * self.unit * unit_vectors(lamp - aim))

        batches = [BATCHES[n % len(BATCHES)] for n in range(recipe.lights)]
        self.lights: list[Light] = [
            random_light(chance, b, SWEEP_SECONDS, reaches) for b in batches
        ]

    def view(self, frame: int) -> View:
        pose = self.path.pose_at(frame / FPS)
        return View(pose, self.path.focal, self.recipe.width, self.recipe.height)

    def record(self, frame: int, tracer: Tracer, existing: list[Emitter]) -> None:
        view, samples = self.view(frame), self.recipe.samples
        sight = Sight(tracer, view)
        albedo, normals, depth, matte = sight.albedo, sight.normals, sight.depth, sight.subject
        source = sight.radiance(existing, samples, frame)
        # A little even light stands in for the bounces that were not traced.
        source += albedo * self.ambient * np.median(source @ LUMA / (albedo @ LUMA + 0.02))
        if self.sky is not None:
            source = np.where((depth == 0)[..., None], _sky_seen(self.sky, view), source)
        added = np.zeros((len(self.lights), *source.shape), np.float32)
        for layer, light in zip(added, self.lights, strict=True):
            emitter = of_lamp(light.at(frame / FPS).moved(self.to_world), self.unit)
            layer[:] = sight.radiance([emitter], samples, frame)
        pose = np.linalg.inv(self.view(0).pose) @ view.pose
        pose[:3, 3] /= self.unit
        pictures = {"source": source, "added": added, "albedo": albedo, "normals": normals}
        for name, picture in (pictures | {"depth": depth / self.unit, "subject": matte}).items():
            self.frames[name].append(np.clip(picture, -6e4, 6e4).astype(np.float16))
        self.frames["poses"].append(pose)

    def arrays(self) -> dict[str, Array]:
        clip = {name: np.stack(frames) for name, frames in self.frames.items()}
        rig = Rig(lights=self.lights).model_dump_json()
        return clip | {"focal": np.array(self.path.focal), "rig": np.array(rig)}


def _subject_distance(depth: Array, subject: Array) -> float:
    seen = depth[subject] if subject.mean() > 0.003 else depth[depth > 0]
    return float(np.median(seen)) if seen.size else 1.0


def _sky_seen(sky: Array, view: View) -> Array:
    x, y, z = np.moveaxis(unit_vectors(view.rays() @ view.pose[:3, :3].T), -1, 0)
    lookup = np.dstack([np.arctan2(x, z) % (2 * np.pi), np.arccos(y)]) * len(sky) / np.pi
    return cv2.remap(
        sky, lookup.astype(np.float32), None, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT
    )
