"""What the page can ask of the studio, by name."""

import shutil
from collections.abc import Callable
from typing import Any

import numpy as np
from pydantic import Base64Bytes, ConfigDict, validate_call

from relight.choices import PASSES
from relight.footage.color import space_names
from relight.footage.source import Cursor
from relight.footage.views import view_names
from relight.lighting import Lighting
from relight.rendering import Renderer
from relight.rig import Light, Rig, value_at
from relight.rig.lights import Share
from relight.rig.reading import decoded_json, parsed
from relight.rig.rig import MAX_LIGHTS
from relight.rig.tracks import Track
from relight.shading.mpli import PLANE_DEPTHS

from . import exports, pictures, takes
from .jobs import Job, Progress
from .open_shot import COARSE_WIDTH
from .presets import kelvin_color
from .presets import presets as ready_made
from .project import ShotSettings, Take, TakeId, mattes
from .studio import Reply, Studio

THUMBNAILS = 14
CURVE_POINTS = 240
COMMANDS: dict[str, Callable[..., Any]] = {}


def command(function: Callable[..., Any]) -> Callable[..., Any]:
    """Offer a function to the page, with its arguments checked against its annotations."""
    checking = validate_call(config=ConfigDict(arbitrary_types_allowed=True))
    COMMANDS[function.__name__] = checking(function)
    return function


command(Studio.open)
command(Studio.save)


@command
def options(studio: Studio) -> Reply:
    return {
        "light": Light().model_dump(),
        "planeDepths": PLANE_DEPTHS,
        "planeSize": pictures.PLANE_SIZE,
        "coarseWidth": COARSE_WIDTH,
        "passes": PASSES,
        "maxLights": MAX_LIGHTS,
        "folder": studio.library.folder and str(studio.library.folder),
        "projects": str(studio.library.projects),
        "exports": str(studio.library.exports),
    }


@command
def color_options(studio: Studio) -> Reply:
    return {"spaces": space_names(), "views": view_names()}


@command
def describe(studio: Studio, shot: ShotSettings) -> Reply:
    opened = studio.opened(shot, recheck=True)
    source = opened.shot.source
    return {
        "name": source.path.name,
        "size": opened.size_at(10**6),
        "times": source.times.round(6).tolist(),
        "rate": float(source.rate),
        "hasSound": source.has_sound,
        "colorSpace": opened.shot.space.name,
    }


@command
def thumbnails(studio: Studio, shot: ShotSettings) -> list[str]:
    opened = studio.opened(shot)
    cursor, size = Cursor(opened.shot.source), opened.size_at(128)
    frames = np.unique(np.linspace(0, len(opened.shot) - 1, THUMBNAILS).astype(int))
    made = []
    for frame in frames.tolist():
        studio.attention.stand_aside()
        made.append(pictures.as_text(opened.view(cursor.plate(frame).resized(size).codes)))
    return made


@command
def curves(studio: Studio, tracks: list[Track[Any]], start: float, end: float) -> list[Any]:
    """The values of keyed tracks at even times, for drawing."""
    times = np.linspace(start, end, CURVE_POINTS)
    return [[np.atleast_1d(value_at(keys, time)).tolist() for time in times] for keys in tracks]


@command
def cloud(studio: Studio, moment: pictures.Moment) -> Reply:
    return pictures.cloud(_lighting(studio, moment), moment.frame)


@command
def surface(studio: Studio, moment: pictures.Moment, x: Share, y: Share) -> list[float]:
    """The point under a click, in that frame's camera axes."""
    return _lighting(studio, moment).geometry(moment.frame).point_at(x, y).tolist()


def _lighting(studio: Studio, moment: pictures.Moment) -> Lighting:
    return Lighting(studio.opened(moment.shot, moment.rig).shot, moment.rig)


@command
def listing(studio: Studio, folder: str | None) -> Reply:
    return studio.library.listing(folder)


@command
def presets(studio: Studio, seconds: float) -> list[Reply]:
    return ready_made(seconds)


@command
def kelvin(studio: Studio, kelvin: float) -> list[float]:
    return kelvin_color(kelvin)


@command
def read_rig(studio: Studio, name: str, contents: Base64Bytes) -> Reply:
    rig = parsed(Rig, decoded_json(contents, name), name)
    for matte in mattes(rig):
        studio.library.checked(matte)
    return rig.model_dump()


@command
def render_take(studio: Studio, take: Take) -> None:
    opened = studio.opened(take.shot, take.rig, recheck=True)
    frames = opened.shot.check_range(range(take.first, take.last + 1))

    def work(progress: Progress) -> None:
        renderer = Renderer(opened.shot, take.rig, take.quality, studio.model, studio.prompt)
        takes.render(opened, renderer, frames, studio.library.takes, take.id, progress)

    studio.jobs.start(Job(f"Take {take.number}", len(frames), id=take.id), work)


@command
def delete_take(studio: Studio, take: TakeId) -> None:
    cancel(studio, take)
    shutil.rmtree(studio.library.takes / take, ignore_errors=True)


@command
def export(studio: Studio, request: exports.Export) -> str:
    return exports.start(studio, request).id


@command
def cancel(studio: Studio, job: str) -> None:
    if job in studio.jobs.all:
        studio.jobs.all[job].cancelled = True


@command
def status(studio: Studio, shot: ShotSettings, first: int, last: int) -> Reply:
    analysed = sum(first <= frame <= last for frame in tuple(studio.opened(shot).analysed))
    return {
        "jobs": [job.report() for job in tuple(studio.jobs.all.values())],
        "analysed": analysed,
    }
