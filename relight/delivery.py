"""Rendering a shot to files."""

import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing, suppress
from itertools import chain
from pathlib import Path

import cv2

from relight.arrays import Array
from relight.choices import PASSES
from relight.errors import RelightError
from relight.footage import Plate, Source, naming
from relight.footage.color import Transform
from relight.footage.source import as_float, resized
from relight.footage.views import display_transform, find_view
from relight.footage.write_video import CODECS, writing_video
from relight.passes import labels
from relight.relit import Relit
from relight.rendering import Renderer
from relight.rig import Rig
from relight.runtime import fingerprint
from relight.sequence import RESULT, ImageFiles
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
    prompt: str = "",
    seed: int = 0,
    progress: Callable[[int], object] = lambda done: None,
) -> None:
    """Render to `output`, whose suffix picks the format; `passes` go beside it as EXR.

    With `review`, the output is instead the plate and the result side by side. That, and linear
    footage written to any format but EXR, are seen through `view`.
    `progress` is told how many frames are done; an exception from it cancels cleanly.
    """
    output, frames = Path(output).absolute(), shot.check_range(frames)
    codec = _codec_for(output, codec, shot, review)
    if unknown := set(passes) - set(PASSES):
        raise RelightError(f'pass "{unknown.pop()}" is not one of {", ".join(PASSES)}')
    renderer = Renderer(shot, rig, quality, model, prompt, seed)
    patterns = {
        label: naming.beside(output, label) for label in labels(list(passes), renderer.lighting)
    }
    result = _result_for(output, shot, view)
    look = f"{view and Path(view).is_file() and fingerprint(Path(view))} {view!r}"

    def recipe(frame: int) -> str:
        return f"{renderer.recipe(frame)} {look}"

    images = ImageFiles(shot, patterns | ({} if codec else {RESULT: output}), recipe, result)
    mattes = [matte.source for matte in renderer.lighting.mattes.values()]
    image_paths = (path for frame in frames for path in images.paths(frame).values())
    protect([shot.source, *shot.estimator.sources, *mattes], chain([output], image_paths))
    shown = find_view(shot.space, view) if review else None
    anchored = any(light.anchor != "camera" for light in renderer.lighting.lights.values())
    untracked: list[int] = []

    def finish(relit: Relit) -> tuple[Array, Plate | None] | None:
        made = images.write(relit)
        if (made or codec) and anchored and not renderer.lighting.geometry(relit.frame).tracked:
            untracked.append(relit.frame)
        if not codec:
            return None
        return (_side_by_side(relit, shown), None) if shown else (result(relit), relit.plate)

    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            if codec:
                width, height = _review_size(shot)
                size = (2 * width, height) if review else None
                video = stack.enter_context(writing_video(output, codec, shot.source, frames, size))
            finished = stack.enter_context(closing(renderer.each(frames, finish)))
            for done, picture in enumerate(finished, start=1):
                if picture:
                    video.write(*picture)
                progress(done)
    except OSError as error:
        raise RelightError(f"{output}: could not be written: {error.strerror}") from error
    if untracked:
        log.warning(
            "%s: camera tracking was lost on %d frames between %d and %d; "
            "there the lights move with the camera",
            *(shot.source.path, len(untracked), min(untracked), max(untracked)),
        )


def _result_for(output: Path, shot: Shot, view: str | None) -> Callable[[Relit], Array]:
    """Outputs are in the source's space, except between linear floats and whole-number codes."""
    suffix, space = output.suffix.lower(), shot.space
    if suffix == ".exr":
        return Relit.encoded if space.is_linear or shot.source.is_float else Relit.linear
    if space.is_linear and shot.source.is_float:
        shown = display_transform(space, view)
        return lambda relit: shown(relit.encoded())
    return Relit.encoded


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
        elif (
            codec == "h264"
            and not review
            and shot.source.is_deep
            and (shot.space.white or 1) > 1.01
        ):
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
