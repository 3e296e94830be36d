"""The studio's server side: its open shots, projects and jobs.

Each request carries the shot's settings and the rig, so the server keeps nothing for a tab, and
a page carries on after the server is restarted.
"""

import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from relight.errors import RelightError
from relight.footage import open_source
from relight.rig import Light, Rig
from relight.runtime import asset
from relight.scene.estimator import BuiltInEstimator

from . import pictures
from .attention import Attention
from .jobs import Jobs
from .library import Library, safe_name, unused
from .open_shot import OpenShot
from .project import SUFFIX, Project, ShotSettings, mattes

Reply = dict[str, Any]
SHOTS_KEPT_OPEN = 3
FIRST_LIGHT = Light(name="Key", position=(-0.2, -0.1, 0.62), color=(1, 0.85, 0.7), intensity=0.12)


def _warm_up() -> None:
    """Load the estimator now, rather than when a new shot is opened. Faults are reported then."""
    with suppress(RelightError):
        BuiltInEstimator().estimate(0, np.zeros((32, 32, 3), np.uint8), 1)


class Studio:
    def __init__(
        self, path: str | None, folder: Path | None, model: str | None = None, prompt: str = ""
    ) -> None:
        self.library, self.model, self.prompt = Library(folder), model, prompt
        self.attention = Attention()
        self.jobs = Jobs(self.attention)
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
            self._shots[settings] = shot = shot or OpenShot(settings, self.attention)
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
            self.attention.claim()
        return pictures.answer(opened, request, self.library.takes, analysed)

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

    def save(
        self, project: Project, path: str, revision: str | None, name: str | None = None
    ) -> Reply:
        target = self.library.checked(path)
        if name is not None:
            folder = self.library.folder or self.library.projects
            target = unused(folder / (safe_name(name.removesuffix(SUFFIX)) + SUFFIX))
        target, revision = self.library.save(project, target, revision)
        return {"path": str(target), "revision": revision}
