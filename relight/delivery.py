"""Rendering a shot to files."""

import hashlib
import json
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from itertools import chain
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from relight.arrays import Array
from relight.cache import cache_folder
from relight.choices import PASSES
from relight.errors import RelightError
from relight.footage import Plate, Source, naming
from relight.footage.color import Transform, find_view
from relight.footage.source import as_float, resized
from relight.footage.write_images import write_image
from relight.footage.write_video import CODECS, writing_video
from relight.passes import labels, render_pass
from relight.rendering import Relit, Renderer
from relight.rig import Rig
from relight.runtime import engine_fingerprint
from relight.shot import Shot

DEFAULT_CODECS = {".mp4": "h264", ".mov": "prores"}
REVIEW_HEIGHT = 720
log = logging.getLogger("relight")


def deliver(
    shot: Shot,
    rig: Rig,
    output: str | Path,
    quality: str = "final",
    *,
    codec: str | None = None,
    frames: range | None = None,
    passes: Sequence[str] = (),
    review: bool = False,
    view: str | None = None,
    model: str | Path | None = None,
    seed: int = 0,
    progress: Callable[[int], object] = lambda done: None,
) -> None:
    """Render to `output`, whose suffix picks the format; `passes` go beside it as EXR.

    With `review`, the output is instead the plate and the result side by side, through `view`.
    `progress` is told how many frames are done; an exception from it cancels cleanly.
    """
    output, frames = Path(output).absolute(), shot.check_range(frames)
    codec = _codec_for(output, codec, shot, review)
    if unknown := set(passes) - set(PASSES):
        raise RelightError(f'pass "{unknown.pop()}" is not one of {", ".join(PASSES)}')
    renderer = Renderer(shot, rig, quality, model, seed)
    patterns = {
        label: naming.beside(output, label) for label in labels(list(passes), renderer.lighting)
    }
    images = _Images(renderer, patterns | ({} if codec else {"result": output}), quality)
    mattes = [matte.source for matte in renderer.lighting.mattes.values()]
    image_paths = (path for frame in frames for path in images.paths(frame).values())
    protect([shot.source, *shot.estimator.sources, *mattes], chain([output], image_paths))
    shown = find_view(shot.space, view) if review else None
    untracked: list[int] = []

    def finish(relit: Relit) -> tuple[Array, Plate | None] | None:
        made = images.write(relit)
        if (made or codec) and renderer.lighting.lights and not shot.geometry(relit.frame).tracked:
            untracked.append(relit.frame)
        if not codec:
            return None
        return (_side_by_side(relit, shown), None) if shown else (relit.encoded(), relit.plate)

    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            if codec:
                width, height = _review_size(shot)
                size = (2 * width, height) if review else None
                video = stack.enter_context(writing_video(output, codec, shot.source, frames, size))
            results: Iterator[Any] = renderer.each(frames, finish)
            stack.enter_context(closing(results))  # type: ignore[type-var]
            for done, result in enumerate(results, start=1):
                if result:
                    video.write(*result)
                progress(done)
    except OSError as error:
        raise RelightError(f"{output}: could not be written: {error.strerror}") from error
    if untracked and any(light.anchor != "camera" for light in renderer.lighting.lights.values()):
        log.warning(
            "%s: camera tracking was lost on %d frames between %d and %d; "
            "there the lights move with the camera",
            *(shot.source.path, len(untracked), min(untracked), max(untracked)),
        )


def _codec_for(output: Path, codec: str | None, shot: Shot, review: bool) -> str | None:
    """The video codec, or None for images."""
    suffix = output.suffix.lower()
    if suffix in naming.IMAGE_SUFFIXES:
        if codec or review:
            raise RelightError(f"{output}: a codec or a review clip needs a video's name")
        return None
    if suffix not in DEFAULT_CODECS:
        known = ", ".join([*DEFAULT_CODECS, *naming.IMAGE_SUFFIXES])
        raise RelightError(f"{output}: the output's name must end in one of {known}")
    if codec is None:
        codec = "h264" if review else DEFAULT_CODECS[suffix]
        if codec == "prores" and shot.source.has_alpha:
            codec = "prores4444"
        elif codec == "h264" and not review and shot.source.is_deep and shot.space.white != 1:
            codec = "hevc"  # 8 bits would band log and HDR footage
    if codec not in CODECS:
        raise RelightError(f'codec "{codec}" is not one of {", ".join(CODECS)}')
    if suffix not in CODECS[codec].suffixes:
        raise RelightError(
            f"{output}: {codec} needs a name ending in {' or '.join(CODECS[codec].suffixes)}"
        )
    return codec


def protect(sources: Iterable[Source], outputs: Iterable[Path]) -> None:
    """Refuse any output that is a source's file, by whatever name or link."""

    def identity(path: Path) -> tuple[int, int] | None:
        with suppress(OSError):
            stat = path.stat()
            return stat.st_dev, stat.st_ino
        return None

    inputs = {identity(file) for source in sources for file in source.files} - {None}
    for path in outputs:
        if identity(path) in inputs:
            raise RelightError(f"{path}: this is source footage, and is never overwritten")


def _review_size(shot: Shot) -> tuple[int, int]:
    height = min(shot.source.height, REVIEW_HEIGHT)
    return max(round(height * shot.source.aspect / 2), 1) * 2, max(height // 2, 1) * 2


def _side_by_side(relit: Relit, view: Transform) -> Array:
    size = _review_size(relit.shot)
    halves = [view(resized(codes, size)) for codes in (relit.plate.codes, relit.encoded())]
    return as_float(cv2.hconcat(halves))


class _Images:
    """The image files of a delivery. One that this same render has already written is kept."""

    def __init__(self, renderer: Renderer, patterns: dict[str, Path], quality: str) -> None:
        self._patterns, self._shot = patterns, renderer.shot
        lighting, corrector = renderer.lighting, renderer.corrector
        made_from = [self._shot.analysis.store.prefix, lighting.rig.model_dump_json(), quality]
        made_from += [
            corrector.key if corrector else "",
            str(self._shot.source.rate),
            engine_fingerprint(),
        ]
        made_from += [matte.source.signature() for matte in lighting.mattes.values()]
        self._recipe = json.dumps(made_from)

    def paths(self, frame: int) -> dict[str, Path]:
        number, alone = self._shot.source.first_number + frame, len(self._shot) == 1
        return {
            label: naming.numbered(path, number, alone) for label, path in self._patterns.items()
        }

    def write(self, relit: Relit) -> bool:
        """Whether anything had to be rendered."""
        source, made = self._shot.source, False
        for label, path in self.paths(relit.frame).items():
            if path.exists() and self._receipt(relit.frame, label, path).exists():
                continue
            tags = {"pixelAspectRatio": float(source.pixel_aspect)} | relit.plate.tags
            pixels = self._result(relit, path) if label == "result" else render_pass(relit, label)
            write_image(path, pixels, tags)
            made = True
            with suppress(OSError):
                receipt = self._receipt(relit.frame, label, path)
                receipt.parent.mkdir(parents=True, exist_ok=True)
                receipt.touch()
        return made

    def _result(self, relit: Relit, path: Path) -> Array:
        is_exr = path.suffix.lower() == ".exr"
        pixels = relit.linear() if is_exr and not self._shot.space.is_linear else relit.encoded()
        alpha = relit.plate.alpha
        return pixels if alpha is None else np.dstack([pixels, as_float(alpha)])

    def _receipt(self, frame: int, label: str, path: Path) -> Path:
        stat = path.stat()
        written = f"{self._recipe} {frame} {label} {path!r} {stat.st_size} {stat.st_mtime_ns}"
        return cache_folder() / "analysis" / f"{hashlib.sha256(written.encode()).hexdigest()}.done"
