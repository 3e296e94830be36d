"""The model's correction of the preview, on any frame of a shot."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import cv2

from relight.dit import pipeline
from relight.dit.autoencoder import GROUP
from relight.dit.weights import WEIGHTS
from relight.dit.windows import Windows
from relight.errors import RelightError
from relight.footage.source import resized
from relight.lighting import Lighting
from relight.runtime import asset, fingerprint, model_file
from relight.shading.layer import Correction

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
        self._lighting = lighting
        self._at_once = pipeline.batch_size(loaded) * pipeline.side_by_side(loaded)
        self._qualities = [
            Windows(lighting, each, loaded, contents, prompt, seed)
            for each in dict.fromkeys([quality, "draft"])
        ]
        self.key = self._qualities[0].key

    def at(self, frame: int) -> Correction:
        own, draft = self._qualities[0], self._qualities[-1]
        maps = own.steadied(frame)
        if own is not draft:
            # In broad strokes a final leans to the draft, which is the look that was approved.
            apart = draft.steadied(frame) - resized(maps, draft.size)
            maps += resized(DRAFT_SHARE * cv2.GaussianBlur(apart, (0, 0), 3), own.size)
        maps = cv2.resize(maps, self._lighting.shot.analysis.size, interpolation=cv2.INTER_CUBIC)
        return Correction(float(maps[0, 0, 3]), maps[..., :3])

    @contextmanager
    def working_ahead(self, frames: range, most: int) -> Iterator[Callable[[int], Correction]]:
        """`at`, which meanwhile makes the next windows of these `frames`, at `most` so many."""
        ahead = min(self._at_once, most)
        self._lighting.remember(GROUP * ahead)
        pool = ThreadPoolExecutor(ahead * len(self._qualities))

        def at(frame: int) -> Correction:
            if frame % GROUP == 0 or frame == frames.start:
                for later in range(frame, frames.stop, GROUP)[: ahead + 1]:
                    for windows in self._qualities:
                        pool.submit(windows.prepare, later)
            return self.at(frame)

        try:
            yield at
        finally:
            pool.shutdown(cancel_futures=True)
