"""Rendering a run of frames, at any quality."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import TypeVar

from relight.arrays import Array
from relight.choices import QUALITIES
from relight.errors import RelightError
from relight.lighting import Lighting
from relight.relit import Relit
from relight.rig import Rig
from relight.runtime import MODEL_TURN, engine_fingerprint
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
        self, frames: range, finish: Callable[[Relit], Result]
    ) -> Generator[Result, None, None]:
        """`finish` of every frame, in order, with a few frames under way at once."""
        source = self.shot.source
        room = max(PIXELS_IN_FLIGHT // (source.width * source.height), 1)
        workers = min(os.cpu_count() or 1, 8, room)
        pending: deque[Future[Result]] = deque()
        with ExitStack() as stack:
            correction_at = None
            if self.corrector and workers > 1:
                correction_at = stack.enter_context(self.corrector.working_ahead(frames, workers))
            elif self.corrector:
                correction_at = self.corrector.at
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
