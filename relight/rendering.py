"""From a plate to a relit frame, at any quality."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import TypeVar

import numpy as np

from relight.arrays import Array
from relight.choices import QUALITIES
from relight.errors import RelightError
from relight.footage import Plate
from relight.footage.source import as_float
from relight.lighting import Lighting
from relight.rig import Rig
from relight.runtime import MODEL_TURN, engine_fingerprint
from relight.shading import compositor
from relight.shading.layer import Correction, Surface, layer_of
from relight.shot import Shot

Result = TypeVar("Result")

# Frames in flight are limited by their pixels, so that memory does not grow with the core count.
PIXELS_IN_FLIGHT = 16_000_000


def render(
    shot: Shot,
    rig: Rig,
    quality: str = "draft",
    *,
    frames: range | None = None,
    model: str | Path | None = None,
    prompt: str = "",
    seed: int = 0,
) -> Iterator[Array]:
    """Relit frames, made as they are asked for: float32 (H, W, 3), encoded like the source.

    `quality` is "preview", "draft" or "final". `model` is the folder or hub name of a model you
    trained; one trained on Wan also reads `prompt`.
    """
    return Renderer(shot, rig, quality, model, prompt, seed).each(
        shot.check_range(frames), Relit.encoded
    )


class Renderer:
    def __init__(
        self,
        shot: Shot,
        rig: Rig,
        quality: str,
        model: str | Path | None = None,
        prompt: str = "",
        seed: int = 0,
    ) -> None:
        if quality not in QUALITIES:
            raise RelightError(f'quality "{quality}" is not one of {", ".join(QUALITIES)}')
        self.shot, self.lighting = shot, Lighting(shot, rig)
        self.corrector = None
        if quality != "preview":
            with MODEL_TURN:
                from relight.dit.corrector import Corrector

                self.corrector = Corrector(self.lighting, quality, model, prompt, seed)

    def recipe(self, frame: int) -> str:
        """Names everything that this frame depends on, and no key that is too far off to matter."""
        reach = self.corrector.reach if self.corrector else 0
        around = range(max(frame - reach, 0), min(frame + reach + 1, len(self.shot)))
        parts = [engine_fingerprint(), self.shot.analysis.store.prefix, self.shot.source.rate]
        parts += [self.corrector and self.corrector.key, frame, *map(self.lighting.state, around)]
        return repr(parts)

    def each(
        self, frames: range, finish: Callable[["Relit"], Result]
    ) -> Generator[Result, None, None]:
        """`finish` of every frame, in order, with a few frames under way at once."""
        source = self.shot.source
        room = max(PIXELS_IN_FLIGHT // (source.width * source.height), 1)
        workers = min(os.cpu_count() or 1, 8, room)
        pending: deque[Future[Result]] = deque()
        with ExitStack() as stack:
            correction_at = None
            if self.corrector:
                correction_at = stack.enter_context(self.corrector.working_ahead(frames, workers))
            pool = ThreadPoolExecutor(workers)
            stack.callback(pool.shutdown, cancel_futures=True)
            for frame, plate in zip(frames, source.read(frames.start), strict=False):
                pending.append(
                    pool.submit(finish, Relit(self.lighting, frame, plate, correction_at))
                )
                if len(pending) >= min(workers + 1, room):
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()


class Relit:
    """One frame, at the size of `plate`. Each part is worked out when it is first needed."""

    def __init__(
        self,
        lighting: Lighting,
        frame: int,
        plate: Plate,
        correction_at: Callable[[int], Correction] | None = None,
    ) -> None:
        self.shot, self.lighting, self.frame, self.plate = lighting.shot, lighting, frame, plate
        self._correction_at = correction_at
        self._gains = [gain.astype(np.float32) for gain in self.lighting.existing_gains(frame)]
        time = self.shot.source.times[frame]
        self._lit = [n for n, light in self.lighting.lights.items() if light.at(time).intensity]
        self._is_graded = any((gain != 1).any() for gain in self._gains)
        self._linear: Array | None = None

    @property
    def linear_plate(self) -> Array:
        # Not `cached_property`, whose one lock for all instances would stall the other threads.
        if self._linear is None:
            self._linear = self.shot.space.to_linear(self.plate.codes)
        return self._linear

    @property
    def surface(self) -> Surface:
        return self.lighting.surface(self.frame)

    def encoded(self) -> Array:
        """The result, encoded like the source."""
        if not self._lit and not self._is_graded:
            return as_float(self.plate.codes)
        space, before = self.shot.space, self.linear_plate
        if space.white is None:
            after = self.linear()
        elif self._is_graded:
            # Dimming first makes room for the lamps; brightening rolls off like any added light.
            graded = self.graded_plate()
            dimmed = np.minimum(graded, before)
            after = compositor.rolled_off(dimmed, graded - dimmed + self.added(), space.white)
        else:
            after = compositor.rolled_off(before, self.added(), space.white)
        return space.with_change(self.plate.codes, before, after)

    def linear(self) -> Array:
        """The result in linear Rec.709, with no roll-off."""
        return self.graded_plate() + self.added()

    def graded_plate(self) -> Array:
        """The linear plate under the rig's exposure and tint."""
        subject, background = self._gains
        if (subject == background).all():
            return self.linear_plate * subject
        return self.full_size(gain=self._existing_gain())

    def added(self, places: Iterable[int] | None = None) -> Array:
        """The linear light that the lights at these places in the rig add; by default, all."""
        places = [
            place for place in (self._lit if places is None else places) if place in self._lit
        ]
        if not places:
            return np.zeros_like(self.linear_plate)
        shades = [self.lighting.shades(self.frame)[place] for place in places]
        correction = self._correction_at(self.frame) if self._correction_at else None
        existing = self.surface.shading
        if self._is_graded:
            existing = existing * self._existing_gain().min(axis=-1)
        layer = layer_of(shades, existing, correction)
        added = self._applied(self.surface.response(layer))
        if self.plate.alpha is not None:
            added[self.plate.alpha == 0] = 0
        return added

    def full_size(self, gain: Array | float = 0, offset: Array | float = 0) -> Array:
        """`plate * gain + offset` for (h, w, 1 or 3) maps, enlarged along the plate's edges."""
        response = np.empty((*self.shot.analysis.size[::-1], 6), np.float32)
        response[..., :3], response[..., 3:] = gain, offset
        return self._applied(response)

    def _existing_gain(self) -> Array:
        subject, background = self._gains
        return background + self.lighting.geometry(self.frame).subject[..., None] * (
            subject - background
        )

    def _applied(self, response: Array) -> Array:
        guide = self.lighting.geometry(self.frame).guide
        return compositor.applied(
            response, guide, self.linear_plate, self.shot.plain_view(self.plate.codes)
        )
