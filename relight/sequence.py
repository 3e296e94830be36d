"""The image files of a delivery, and resuming one that was interrupted."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from relight.arrays import Array
from relight.cache import cache_folder
from relight.footage import naming
from relight.footage.source import as_float
from relight.footage.write_images import write_image
from relight.passes import render_pass
from relight.relit import Relit
from relight.shot import Shot

RESULT = "result"


class ImageFiles:
    """A file is kept if the cache has a receipt for it, as it now is, from the same `recipe`."""

    def __init__(
        self,
        shot: Shot,
        patterns: dict[str, Path],
        recipe: Callable[[int], str],
        result: Callable[[Relit], Array],
    ) -> None:
        self._source, self._patterns = shot.source, patterns
        self._recipe, self._result = recipe, result

    def paths(self, frame: int) -> dict[str, Path]:
        number, alone = self._source.first_number + frame, len(self._source) == 1
        return {name: naming.numbered(path, number, alone) for name, path in self._patterns.items()}

    def write(self, relit: Relit) -> bool:
        """Whether anything had to be rendered."""
        made = False
        for label, path in self.paths(relit.frame).items():
            if path.exists() and self._receipt(relit.frame, label, path).exists():
                continue
            pixels = self._result(relit) if label == RESULT else render_pass(relit, label)
            if label == RESULT and relit.plate.alpha is not None:
                pixels = np.dstack([pixels, as_float(relit.plate.alpha)])
            aspect = {"pixelAspectRatio": float(self._source.pixel_aspect)}
            write_image(path, pixels, aspect | relit.plate.tags)
            made = True
            with suppress(OSError):
                receipt = self._receipt(relit.frame, label, path)
                receipt.parent.mkdir(parents=True, exist_ok=True)
                receipt.touch()
        return made

    def _receipt(self, frame: int, label: str, path: Path) -> Path:
        stat = path.stat()
        written = f"{self._recipe(frame)} {label} {path!r} {stat.st_size} {stat.st_mtime_ns}"
        return cache_folder() / "analysis" / f"{hashlib.sha256(written.encode()).hexdigest()}.done"
