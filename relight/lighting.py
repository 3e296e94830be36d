"""A rig placed in a shot: where each lamp is on each frame, and how it shades the scene."""

import hashlib
import os
from dataclasses import replace
from functools import cached_property

import numpy as np

from relight.arrays import Array, smoothstep
from relight.cache import Recent
from relight.footage.companion import Companion
from relight.footage.source import as_float, resized
from relight.rig import Lamp, Light, Pick, Rig
from relight.scene.geometry import Geometry
from relight.shading.layer import Surface
from relight.shading.physical import Shade, shade
from relight.shot import Shot

# A model's windows overlap, so each frame's shading is asked for several times in a row.
FRAMES_REMEMBERED = 14


class Lighting:
    def __init__(self, shot: Shot, rig: Rig) -> None:
        self.shot, self.rig = shot, rig
        self.lights = rig.shining()
        mattes = {light.matte for light in self.lights.values() if light.matte}
        self.mattes = {path: Companion(path, shot.source) for path in mattes}
        self._states: Recent[str] = Recent(64)
        self._geometries: Recent[Geometry] = Recent(FRAMES_REMEMBERED)
        self._shades: Recent[dict[int, Shade]] = Recent(FRAMES_REMEMBERED)
        self._surfaces: Recent[Surface] = Recent(FRAMES_REMEMBERED)
        self._inherited: dict[tuple[int, int], Shade] = {}
        self._picks: Recent[Geometry] = Recent(len(rig.lights) + 1)

    def remember(self, extra: int) -> None:
        """Keep this many more frames, for work that runs that far ahead."""
        self._geometries = Recent(FRAMES_REMEMBERED + extra)
        self._shades = Recent(FRAMES_REMEMBERED + extra)

    @cached_property
    def _matte_names(self) -> dict[str, str]:
        return {
            path: hashlib.sha256(os.fsencode(matte.source.signature())).hexdigest()
            for path, matte in self.mattes.items()
        }

    def state(self, frame: int) -> str:
        """Names all that the rig asks for on this frame."""

        def describe() -> str:
            time = self.shot.source.times[frame]
            parts: list[object] = [self.rig.subject, np.array(self.existing_gains(frame)).tolist()]
            for place, light in self.lights.items():
                matte = light.matte and self._matte_names[light.matte]
                parts += [place, light.affects, matte, light.anchor, light.follow]
                parts += light.at(time).plain().values()
            return hashlib.sha256(repr(parts).encode()).hexdigest()

        return self._states.get(frame, describe)

    def inherit(self, earlier: "Lighting", frame: int) -> None:
        """Take what an edit has left as it was from the same shot's `earlier` rig."""
        if earlier.rig.subject != self.rig.subject or frame not in earlier._shades:
            return
        self._geometries, self._surfaces = earlier._geometries, earlier._surfaces
        for place, kept in earlier.shades(frame).items():
            light = earlier.lights[place]
            if light == self.lights.get(place) and not light.matte:
                self._inherited[frame, place] = kept

    def surface(self, frame: int) -> Surface:
        return self._surfaces.get(frame, lambda: Surface(self.geometry(frame)))

    def geometry(self, frame: int) -> Geometry:
        """The shot's geometry, about the subject that the artist picked if there is one."""
        return self._geometries.get(frame, lambda: self._geometry(frame))

    def _picked(self, pick: Pick) -> tuple[int, Geometry]:
        frame = self.shot.source.frame_at(pick.time)
        return frame, self._picks.get(frame, lambda: self.shot.geometry(frame))

    def _geometry(self, frame: int) -> Geometry:
        geometry, pick = self.shot.geometry(frame), self.rig.subject
        if pick is None:
            return geometry
        _, picked = self._picked(pick)
        if picked.first_frame != geometry.first_frame:
            return geometry
        unit = float(picked.point_at(pick.x, pick.y)[2])
        geometry = geometry.in_unit(unit)
        rows, columns = picked.subject.shape
        if picked.subject[int(pick.y * (rows - 1)), int(pick.x * (columns - 1))] > 0.5:
            return geometry
        distance = self._followed(pick, frame, geometry)[2]
        around = smoothstep(0.25, 0.12, np.abs(np.log(geometry.depth / np.float32(distance))))
        return replace(geometry, subject=around)

    def _followed(self, pick: Pick, frame: int, geometry: Geometry) -> Array:
        start, _ = self._picked(pick)
        return geometry.point_at(*self.shot.follower(start, pick.x, pick.y).at(frame))

    def to_camera(self, light: Light, frame: int) -> Array:
        """The 4x4 transform from the axes of a light's own values to this frame's camera."""
        geometry = self.geometry(frame)
        if light.anchor == "camera":
            return np.eye(4)
        transform = geometry.to_camera.copy()
        if light.anchor == "point" and light.follow:
            start, picked = self._picked(light.follow)
            if picked.first_frame == geometry.first_frame:
                then = self.geometry(start)
                clicked = np.r_[then.point_at(light.follow.x, light.follow.y), 1]
                had_it_stayed = transform @ np.linalg.solve(then.to_camera, clicked)
                transform[:3, 3] += (
                    self._followed(light.follow, frame, geometry) - had_it_stayed[:3]
                )
        return transform

    def lamps(self, frame: int) -> dict[int, Lamp]:
        """In this frame's camera axes, by each light's place in the rig."""
        time = self.shot.source.times[frame]
        return {
            place: light.at(time).moved(self.to_camera(light, frame))
            for place, light in self.lights.items()
        }

    def shades(self, frame: int) -> dict[int, Shade]:
        def make() -> dict[int, Shade]:
            return {
                place: self._inherited.get((frame, place))
                or shade(self.geometry(frame), lamp, self._matte(self.lights[place], frame))
                for place, lamp in self.lamps(frame).items()
            }

        return self._shades.get(frame, make)

    def _matte(self, light: Light, frame: int) -> Array | None:
        subject = self.geometry(frame).subject
        matte = {"both": None, "subject": subject, "background": 1 - subject}[light.affects]
        if light.matte:
            codes, alpha = self.mattes[light.matte].pixels(frame)
            # Mattes come both as a cut-out's alpha and as grey under a solid alpha.
            drawn = as_float(
                codes[..., 0] if alpha is None or as_float(alpha).min() == 1 else alpha
            )
            drawn = resized(drawn, self.shot.analysis.size).clip(0, 1)
            matte = drawn if matte is None else matte * drawn
        return matte

    def existing_gains(self, frame: int) -> tuple[Array, Array]:
        """RGB gains for the existing light on the subject and on the background."""
        time, existing = self.shot.source.times[frame], self.rig.existing
        return existing.subject.gain_at(time), existing.background.gain_at(time)
