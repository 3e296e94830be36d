"""What the page can ask of the server.

Each request carries the shot's settings and the rig, so the server keeps nothing for a tab, and
a page carries on after the server is restarted.
"""

import hashlib
import json
import shutil
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Base64Bytes, validate_call

from relight.choices import PASSES
from relight.delivery import deliver
from relight.errors import RelightError
from relight.footage import open_source
from relight.footage.color import space_names, view_names
from relight.footage.source import Cursor
from relight.lighting import Lighting
from relight.rendering import Renderer
from relight.rig import Light, Rig, value_at
from relight.rig.lights import Share
from relight.rig.reading import decoded_json, parsed
from relight.rig.rig import MAX_LIGHTS
from relight.rig.tracks import Track
from relight.runtime import asset
from relight.scene.estimator import BuiltInEstimator
from relight.shading.mpli import PLANE_DEPTHS

from . import pictures, takes
from .jobs import Job, Jobs, Progress
from .library import Library, safe_name, unused
from .open_shot import COARSE_WIDTH, Attention, OpenShot
from .presets import kelvin_color, presets
from .project import SUFFIX, Project, ShotSettings, Take, TakeId, mattes

Reply = dict[str, Any]
SHOTS_KEPT_OPEN = 3
THUMBNAILS = 14
CURVE_POINTS = 240
FIRST_LIGHT = Light(name="Key", position=(-0.2, -0.1, 0.62), color=(1, 0.85, 0.7), intensity=0.12)
COMMANDS: dict[str, Any] = {}


def command(method: Any) -> Any:
    """Offer a method to the page, with its arguments checked against its annotations."""
    COMMANDS[method.__name__] = checked = validate_call(method)
    return checked


def _warm_up() -> None:
    """Load the estimator now, rather than when a new shot is opened. Faults are reported then."""
    with suppress(RelightError):
        BuiltInEstimator().estimate(0, np.zeros((32, 32, 3), np.uint8), 1)


class Studio:
    def __init__(
        self, path: str | None, folder: Path | None, model: str | None = None, prompt: str = ""
    ) -> None:
        self.library, self._model, self._prompt = Library(folder), model, prompt
        self._attention = Attention()
        self.jobs = Jobs(self._attention)
        self._shots: dict[ShotSettings, OpenShot] = {}
        self._opening = threading.Lock()
        self._sample = asset("sample/sample.mp4")
        if path and not path.lower().endswith(SUFFIX):
            open_source(path)
        self._launched = Path(path).absolute() if path else self._sample
        self.library.grant(self._launched, self._sample)
        self.open(None)
        self._warming = threading.Thread(target=_warm_up, daemon=True)
        self._warming.start()

    def opened(
        self, settings: ShotSettings, rig: Rig | None = None, recheck: bool = False
    ) -> OpenShot:
        """With `recheck`, footage that was replaced on disk is opened afresh."""
        for file in settings.files() + (mattes(rig) if rig else []):
            self.library.checked(file)
        with self._opening:
            shot = self._shots.pop(settings, None)
            if shot and recheck and not shot.is_current():
                shot.close()
                shot = None
            self._shots[settings] = shot = shot or OpenShot(settings, self._attention)
            if len(self._shots) > SHOTS_KEPT_OPEN:
                self._shots.pop(next(iter(self._shots))).close()
            return shot

    def close(self) -> None:
        self.jobs.close()
        self._warming.join()
        for shot in self._shots.values():
            shot.close()

    def picture(self, request: pictures.PictureRequest) -> Reply:
        opened = self.opened(request.shot, request.rig)
        opened.shot.check_range(range(request.frame, request.frame + 1))
        frames = range(request.first, min(request.last + 1, len(opened.shot)))
        analysed = opened.await_analysis(request.frame, frames, 0 if request.playing else 1.5)
        if analysed and request.moving:
            self._attention.claim()
        return pictures.answer(opened, request, self.library.takes, analysed)

    @command
    def open(self, path: str | None, fresh: bool = False) -> Reply:
        """A project, or the last work on some footage; None is what the studio was launched on."""
        target = self.library.checked(path) if path else self._launched
        if target.suffix.lower() != SUFFIX:
            footage, target = target, self.library.project_for(target)
            if fresh or not target.exists():
                settings = ShotSettings(footage=str(footage))
                self.opened(settings, recheck=True)
                is_sample = footage == self._sample
                rig = (
                    Rig.load(asset("sample/lights.json"))
                    if is_sample
                    else Rig(lights=[FIRST_LIGHT])
                )
                target, _ = self.library.save(Project(shot=settings, rig=rig), unused(target), None)
        project, revision = self.library.load(target)
        return {"path": str(target), "revision": revision, "project": project.model_dump()}

    @command
    def save(
        self, project: Project, path: str, revision: str | None, name: str | None = None
    ) -> Reply:
        target = self.library.checked(path)
        if name is not None:
            folder = self.library.folder or self.library.projects
            target = unused(folder / (safe_name(name.removesuffix(SUFFIX)) + SUFFIX))
        target, revision = self.library.save(project, target, revision)
        return {"path": str(target), "revision": revision}

    @command
    def options(self) -> Reply:
        return {
            "light": Light().model_dump(),
            "planeDepths": PLANE_DEPTHS,
            "planeSize": pictures.PLANE_SIZE,
            "coarseWidth": COARSE_WIDTH,
            "passes": PASSES,
            "maxLights": MAX_LIGHTS,
            "folder": self.library.folder and str(self.library.folder),
            "projects": str(self.library.projects),
            "exports": str(self.library.exports),
        }

    @command
    def color_options(self) -> Reply:
        return {"spaces": space_names(), "views": view_names()}

    @command
    def describe(self, shot: ShotSettings) -> Reply:
        opened = self.opened(shot, recheck=True)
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
    def thumbnails(self, shot: ShotSettings) -> list[str]:
        opened = self.opened(shot)
        cursor, size = Cursor(opened.shot.source), opened.size_at(128)
        frames = np.unique(np.linspace(0, len(opened.shot) - 1, THUMBNAILS).astype(int))
        made = []
        for frame in frames.tolist():
            self._attention.stand_aside()
            made.append(pictures.as_text(opened.view(cursor.plate(frame).resized(size).codes)))
        return made

    @command
    def curves(self, tracks: list[Track[Any]], start: float, end: float) -> list[Any]:
        """The values of keyed tracks at even times, for drawing."""
        times = np.linspace(start, end, CURVE_POINTS)
        return [[np.atleast_1d(value_at(keys, time)).tolist() for time in times] for keys in tracks]

    @command
    def cloud(self, moment: pictures.Moment) -> Reply:
        return pictures.cloud(self._lighting(moment), moment.frame)

    @command
    def surface(self, moment: pictures.Moment, x: Share, y: Share) -> list[float]:
        """The point under a click, in that frame's camera axes."""
        return self._lighting(moment).geometry(moment.frame).point_at(x, y).tolist()

    def _lighting(self, moment: pictures.Moment) -> Lighting:
        return Lighting(self.opened(moment.shot, moment.rig).shot, moment.rig)

    @command
    def listing(self, folder: str | None) -> Reply:
        return self.library.listing(folder)

    @command
    def presets(self, seconds: float) -> list[Reply]:
        return presets(seconds)

    @command
    def kelvin(self, kelvin: float) -> list[float]:
        return kelvin_color(kelvin)

    @command
    def read_rig(self, name: str, contents: Base64Bytes) -> Reply:
        rig = parsed(Rig, decoded_json(contents, name), name)
        for matte in mattes(rig):
            self.library.checked(matte)
        return rig.model_dump()

    @command
    def render_take(self, take: Take) -> None:
        opened = self.opened(take.shot, take.rig, recheck=True)
        frames = opened.shot.check_range(range(take.first, take.last + 1))

        def work(progress: Progress) -> None:
            renderer = Renderer(opened.shot, take.rig, take.quality, self._model, self._prompt)
            takes.render(opened, renderer, frames, self.library.takes, take.id, progress)

        self.jobs.start(Job(f"Take {take.number}", len(frames), id=take.id), work)

    @command
    def delete_take(self, take: TakeId) -> None:
        self.cancel(take)
        shutil.rmtree(self.library.takes / take, ignore_errors=True)

    @command
    def export(
        self,
        shot: ShotSettings,
        rig: Rig,
        quality: Literal["preview", "draft", "final"],
        suffix: Literal[".mp4", ".mov", ".png", ".exr", ".tif", ".jpg"],
        codec: str | None = None,
        span: tuple[int, int] | None = None,
        passes: tuple[str, ...] = (),
        review: bool = False,
    ) -> str:
        """The same export goes to the same folder, where an interrupted sequence resumes."""
        opened = self.opened(shot, rig, recheck=True)
        frames = opened.shot.check_range(span and range(span[0], span[1] + 1))
        asked = [
            opened.signature,
            shot.model_dump(),
            rig.model_dump(),
            suffix,
            codec,
            span,
            passes,
            review,
        ]
        tag = hashlib.sha256(json.dumps([*asked, self._model, self._prompt]).encode()).hexdigest()[
            :8
        ]
        name = f"{safe_name(opened.shot.source.name)} {quality}"
        output = self.library.exports / f"{name} {tag}" / f"{name}{suffix}"
        options: Reply = {"codec": codec, "frames": frames, "passes": passes, "review": review}
        options |= {"view": shot.view, "model": self._model, "prompt": self._prompt}
        job = Job(output.name, len(frames), output.parent)
        self.jobs.start(
            job,
            lambda progress: deliver(
                opened.shot, rig, output, quality, progress=progress, **options
            ),
        )
        return job.id

    @command
    def cancel(self, job: str) -> None:
        if job in self.jobs.all:
            self.jobs.all[job].cancelled = True

    @command
    def status(self, shot: ShotSettings, first: int, last: int) -> Reply:
        analysed = sum(first <= frame <= last for frame in tuple(self.opened(shot).analysed))
        return {
            "jobs": [job.report() for job in tuple(self.jobs.all.values())],
            "analysed": analysed,
        }
