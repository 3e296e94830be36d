"""Takes: renders kept as JPEG frames, for comparing in the viewer."""

import hashlib
import shutil
from contextlib import suppress
from itertools import groupby
from pathlib import Path

from relight.files import replacing
from relight.relit import Relit
from relight.rendering import Renderer

from .jobs import Progress
from .open_shot import OpenShot
from .pictures import jpeg, take_frame


def render(
    opened: OpenShot, renderer: Renderer, frames: range, takes: Path, take: str, progress: Progress
) -> None:
    """Frames that an edit has left as they were in an earlier take are copied from it."""
    (takes / take).mkdir(parents=True, exist_ok=True)

    def recipe(frame: int) -> bytes:
        return hashlib.sha256(renderer.recipe(frame).encode()).digest()

    def is_copied(frame: int) -> bool:
        if not (earlier := opened.take_frames.get(recipe(frame))):
            return False
        with suppress(FileNotFoundError), replacing(take_frame(takes, take, frame)) as file:
            shutil.copyfile(earlier, file)
        return take_frame(takes, take, frame).exists()

    def keep(relit: Relit) -> int:
        path = take_frame(takes, take, relit.frame)
        with replacing(path) as file:
            file.write_bytes(jpeg(opened.view(relit.encoded()), 95))
        opened.take_frames[recipe(relit.frame)] = path
        return relit.frame

    for copied, run in groupby(frames, is_copied):
        first, *later = run
        span = range(first, first + len(later) + 1)
        for frame in span[-1:] if copied else renderer.each(span, keep):
            progress(frame - frames.start + 1)
