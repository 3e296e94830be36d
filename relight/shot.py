"""A shot: footage, its colour space, and its scene analysis."""

from functools import cached_property, lru_cache
from pathlib import Path

from relight.errors import RelightError
from relight.footage import Source, open_source
from relight.footage.color import ColorSpace, find_space
from relight.footage.views import find_view
from relight.scene.analysis import Analysis
from relight.scene.estimator import BuiltInEstimator, Estimator
from relight.scene.follow import Follower
from relight.scene.geometry import Geometry
from relight.scene.moge import MogeEstimator
from relight.scene.passes import PassEstimator


class Shot:
    def __init__(self, source: Source, space: ColorSpace, estimator: Estimator) -> None:
        self.source, self.space, self.estimator = source, space, estimator
        self.plain_view = find_view(space)
        self.follower = lru_cache(maxsize=64)(self._follower)

    @classmethod
    def open(
        cls,
        path: str | Path,
        *,
        color_space: str | None = None,
        fps: float | None = None,
        depth: str | Path | None = None,
        normals: str | Path | None = None,
        moge: str | Path | None = None,
    ) -> "Shot":
        """Open a video, a still, or an image sequence given as a folder or as `name.####.exr`.

        `color_space` overrides the file's tags, and `fps` is a sequence's frame rate. Geometry
        comes from the built-in estimator, unless `depth` and `normals` name your own passes or
        `moge` names a MoGe-2 folder or hub repository.
        """
        source = open_source(path, fps)
        space = find_space(color_space or source.color_space)
        if normals and not depth:
            raise RelightError(f"{normals}: a normal pass needs a depth pass with it")
        if depth and moge:
            raise RelightError("geometry comes from a depth pass or from MoGe-2, not both")
        if depth:
            return cls(source, space, PassEstimator(source, depth, normals))
        return cls(source, space, MogeEstimator(str(moge)) if moge else BuiltInEstimator())

    def __len__(self) -> int:
        return len(self.source)

    @cached_property
    def analysis(self) -> Analysis:
        return Analysis(self.source, self.space, self.estimator)

    def geometry(self, frame: int) -> Geometry:
        """Depth, normals and camera of a frame, counted from 0."""
        self.check_range(range(frame, frame + 1))
        return self.analysis.geometry(frame)

    def check_range(self, frames: range | None) -> range:
        """`frames`, or the whole shot for None."""
        if frames is None:
            return range(len(self))
        if frames.step != 1 or not 0 <= frames.start < frames.stop <= len(self):
            raise RelightError(
                f"{self.source.path}: frames {frames.start}:{frames.stop} are not a run within "
                f"the shot's 0:{len(self)}"
            )
        return frames

    def _follower(self, frame: int, x: float, y: float) -> Follower:
        return Follower(self.analysis, frame, x, y)
