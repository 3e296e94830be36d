"""Writing video that differs from its source only where the light does.

The change is added to the source's own Y'CbCr samples. A trip through RGB would instead shift
levels, soften chroma and clip super-whites all over the frame.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from av.container import OutputContainer
from av.video.reformatter import ColorPrimaries, ColorRange, ColorTrc

from relight.arrays import Array
from relight.files import replacing
from relight.footage.quantise import quantised
from relight.footage.sound import Soundtrack
from relight.footage.source import Plate, Source, as_float
from relight.footage.timecode import advanced
from relight.footage.video import VideoSource


@dataclass(frozen=True)
class Codec:
    encoder: str
    layout: str
    options: dict[str, str]
    suffixes: tuple[str, ...] = (".mp4", ".mov")


CODECS = {
    "h264": Codec("libx264", "yuv420p", {"crf": "14", "preset": "veryfast"}),
    "hevc": Codec(
        "libx265", "yuv420p10le", {"crf": "14", "preset": "fast", "x265-params": "log-level=none"}
    ),
    "prores": Codec("prores_ks", "yuv422p10le", {"profile": "3", "qscale": "3"}, (".mov",)),
    "prores4444": Codec("prores_ks", "yuv444p10le", {"profile": "4", "qscale": "2"}, (".mov",)),
}
# FFmpeg's matrix codes, with the red and blue shares of luma. It reads any other as Rec.601.
REC709, REC2020 = 1, 9
LUMA_SHARES = {REC709: (0.2126, 0.0722), REC2020: (0.2627, 0.0593), 7: (0.212, 0.087)}
REC601_SHARES = (0.299, 0.114)
# In larger pictures, the frames that an encoder holds back would take over a gigabyte.
LOOKAHEAD_PIXELS = 4_000_000
INTERLACED = {2: "tt", 3: "bb", 4: "tb", 5: "bt"}


class VideoWriter:
    """Takes the frames of `frames` in order. With `size`, they are new sRGB pictures instead."""

    def __init__(
        self,
        output: OutputContainer,
        suffix: str,
        codec: Codec,
        source: Source,
        frames: range,
        size: tuple[int, int] | None,
    ) -> None:
        self._output, self._written = output, 0
        video = source if isinstance(source, VideoSource) else None
        self._time_base = video.time_base if video else 1 / source.rate
        every = np.r_[video.stamps, video.end_stamp] if video else np.arange(len(source) + 1)
        stamps = every[frames.start : frames.stop + 1]
        shift = int(stamps[0]) if frames.start else 0
        self._stamps = stamps - shift
        width, height = size or (source.width, source.height)
        model = video.first if video and size is None else None
        self._from_samples = model is not None and model.format.name.startswith(("yuv", "nv"))

        layout = codec.layout
        if codec.encoder.startswith("libx") and (width % 2 or height % 2):
            layout = layout.replace("420", "444")
        if codec is CODECS["prores4444"] and source.has_alpha and size is None:
            layout = layout.replace("yuv", "yuva")
        options = dict(codec.options)
        if codec.encoder.startswith("libx") and width * height > LOOKAHEAD_PIXELS:
            options["tune"] = "zerolatency"
        if len(frames) < 3:
            # x265 gives nonsense decoding times to a clip shorter than its reordering delay.
            options["bf"] = "0"
        if video and model and model.interlaced_frame and codec is not CODECS["hevc"]:
            options |= {
                "flags": "+ildct+ilme",
                "field_order": INTERLACED.get(video.field_order, "tt"),
            }
        self._stream: Any = output.add_stream(
            codec.encoder, source.rate, options, time_base=self._time_base
        )
        context: Any = self._stream.codec_context
        context.width, context.height, context.pix_fmt = width, height, layout
        context.time_base, context.thread_type = self._time_base, "AUTO"
        context.sample_aspect_ratio = Fraction(1) if size else source.pixel_aspect
        self._tag_color(model, full_range_allowed=codec.encoder.startswith("libx"))
        if codec is CODECS["hevc"]:
            context.codec_tag = "hvc1"  # Apple's players refuse the default tag
        if source.timecode:
            output.metadata["timecode"] = advanced(source.timecode, frames.start, source.rate)
        self._sound = None
        if video and video.has_sound:
            start = int(stamps[0]) * self._time_base if frames.start else None
            stop = int(stamps[-1]) * self._time_base if frames.stop < len(source) else None
            self._sound = Soundtrack(video, output, suffix, (start, stop), shift * self._time_base)

    def _tag_color(self, model: av.VideoFrame | None, full_range_allowed: bool) -> None:
        context = self._stream.codec_context
        context.color_primaries = model.color_primaries if model else ColorPrimaries.BT709
        context.color_trc = model.color_trc if model else ColorTrc.BT709
        context.colorspace, context.color_range = REC709, ColorRange.MPEG
        if model and self._from_samples:
            context.colorspace = model.colorspace
            if model.color_range == ColorRange.JPEG and full_range_allowed:
                context.color_range = ColorRange.JPEG

    def write(self, pixels: Array, plate: Plate | None = None) -> None:
        """`pixels` is float RGB, encoded like `plate`."""
        context = self._stream.codec_context
        if plate and plate.decoded and self._from_samples:
            frame = plate.decoded.reformat(
                format=context.pix_fmt,
                src_color_range=plate.decoded.color_range or ColorRange.MPEG,
                dst_color_range=context.color_range,
            )
            frame.make_writable()
            step = 1 / np.iinfo(plate.codes.dtype).max
            change = cv2.addWeighted(pixels, 1, plate.codes, -step, 0, dtype=cv2.CV_32F)
            self._add(frame, change, onto_samples=True)
        else:
            frame = av.VideoFrame(context.width, context.height, context.pix_fmt)
            frame.colorspace, frame.color_range = context.colorspace, context.color_range
            frame.color_trc, frame.color_primaries = context.color_trc, context.color_primaries
            self._add(frame, pixels, onto_samples=False)
        if len(frame.planes) == 4 and plate and plate.alpha is not None:
            _samples(frame, 3)[:] = quantised(as_float(plate.alpha) * 1023, 10)
        frame.pts, frame.time_base = int(self._stamps[self._written]), self._time_base
        frame.pict_type = av.video.frame.PictureType.NONE
        self._written += 1
        self._mux(self._stream.encode(frame))
        if self._sound:
            self._sound.write_until(float(frame.pts * self._time_base))

    def _add(self, frame: av.VideoFrame, change: Array, onto_samples: bool) -> None:
        context, bits = self._stream.codec_context, frame.format.components[0].bits
        red, blue = LUMA_SHARES.get(context.colorspace, REC601_SHARES)
        luma = np.array([red, 1 - red - blue, blue])
        rows = luma, ((0, 0, 1) - luma) / (2 - 2 * blue), ((1, 0, 0) - luma) / (2 - 2 * red)
        full = context.color_range == ColorRange.JPEG
        spans = [2**bits - 1] * 3 if full else np.array([219, 224, 224]) << (bits - 8)
        black = np.array([0 if full else 16, 128, 128]) << (bits - 8)
        for number, row in enumerate(rows):
            samples = _samples(frame, number)
            if change.shape[:2] != samples.shape:
                change = cv2.resize(change, samples.shape[::-1], interpolation=cv2.INTER_AREA)
            base = samples if onto_samples else np.float32(black[number])
            samples[:] = quantised(base + cv2.transform(change, row[None] * spans[number]), bits)

    def _mux(self, packets: list[av.Packet]) -> None:
        for packet in packets:
            place = np.searchsorted(
                self._stamps, round((packet.pts or 0) * packet.time_base / self._time_base)
            )
            lasts = int(self._stamps[place + 1] - self._stamps[place]) * self._time_base
            packet.duration = round(lasts / packet.time_base)
            self._output.mux(packet)

    def finish(self) -> None:
        self._mux(self._stream.encode(None))
        if self._sound:
            self._sound.write_until(float("inf"))


def _samples(frame: av.VideoFrame, number: int) -> Array:
    plane: Any = frame.planes[number]
    dtype = np.uint8 if frame.format.components[0].bits == 8 else np.uint16
    return np.frombuffer(plane, dtype).reshape(plane.height, -1)[:, : plane.width]


@contextmanager
def writing_video(
    path: Path, codec: str, source: Source, frames: range, size: tuple[int, int] | None = None
) -> Iterator[VideoWriter]:
    with replacing(path) as partial, av.open(f"file:{partial}", "w") as output:
        writer = VideoWriter(output, path.suffix.lower(), CODECS[codec], source, frames, size)
        yield writer
        writer.finish()
