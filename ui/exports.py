"""Exports: deliveries that the page asks for, each into a folder of its own."""

import hashlib
from typing import Literal

from relight.delivery import deliver
from relight.rig import Rig
from relight.rig.tracks import Record

from .jobs import Job, Progress
from .library import safe_name
from .project import ShotSettings
from .studio import Studio


class Export(Record):
    shot: ShotSettings
    rig: Rig
    quality: Literal["preview", "draft", "final"]
    suffix: Literal[".mp4", ".mov", ".png", ".exr", ".tif", ".jpg"]
    codec: str | None = None
    span: tuple[int, int] | None = None  # the first frame and the last
    passes: tuple[str, ...] = ()
    review: bool = False


def start(studio: Studio, export: Export) -> Job:
    """The same export goes to the same folder, where an interrupted sequence resumes."""
    opened = studio.opened(export.shot, export.rig, recheck=True)
    frames = opened.shot.check_range(export.span and range(export.span[0], export.span[1] + 1))
    asked = repr([opened.signature, export.model_dump(), studio.model, studio.prompt])
    tag = hashlib.sha256(asked.encode()).hexdigest()[:8]
    name = f"{safe_name(opened.shot.source.name)} {export.quality}"
    output = studio.library.exports / f"{name} {tag}" / f"{name}{export.suffix}"

    def work(progress: Progress) -> None:
        deliver(
            opened.shot,
            export.rig,
            output,
            export.quality,
            frames=frames,
            view=export.shot.view,
            model=studio.model,
            prompt=studio.prompt,
            progress=progress,
            **export.model_dump(include={"codec", "passes", "review"}),
        )

    job = Job(output.name, len(frames), output.parent)
    studio.jobs.start(job, work)
    return job
