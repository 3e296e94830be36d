"""The model's correction of the preview on any frame, from overlapping windows.

A window is centred on every fourth frame of the shot, so a frame's result does not depend on the
range that it was rendered in.
"""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from relight.arrays import LUMA, Array
from relight.cache import Entry, Recent
from relight.dit import inputs, pipeline
from relight.dit.autoencoder import GROUP
from relight.dit.weights import WEIGHTS
from relight.errors import RelightError
from relight.footage.source import resized
from relight.lighting import Lighting
from relight.rig import Lamp
from relight.runtime import asset, engine_fingerprint, fingerprint, model_file

STEPS = 4096  # corrections are stored as 16-bit integers, with this many steps in 1
DRAFT_SHARE = 0.7
# On footage unlike its training the model can put the light out, so its mean has this floor.
DARKEST = -0.4
# The shares of a correction that are kept. In full, its colour shifts skin and wardrobe.
STRENGTH, COLOR_SHARE = 0.8, 0.4
_PALING = STRENGTH * (COLOR_SHARE * np.eye(3) + (1 - COLOR_SHARE) * LUMA)


class Corrector:
    def __init__(
        self, lighting: Lighting, quality: str, model: str | Path | None, prompt: str, seed: int
    ) -> None:
        weights = model_file(model or asset("weights"), WEIGHTS)
        contents = fingerprint(weights)
        self._model = pipeline.loaded(weights, contents)
        if prompt and not self._model.base:
            raise RelightError("only a model trained on Wan reads a prompt")
        self._lighting, self._quality, self._prompt, self._seed = lighting, quality, prompt, seed
        self._size = self._model.plan.size(quality, lighting.shot.source.aspect)
        self._draft = (
            Corrector(lighting, "draft", weights.parent, prompt, seed)
            if quality == "final"
            else None
        )
        self._windows: Recent[Array] = Recent(6)
        self._pictures: Recent[Array] = Recent(2 * inputs.WINDOW)
        self._encoder_key = f"{contents}{quality}"
        self.key = f"{engine_fingerprint()} {self._encoder_key} {seed} {prompt!r}"

    def at(self, frame: int) -> Array:
        """(h, w, 3) at the working size."""
        correction = self._steadied(frame)
        if self._draft:
            # In broad strokes a final leans to the draft, which is the look that was approved.
            draft = self._draft._steadied(frame)
            apart = cv2.GaussianBlur(draft - resized(correction, self._draft._size), (0, 0), 3)
            correction += DRAFT_SHARE * resized(apart, self._size)
        # The decoder leaves a faint grid, which would show on a plain wall.
        correction = cv2.bilateralFilter(correction, 7, 0.2, 2.5)
        correction = cv2.transform(correction, _PALING)
        size = self._lighting.shot.analysis.size
        return cv2.resize(correction, size, interpolation=cv2.INTER_CUBIC)

    def _steadied(self, frame: int) -> Array:
        """Averaged with its neighbours, which hides the step from one window to the next."""
        geometry, count = self._lighting.geometry, len(self._lighting.shot)
        around = [
            n
            for n in range(max(frame - 1, 0), min(frame + 2, count))
            if geometry(n).first_frame == geometry(frame).first_frame
        ]
        return np.mean([self._blended(n) for n in around], axis=0)

    def _blended(self, frame: int) -> Array:
        # Equal shares: a model's errors vary along a window, so a cross-fade would pulse.
        before = (frame - 1) // GROUP * GROUP
        cut = self._lighting.geometry(frame).first_frame
        correction = np.zeros((*self._size[::-1], 3), np.float32)
        for centre in (before, before + GROUP):
            frames = self._frames_around(centre, frame, cut)
            correction += self._window(frames)[frame - centre + GROUP if len(frames) > 1 else 0] / 2
        return correction + np.maximum(DARKEST - correction.mean(axis=(0, 1)), 0)

    def _frames_around(self, centre: int, frame: int, cut: int) -> tuple[int, ...]:
        """A window's frames, with the end ones repeated rather than run past a cut."""
        count = len(self._lighting.shot)
        if count == 1:
            return (0,)
        last = min(centre + GROUP, count - 1)
        while last > frame and self._lighting.geometry(last).first_frame != cut:
            last -= 1
        return tuple(min(max(n, cut), last) for n in range(centre - GROUP, centre + GROUP + 1))

    def _window(self, frames: tuple[int, ...]) -> Array:
        def stored() -> Array:
            lamps = [list(self._lighting.lamps(frame).values()) for frame in frames]
            values = [
                [np.asarray(v).tolist() for v in vars(lamp).values()]
                for row in lamps
                for lamp in row
            ]
            # Named by the lamps of these frames alone, so an edit elsewhere leaves it valid.
            name = repr([self.key, frames, self._lighting.rig.subject, values])
            store = self._lighting.shot.analysis.store
            digest = hashlib.sha256(name.encode()).hexdigest()[:32]
            entry = store.get(f"window{digest}", lambda: self._generate(frames, lamps))
            return entry["correction"] / np.float32(STEPS)

        return self._windows.get(frames, stored)

    def _generate(self, frames: Sequence[int], lamps: list[list[Lamp]]) -> Entry:
        peaks = np.abs([[lamp.intensity for lamp in row] for row in lamps]).max(axis=0).tolist()
        rigs = [inputs.normalised(row, peaks) for row in lamps]
        pictures = np.stack([self._picture(n, rig) for n, rig in zip(frames, rigs, strict=True)])
        model, geometry = self._model, self._lighting.geometry
        mplis = [
            inputs.mpli_inputs(rigs[n], geometry(frames[n]), self._size, model.planes)
            for n in inputs.mpli_frames(len(frames))
        ]
        plate = self._lighting.shot.analysis.store.get(
            f"plate{self._encoder_key}{frames}",
            lambda: {"latents": pipeline.plate_latents(model, pictures)},
            on_disk=False,
        )["latents"]
        correction = pipeline.correct(
            model, self._quality, pictures, plate, np.stack(mplis), self._prompt, self._seed
        )
        return {"correction": np.rint(correction.clip(-2, 4) * STEPS).astype(np.int16)}

    def _picture(self, frame: int, rig: list[Lamp]) -> Array:
        def make() -> Array:
            shades = list(self._lighting.shades(frame).values())
            preview, basis = inputs.preview_and_basis(shades, rig, self._size)
            return inputs.frame_inputs(self._lighting.geometry(frame), preview, basis)

        return self._pictures.get((frame, tuple(lamp.intensity for lamp in rig)), make)
