"""What an artist can set. Axes are the camera's: x right, y down, z forward, in scene units."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from relight.arrays import Array, unit_vectors
from relight.rig.tracks import Record, Track, value_at

Coordinate = Annotated[float, Field(ge=-1e4, le=1e4)]
Point = tuple[Coordinate, Coordinate, Coordinate]
Channel = Annotated[float, Field(ge=0, le=100)]
Color = tuple[Channel, Channel, Channel]
Share = Annotated[float, Field(ge=0, le=1)]
LightType = Literal["point", "spot", "sun"]


class Pick(Record):
    """A click on the picture at `time` seconds; `x` and `y` run from 0 to 1, right and down."""

    time: float = 0.0
    x: Share
    y: Share


@dataclass(frozen=True)
class Lamp:
    """A light at one moment."""

    type: LightType
    position: Array
    target: Array
    color: Array
    intensity: float
    size: float
    cone: float
    feather: float
    specular: float
    shadow: float

    @property
    def direction(self) -> Array:
        """The unit vector along which a spot or sun shines."""
        return unit_vectors(self.target - self.position)

    def plain(self) -> dict[str, Any]:
        """The fields as numbers and lists."""
        return {name: np.asarray(value).tolist() for name, value in vars(self).items()}

    def moved(self, transform: Array) -> "Lamp":
        """This lamp under a 4x4 change of axes."""
        turn, shift = transform[:3, :3], transform[:3, 3]
        return replace(
            self, position=turn @ self.position + shift, target=turn @ self.target + shift
        )


class Light(Record):
    """One light of a rig. docs/formats.md describes each field."""

    type: LightType = "point"
    name: Annotated[str, Field(max_length=200)] = ""
    position: Track[Point] = (-0.6, -0.3, 0.5)
    target: Track[Point] = (0.0, 0.0, 1.0)
    color: Track[Color] = (1.0, 1.0, 1.0)
    intensity: Track[Annotated[float, Field(ge=-1e6, le=1e6)]] = 0.3
    size: Track[Annotated[float, Field(ge=0, le=100)]] = 0.1
    cone: Track[Annotated[float, Field(ge=1, le=179)]] = 50.0
    feather: Track[Share] = 0.5
    specular: Track[Annotated[float, Field(ge=0, le=10)]] = 1.0
    shadow: Track[Share] = 1.0
    affects: Literal["both", "subject", "background"] = "both"
    matte: str | None = None
    anchor: Literal["scene", "camera", "point"] = "scene"
    follow: Pick | None = None
    mute: bool = False
    solo: bool = False

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.type != "point" and self.position == self.target:
            raise ValueError(f"a {self.type} at its own target has no direction")
        if self.anchor == "point" and self.follow is None:
            raise ValueError('anchor "point" needs a "follow" point')
        return self

    def at(self, time: float) -> Lamp:
        return Lamp(
            type=self.type,
            position=value_at(self.position, time),
            target=value_at(self.target, time),
            color=value_at(self.color, time),
            intensity=float(value_at(self.intensity, time)),
            size=float(value_at(self.size, time)),
            cone=float(value_at(self.cone, time)),
            feather=float(value_at(self.feather, time)),
            specular=float(value_at(self.specular, time)),
            shadow=float(value_at(self.shadow, time)),
        )


class Grade(Record):
    """Exposure, in stops, and tint for the light already in the plate."""

    exposure: Track[Annotated[float, Field(ge=-16, le=8)]] = 0.0
    tint: Track[Color] = (1.0, 1.0, 1.0)

    def gain_at(self, time: float) -> Array:
        return 2 ** value_at(self.exposure, time) * value_at(self.tint, time)


class ExistingLight(Record):
    subject: Grade = Grade()
    background: Grade = Grade()
