"""The project file: a shot, its rig, and the takes rendered of it."""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from relight.files import replacing
from relight.footage.naming import is_pattern
from relight.rig import Rig
from relight.rig.reading import parsed, read_json
from relight.rig.tracks import Record

SUFFIX = ".relight"
Frame = Annotated[int, Field(ge=0)]
TakeId = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]


class ShotSettings(Record):
    """The arguments of `Shot.open`, and the view that the artist sees it through."""

    footage: str
    color_space: str | None = None
    fps: float | None = None
    depth: str | None = None
    normals: str | None = None
    moge: str | None = None
    view: str | None = None

    def files(self) -> list[str]:
        table = self.view if self.view and self.view.lower().endswith(".cube") else None
        return [path for path in (self.footage, self.depth, self.normals, self.moge, table) if path]


class Take(Record):
    id: TakeId
    number: int
    quality: Literal["draft", "final"]
    first: Frame
    last: Frame
    shot: ShotSettings
    rig: Rig


class Project(Record):
    version: Literal[1] = 1
    shot: ShotSettings
    rig: Rig
    first: Frame = 0
    last: Frame | None = None
    takes: list[Take] = []
    # The footage as seen from the project file, which still holds when both have moved together.
    nearby: str | None = None

    @classmethod
    def load(cls, path: Path) -> "Project":
        project = parsed(cls, read_json(path), str(path))
        if project.nearby and not is_present(project.shot.footage):
            moved = os.path.normpath(path.parent / project.nearby)
            if is_present(moved):
                shot = project.shot.model_copy(update={"footage": moved})
                return project.model_copy(update={"shot": shot})
        return project

    def save(self, path: Path) -> None:
        nearby = None
        with suppress(ValueError):  # on another drive
            nearby = Path(os.path.relpath(self.shot.footage, path.parent)).as_posix()
        text = json.dumps(self.model_copy(update={"nearby": nearby}).model_dump(), indent=1)
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as partial, partial.open("w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())

    def files(self) -> list[str]:
        """Every file that it asks the engine to read."""
        parts: list[Project | Take] = [self, *self.takes]
        return [path for part in parts for path in (*part.shot.files(), *mattes(part.rig))]


def mattes(rig: Rig) -> list[str]:
    return [light.matte for light in rig.lights if light.matte]


def is_present(footage: str) -> bool:
    """For a sequence's pattern, its folder must be there."""
    path = Path(footage)
    return path.exists() or (is_pattern(path) and path.parent.is_dir())


def revision_of(path: Path) -> str | None:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.exists() else None
