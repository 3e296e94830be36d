"""Scene analysis of one shot, made on demand and cached.

Every result depends only on the footage and on absolute frame numbers, never on what was asked
for before, so ranges rendered apart join exactly.
"""

from dataclasses import asdict, fields
from typing import Any

import numpy as np

from relight.arrays import Array, unit_vectors
from relight.cache import Entry, Store
from relight.footage.color import ColorSpace
from relight.footage.source import Cursor, Source, resized
from relight.footage.views import find_view
from relight.runtime import code_fingerprint
from relight.scene.camera import Tracker, log_scale, tracking_grey
from relight.scene.estimator import (
    LOG_DEPTH,
    LOG_SHADING,
    NORMALS,
    SKY,
    SUBJECT,
    Estimate,
    Estimator,
)
from relight.scene.geometry import WORKING_PIXELS, Geometry, Lens, grid_size
from relight.scene.relief import rounded, separated, tidied
from relight.scene.steady import Blend

KEY_SPACING = 4  # frames between runs of the estimator
REACH = 7  # a key frame counts for frames up to this far away
STRETCH = 16  # frames tracked, and decoded, at a time
# Past this share of the picture, motion is too fast to carry over and the frame gets its own run.
MOST_UNEXPLAINED = 0.02
# Maps are stored as 16-bit integers, with this many steps in one unit of each channel.
STEPS = np.array([1024, *[8192] * 3, 2048, 8192, 8192], np.float32)
CODE = code_fingerprint("scene", "footage")


class Analysis:
    def __init__(self, source: Source, space: ColorSpace, estimator: Estimator) -> None:
        self._source, self._estimator = source, estimator
        self._cursor, self._view = Cursor(source), find_view(space)
        self.size = grid_size(source.aspect, WORKING_PIXELS)
        self.store = Store(f"{CODE} {estimator.key} {space.name} {source.signature()}")

    def is_ready(self, frame: int) -> bool:
        return self.store.has(f"geometry{frame}")

    def geometry(self, frame: int) -> Geometry:
        entry = self.store.get(f"geometry{frame}", lambda: self._steadied(frame))
        planes = entry["planes"]
        return Geometry(
            depth=np.exp(planes[0] / STEPS[LOG_DEPTH]),
            normals=entry["normals"] / STEPS[NORMALS][0],
            shading=np.exp(planes[1] / STEPS[LOG_SHADING]),
            subject=planes[2] / STEPS[SUBJECT],
            sky=planes[3] / STEPS[SKY],
            guide=entry["guide"],
            lens=Lens.of(float(entry["focal"]), self._source.aspect),
            to_camera=entry["to_camera"],
            first_frame=int(entry["first_frame"]),
            tracked=bool(entry["tracked"]),
        )

    def image(self, frame: int) -> Array:
        """The frame as uint8 sRGB at the working size."""

        def decode() -> Entry:
            plates = map(self._cursor.plate, self._frames_of(frame // STRETCH))
            return {"images": np.stack([self._view(resized(p.codes, self.size)) for p in plates])}

        images = self.store.get(f"images{frame // STRETCH}", decode, on_disk=False)["images"]
        return images[frame % STRETCH]

    def _frames_of(self, stretch: int) -> range:
        return range(stretch * STRETCH, min((stretch + 1) * STRETCH, len(self._source)))

    def _estimate(self, frame: int) -> Estimate:
        def run() -> Entry:
            image, aspect = self.image(frame), self._source.aspect
            estimate = self._estimator.estimate(frame, image, aspect)
            maps = estimate.maps
            if not self._estimator.exact:
                maps = tidied(maps, image, Lens.of(estimate.focal, aspect))
            return {"maps": _packed(maps), "focal": np.array(estimate.focal)}

        entry = self.store.get(f"estimate{frame}", run)
        return Estimate(entry["maps"] / STEPS, float(entry["focal"]))

    def _camera(self, frame: int) -> Entry:
        """The tracker's state at `frame`. It starts from the last stretch that is stored."""
        wanted = known = frame // STRETCH
        while known > 0 and not self.store.has(f"track{known}"):
            known -= 1
        for stretch in range(known, wanted + 1):
            track = self.store.get(f"track{stretch}", lambda n=stretch: self._track(n))  # type: ignore[misc]
        return {
            name: rows[frame % STRETCH] for name, rows in track.items() if name != "corners"
        } | {"corners": track["corners"].copy()}

    def _track(self, stretch: int) -> Entry:
        frames = self._frames_of(stretch)
        tracker = Tracker()
        if stretch:
            state: dict[str, Any] = self._camera(frames.start - 1)
            tracker = Tracker(**{field.name: state[field.name] for field in fields(Tracker)})
        rows = []
        for frame in frames:
            grey, before = (tracking_grey(self.image(n)) for n in (frame, max(frame - 1, 0)))
            if frame == 0 or tracker.is_cut(before, grey):
                tracker = Tracker(first_frame=frame, focal=self._estimate(frame).focal)
            lens = Lens.of(tracker.focal, self._source.aspect)
            if frame > tracker.first_frame:
                tracker.locate(lens.matrix(*self.size))
            marks = tracker.marks()
            if frame in (frames.start, tracker.first_frame) or (
                frame % KEY_SPACING == 0 and tracker.is_thin()
            ):
                tracker.anchor(grey, self._estimate(frame), lens)
            rows.append(asdict(tracker) | {"marks": marks})
        track = {
            name: np.array([row[name] for row in rows]) for name in rows[0] if name != "corners"
        }
        return track | {"corners": tracker.corners}

    def _in_scene_units(self, frame: int) -> Array:
        def rescale() -> Entry:
            camera, estimate = self._camera(frame), self._estimate(frame)
            if self._estimator.exact:
                offset = -self._estimate(int(camera["first_frame"])).log_subject_distance()
            else:
                offset = log_scale(estimate, camera["marks"], float(camera["log_subject_distance"]))
            estimate.maps[..., LOG_DEPTH] += offset
            return {"maps": estimate.maps}

        return self.store.get(f"scaled{frame}", rescale, on_disk=False)["maps"]

    def _steadied(self, frame: int) -> Entry:
        camera, image = self._camera(frame), self.image(frame)
        around = range(max(frame - REACH, 0), min(frame + REACH + 1, len(self._source)))
        cameras = {n: self._camera(n) for n in around}
        uncut = [n for n in around if cameras[n]["first_frame"] == camera["first_frame"]]
        keys = [n for n in uncut if n % KEY_SPACING == 0 or n == camera["first_frame"]]
        blend = Blend(image, len(STEPS))
        for key in keys:
            weight = 1 - abs(key - frame) / (REACH + 1)
            blend.add(self._in_scene_units(key), image if key == frame else self.image(key), weight)
        if frame not in keys and blend.unexplained() > MOST_UNEXPLAINED:
            blend.add(self._in_scene_units(frame), image, 0.3)
        maps = blend.maps()
        if self._estimator.exact:
            measured = [LOG_DEPTH, 1, 2, 3, SKY]
            maps[..., measured] = self._in_scene_units(frame)[..., measured]
        else:
            log_depth = maps[..., LOG_DEPTH] = separated(np.ascontiguousarray(maps[..., LOG_DEPTH]))
            maps[..., NORMALS] = rounded(maps[..., NORMALS], log_depth)
        maps[..., NORMALS] = unit_vectors(maps[..., NORMALS])
        packed = _packed(maps)
        # The same reach on both sides, so that smoothing the path adds no lag.
        reach = min(frame - uncut[0], uncut[-1] - frame, 3)
        path = [cameras[n]["to_camera"] for n in range(frame - reach, frame + reach + 1)]
        return {
            "planes": np.stack([packed[..., n] for n in (LOG_DEPTH, LOG_SHADING, SUBJECT, SKY)]),
            "normals": np.ascontiguousarray(packed[..., NORMALS]),
            "guide": image.copy(),
            "to_camera": np.average(path, axis=0, weights=np.bartlett(len(path) + 2)[1:-1]),
        } | {name: np.array(camera[name]) for name in ("focal", "first_frame", "tracked")}


def _packed(maps: Array) -> Array:
    return np.rint(maps * STEPS).clip(-32767, 32767).astype(np.int16)
