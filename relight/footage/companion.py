"""Mattes and passes that are read in step with a shot."""

from pathlib import Path

from relight.arrays import Array
from relight.errors import RelightError
from relight.footage import Source, open_source
from relight.footage.source import Cursor


class Companion:
    """Footage that goes with a shot, frame for frame. A still serves every frame."""

    def __init__(self, path: str | Path, shot: Source) -> None:
        self.source = open_source(path)
        if len(self.source) not in (1, len(shot)):
            raise RelightError(
                f"{path}: has {len(self.source)} frames, but the shot has {len(shot)}"
            )
        self._cursor = Cursor(self.source)
        self._still = self._cursor.plate(0) if len(self.source) == 1 else None

    def pixels(self, frame: int) -> tuple[Array, Array | None]:
        """RGB and alpha."""
        plate = self._still or self._cursor.plate(frame)
        return plate.codes, plate.alpha
