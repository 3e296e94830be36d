"""A rig, and the lights file that stores it."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from relight.files import replacing
from relight.rig.lights import ExistingLight, Light, Pick
from relight.rig.reading import parsed, read_json
from relight.rig.tracks import Record

MAX_LIGHTS = 64


class Rig(Record):
    """The lights to add to a shot, and what becomes of the light already in it."""

    version: Literal[1] = 1
    lights: Annotated[list[Light], Field(max_length=MAX_LIGHTS)] = []
    existing: ExistingLight = ExistingLight()
    subject: Pick | None = None

    @classmethod
    def load(cls, path: str | Path) -> "Rig":
        """Read a lights file. A light's relative `matte` path starts from the file's folder."""
        path = Path(path)
        rig = parsed(cls, read_json(path), str(path))
        lights = [
            light.model_copy(update={"matte": str(path.absolute().parent / light.matte)})
            if light.matte
            else light
            for light in rig.lights
        ]
        return rig.model_copy(update={"lights": lights})

    def save(self, path: str | Path) -> None:
        with replacing(Path(path)) as partial:
            partial.write_text(self.model_dump_json(indent=2) + "\n", encoding="utf-8")

    def shining(self) -> dict[int, Light]:
        """The lights that mute and solo leave on, by their place in `lights`."""
        soloing = any(light.solo for light in self.lights)
        return {
            place: light
            for place, light in enumerate(self.lights)
            if not light.mute and (light.solo or not soloing)
        }
