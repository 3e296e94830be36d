"""What the viewer and the frustum view show for one frame."""

import base64
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import cv2
import numpy as np
from pydantic import Field

from relight.arrays import Array
from relight.footage.color import SRGB
from relight.footage.source import resized
from relight.footage.timecode import advanced
from relight.footage.views import find_view
from relight.lighting import Lighting
from relight.passes import as_picture, render_pass
from relight.relit import Relit
from relight.rig import Rig, value_at
from relight.rig.tracks import Record
from relight.scene.geometry import grid_size
from relight.shading.mpli import in_unit_range, light_planes

from .open_shot import OpenShot
from .project import Frame, ShotSettings, TakeId

PLANE_SIZE = (48, 28)
CLOUD_POINTS = 3500
CLIPPED = 250
CLIPPED_MARK = np.array([255, 0, 200], np.uint8)
Live = Literal["plate", "preview", "light", "depth", "normals", "matte", "none"]


class Moment(Record):
    shot: ShotSettings
    rig: Rig
    frame: Frame


class PictureRequest(Moment):
    sources: Annotated[list[Live | TakeId], Field(min_length=1, max_length=2)]
    width: Annotated[int, Field(ge=16, le=16384)]
    clipping: bool = False
    playing: bool = False
    moving: bool = False  # a drag, a scrub or playback is under way
    first: Frame = 0
    last: Frame = 0


def jpeg(picture: Array, quality: int = 90) -> bytes:
    swapped = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", swapped, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def as_text(picture: Array, quality: int = 90) -> str:
    return base64.b64encode(jpeg(picture, quality)).decode()


def take_frame(takes: Path, take: str, frame: int) -> Path:
    return takes / take / f"{frame:07d}.jpg"


def answer(
    opened: OpenShot, request: PictureRequest, takes: Path, analysed: bool
) -> dict[str, Any]:
    """Until the frame is `analysed`, the plate stands in for what needs geometry."""
    lighting = Lighting(opened.shot, request.rig)
    if opened.last_lighting:
        lighting.inherit(opened.last_lighting, request.frame)
    opened.last_lighting = lighting
    relit = Relit(lighting, request.frame, opened.plate(request.frame, request.width))
    pictures = []
    for source in request.sources:
        picture = _picture(opened, relit, source, takes, analysed)
        if picture is not None and request.clipping:
            picture = np.where(
                (picture >= CLIPPED).any(axis=-1, keepdims=True), CLIPPED_MARK, picture
            )
        pictures.append(None if picture is None else as_text(picture, 85 if request.moving else 93))
    footage, frame = opened.shot.source, request.frame
    values = values_at(request.rig, footage.times[frame])
    values |= {
        "frame": frame,
        "timecode": advanced(footage.timecode or "00:00:00:00", frame, footage.rate),
    }
    reply = {"frame": frame, "pictures": pictures, "values": values}
    return reply | {"scene": _scene(lighting, request.frame) if analysed else None}


def _picture(
    opened: OpenShot, relit: Relit, source: str, takes: Path, analysed: bool
) -> Array | None:
    if source == "none":
        return None
    if source not in get_args(Live):
        file = take_frame(takes, source, relit.frame)
        if not file.exists():
            return None
        stored = cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_COLOR_RGB)
        return resized(stored, relit.plate.codes.shape[1::-1])
    if source == "plate" or not analysed:
        return opened.view(relit.plate.codes)
    if source == "preview":
        return opened.view(relit.encoded())
    if source == "light":
        return find_view(SRGB)(SRGB.encode(np.abs(relit.added())))
    return as_picture(source, render_pass(relit, source))


def values_at(rig: Rig, time: float) -> dict[str, Any]:
    """Every track's value, shaped like the rig."""
    lights = [light.at(time).plain() for light in rig.lights]
    existing = {
        side: {name: value_at(track, time).tolist() for name, track in grade}
        for side, grade in rig.existing
    }
    return {"lights": lights, "existing": existing}


def _scene(lighting: Lighting, frame: int) -> dict[str, Any]:
    geometry = lighting.geometry(frame)
    planes = light_planes(lighting.lamps(frame).values(), geometry.lens, PLANE_SIZE)
    shown = SRGB.encode(np.abs(in_unit_range(np.concatenate(planes))))
    return {
        "lens": [geometry.lens.half_width, geometry.lens.half_height],
        "tracked": geometry.tracked,
        "toCamera": [
            lighting.to_camera(light, frame)[:3].tolist() for light in lighting.rig.lights
        ],
        "planes": base64.b64encode(cv2.convertScaleAbs(shown, alpha=255).tobytes()).decode(),
    }


def cloud(lighting: Lighting, frame: int) -> dict[str, Any]:
    """The frame as coloured points in its camera's axes."""
    geometry = lighting.geometry(frame)
    size = grid_size(lighting.shot.source.aspect, CLOUD_POINTS, multiple=1)
    depth, sky = (
        cv2.resize(m, size, interpolation=cv2.INTER_NEAREST) for m in (geometry.depth, geometry.sky)
    )
    points = geometry.lens.rays(*size) * depth[..., None]
    colors = resized(geometry.guide, size)[sky < 0.5]
    return {
        "points": points[sky < 0.5].astype(float).round(3).T.tolist(),
        "colors": [f"#{color.tobytes().hex()}" for color in colors],
    }
