"""One quality's corrections, from overlapping windows.

A window is centred on every fourth frame of the shot, so a frame's result does not depend on the
range that it was rendered in.
"""

import hashlib
from collections.abc import Sequence
from functools import partial

import numpy as np

from relight.arrays import Array
from relight.cache import Entry, Recent
from relight.dit import inputs, pipeline
from relight.dit.autoencoder import GROUP
from relight.dit.batching import Batcher
from relight.dit.model import AdapterDiT
from relight.lighting import Lighting
from relight.rig import Lamp
from relight.runtime import engine_fingerprint

STEPS = 4096  # corrections are stored as 16-bit integers, with this many steps in 1


class Windows:
    """Maps are (h, w, 4) at the model's own size: a `Correction`'s change, then its gain."""

    def __init__(
        self,
        lighting: Lighting,
        quality: str,
        model: AdapterDiT,
        contents: str,
        prompt: str,
        seed: int,
    ) -> None:
        self._lighting, self._model = lighting, model
        correct = partial(pipeline.correct, model, quality, prompt, seed)
        self._correct = Batcher(correct, pipeline.batch_size(model))
        self.size = model.plan.size(quality, lighting.shot.source.aspect)
        self._windows: Recent[Array] = Recent(model.plan.together + 6)
        self._blends: Recent[Array] = Recent(2 * inputs.WINDOW)
        self._pictures: Recent[Array] = Recent(3 * inputs.WINDOW + GROUP * model.plan.together)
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

    def prepare(self, frame: int) -> None:
        """Make the last window that this frame needs."""
        following = min(frame + 1, len(self._lighting.shot) - 1)
        self._window(self._frames_around(_centres(following)[1], following))

    def _blended(self, frame: int) -> Array:
        # Equal shares: a model's errors vary along a window, so a cross-fade would pulse.
        maps = np.zeros((*self.size[::-1], 4), np.float32)
        for centre in _centres(frame):
            frames = self._frames_around(centre, frame)
            maps += self._window(frames)[frame - centre + GROUP if len(frames) > 1 else 0]
        return maps / (2 * STEPS)

    def _frames_around(self, centre: int, frame: int) -> tuple[int, ...]:
        """A window's frames, with the end ones repeated rather than run past a cut."""
        count, cut = len(self._lighting.shot), self._lighting.geometry(frame).first_frame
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
            return store.get(f"window{digest}", lambda: self._generate(frames, lamps))["maps"]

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
        maps = self._correct(pipeline.Window(pictures, plate, np.stack(mplis)))
        return {"maps": np.rint(maps.clip(-2, 4) * STEPS).astype(np.int16)}

    def _picture(self, frame: int, rig: list[Lamp]) -> Array:
        def make() -> Array:
            shades = list(self._lighting.shades(frame).values())
            preview, basis = inputs.preview_and_basis(shades, rig, self.size)
            return inputs.frame_inputs(self._lighting.geometry(frame), preview, basis)

        return self._pictures.get((frame, tuple(lamp.intensity for lamp in rig)), make)


def _centres(frame: int) -> tuple[int, int]:
    """Of the two windows that make this frame."""
    before = (frame - 1) // GROUP * GROUP
    return before, before + GROUP
