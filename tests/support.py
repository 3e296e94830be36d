"""Footage and scenes with known answers."""

from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from itertools import islice

import av
import cv2
import numpy as np
import OpenEXR

import relight
from relight.footage.curves import srgb_to_linear
from relight.runtime import asset
from relight.scene.geometry import Geometry, Lens

LEFT, RIGHT = (-0.6, -0.2, 0.5), (0.6, -0.2, 0.5)


def rig(*lights, **fields):
    return relight.Rig(lights=list(lights), **fields)


def point(position=LEFT, intensity=0.1, **fields):
    return {"position": position, "intensity": intensity, **fields}


def keys(*pairs, ease="linear"):
    return [{"time": time, "value": value, "ease": ease} for time, value in pairs]


def rendered(shot, lights, quality="preview", **options):
    return np.stack(list(relight.render(shot, lights, quality, **options)))


def added(shot, lights, quality="preview", frames=range(1)):
    lit, plain = (rendered(shot, each, quality, frames=frames) for each in (lights, rig()))
    return srgb_to_linear(lit) - srgb_to_linear(plain)


def centre(light):
    """Where an (H, W, 3) picture's light lies, from 0 at the left to 1 at the right."""
    columns = np.maximum(light, 0).sum(axis=(0, 2))
    return columns @ np.linspace(0, 1, len(columns)) / columns.sum()


def sample_frames(count, size=(320, 180)):
    with av.open(str(asset("sample/sample.mp4"))) as container:
        frames = [f.to_ndarray(format="rgb24") for f in islice(container.decode(video=0), count)]
    return [cv2.resize(frame, size, interpolation=cv2.INTER_AREA) for frame in frames]


def numbered_frames(count, size=(64, 48)):
    """Frames whose grey level is 5 times their number, with a red top left corner."""
    frames = np.empty((count, size[1], size[0], 3), np.uint8)
    frames[:] = 5 * np.arange(count)[:, None, None, None]
    frames[:, :16, :16] = 220, 30, 30
    return list(frames)


def number_of(codes):
    middle = codes[len(codes) // 2, codes.shape[1] // 2, 1]
    return round(float(middle) * (1 if codes.dtype == np.uint8 else 1 / 257) / 5)


def write_video(*settings, **named):
    """On a thread of its own: as root, SVT-AV1 gives its caller real-time priority for good.

    Later threads inherit that, and then one that spins can starve the one it waits for.
    """
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(_write_video, *settings, **named).result()


def _write_video(
    path,
    frames,
    codec="libx264",
    layout="yuv420p",
    *,
    stamps=None,
    sounds=(),
    options=None,
    rate=25,
    prepare=None,
    metadata=None,
    muxer=None,
    **tags,
):
    """`stamps` are in frames. Each sound has a click at 0.2 s. `tags` go to the codec."""
    with av.open(f"file:{path}", "w", options=muxer or {}) as output:
        output.metadata.update(metadata or {})
        video = output.add_stream(codec, rate, options or {})
        video.height, video.width = frames[0].shape[:2]
        video.pix_fmt = layout
        for name, value in tags.items():
            setattr(video.codec_context, name, value)
        if prepare:
            prepare(video)
        tracks = [output.add_stream(sound, 48000, layout="stereo") for sound in sounds]
        matrix = {1: "ITU709", 9: "BT2020"}.get(tags.get("colorspace"))
        for number, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(pixels, "rgba" if pixels.shape[2] == 4 else "rgb24")
            frame = frame.reformat(
                format=layout, dst_colorspace=matrix, dst_color_range=tags.get("color_range")
            )
            frame.pts, frame.time_base = stamps[number] if stamps else number, 1 / Fraction(rate)
            output.mux(video.encode(frame))
        output.mux(video.encode(None))
        for track in tracks:
            samples = np.zeros((2, int(48000 * len(frames) / rate)), np.float32)
            samples[:, 9600:9620] = 0.9
            sound = av.AudioFrame.from_ndarray(samples, "fltp", "stereo")
            sound.sample_rate, sound.pts, sound.time_base = 48000, 0, Fraction(1, 48000)
            output.mux(track.encode(sound) + track.encode(None))
    return path


def decoded(path):
    with av.open(f"file:{path}") as container:
        return list(container.decode(video=0))


def write_exr(path, pixels, dtype=np.float16, **header):
    name = "Z" if pixels.ndim == 2 else "RGBA"[: pixels.shape[2]]
    OpenEXR.File(header, {name: np.ascontiguousarray(pixels, dtype)}).write(str(path))
    return path


def read_exr(path):
    (channel,) = OpenEXR.File(str(path)).channels().values()
    return channel.pixels.astype(np.float32)


def wall(depth=None, size=(128, 96), grey=118):
    """Geometry that faces the camera, by default flat at depth 1, under a shading of 1."""
    depth = np.ones(size[::-1], np.float32) if depth is None else depth.astype(np.float32)
    normals = np.zeros((*depth.shape, 3), np.float32)
    normals[..., 2] = -1
    guide = np.full(normals.shape, grey, np.uint8)
    ones = np.ones_like(depth)
    return Geometry(
        depth, normals, ones, 0 * ones, 0 * ones, guide, Lens(0.5, 0.375), np.eye(4), 0, True
    )
