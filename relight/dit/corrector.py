"""The model's correction of the preview on any frame, from overlapping windows.

A window is centred on every fourth frame of the shot, so a frame's result does not depend on the
range that it was rendered in.
"""

import hashlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from relight.arrays import Array
from relight.cache import Entry, Recent
from relight.dit import inputs, pipeline
from relight.dit.autoencoder import GROUP
from relight.dit.model import AdapterDiT
from relight.dit.weights import WEIGHTS
from relight.errors import RelightError
from relight.footage.source import resized
from relight.lighting import Lighting
from relight.rig import Lamp
from relight.runtime import asset, engine_fingerprint, fingerprint, model_file

STEPS = 4096  # corrections are stored as 16-bit integers, with this many steps in 1
DRAFT_SHARE = 0.7


class Corrector:
    reach = 2 * GROUP + 1  # the furthest frame whose lamps count for another

    def __init__(
        self, lighting: Lighting, quality: str, model: str | Path | None, prompt: str, seed: int
    ) -> None:
        weights = model_file(model or asset("weights"), WEIGHTS)
        contents = fingerprint(weights)
        loaded = pipeline.loaded(weights, contents)
        if prompt and not loaded.base:
            raise RelightError("only a model trained on Wan reads a prompt")
        self._size = lighting.shot.analysis.size
        self._own = _Windows(lighting, quality, loaded, contents, prompt, seed)
        self._draft = None
        if quality == "final":
            self._draft = _Windows(lighting, "draft", loaded, contents, prompt, seed)
        self.key = self._own.key

    def at(self, frame: int) -> Array:
        """(h, w, 3) at the working size."""
        correction = self._own.steadied(frame)
        if self._draft:
            # In broad strokes a final leans to the draft, which is the look that was approved.
            apart = self._draft.steadied(frame) - resized(correction, self._draft.size)
            correction += resized(DRAFT_SHARE * cv2.GaussianBlur(apart, (0, 0), 3), self._own.size)
        return cv2.resize(correction, self._size, interpolation=cv2.INTER_CUBIC)


class _Windows:
    """One quality's corrections, at the model's own size."""

    def __init__(
        self,
        lighting: Lighting,
        quality: str,
        model: AdapterDiT,
        contents: str,
        prompt: str,
        seed: int,
    ) -> None:
        self._lighting, self._quality, self._model = lighting, quality, model
        self._prompt, self._seed = prompt, seed
        self.size = model.plan.size(quality, lighting.shot.source.aspect)
        self._windows: Recent[Array] = Recent(8)
        self._blends: Recent[Array] = Recent(2 * inputs.WINDOW)
        self._pictures: Recent[Array] = Recent(3 * inputs.WINDOW)
        self._encoder_key = f"{contents}{quality}"
        self.key = f"{engine_fingerprint()} {self._encoder_key} {seed} {prompt!r}"

    def steadied(self, frame: int) -> Array:
        """Averaged with its neighbours, which hides the step from one window to the next."""
        geometry, count = self._lighting.geometry, len(self._lighting.shot)
        around = [
            self._blends.get(n, partial(self._blended, n))
            for n in range(max(frame - 1, 0), min(frame + 2, count))
            if geometry(n).first_frame == geometry(frame).first_frame
        ]
        return np.mean(around, axis=0)

    def _blended(self, frame: int) -> Array:
        # Equal shares: a model's errors vary along a window, so a cross-fade would pulse.
        before = (frame - 1) // GROUP * GROUP
        cut = self._lighting.geometry(frame).first_frame
        correction = np.zeros((*self.size[::-1], 3), np.float32)
        for centre in (before, before + GROUP):
            frames = self._frames_around(centre, frame, cut)
            correction += self._window(frames)[frame - centre + GROUP if len(frames) > 1 else 0] / 2
        return correction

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
            # Named by the rig on these frames alone, so an edit elsewhere leaves it valid.
            lamps = [list(self._lighting.lamps(frame).values()) for frame in frames]
            values = [lamp.plain() for row in lamps for lamp in row]
            name = repr([self.key, frames, self._lighting.rig.subject, values])
            digest = hashlib.sha256(name.encode()).hexdigest()[:32]
            store = self._lighting.shot.analysis.store
            entry = store.get(f"window{digest}", lambda: self._generate(frames, lamps))
            return entry["correction"] / np.float32(STEPS)

        return self._windows.get(frames, stored)

    def _generate(self, frames: Sequence[int], lamps: list[list[Lamp]]) -> Entry:
        peaks = np.abs([[lamp.intensity for lamp in row] for row in lamps]).max(axis=0).tolist()
        rigs = [inputs.normalised(row, peaks) for row in lamps]
        pictures = np.stack([self._picture(n, rig) for n, rig in zip(frames, rigs, strict=True)])
        model, geometry = self._model, self._lighting.geometry
        mplis = [
            inputs.mpli_inputs(rigs[n], geometry(frames[n]), self.size, model.planes)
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
            preview, basis = inputs.preview_and_basis(shades, rig, self.size)
            return inputs.frame_inputs(self._lighting.geometry(frame), preview, basis)

        return self._pictures.get((frame, tuple(lamp.intensity for lamp in rig)), make)
