"""Reading video files, frame-exactly."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import ColorPrimaries, ColorTrc, VideoReformatter

from relight.errors import RelightError
from relight.footage.source import MAX_FRAMES, MAX_SIDE, Plate, Source, check_size

# Playlists and scripts are left out: they would open other files and URLs.
LOCAL_ONLY = {"format_whitelist": "mov,matroska,avi,mxf,gif,mpegts", "protocol_whitelist": "file"}
ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}
TRANSFERS: dict[int, str] = {ColorTrc.SMPTE2084: "PQ", ColorTrc.ARIB_STD_B67: "HLG"}


@contextmanager
def opened(path: Path) -> Iterator[InputContainer]:
    options = LOCAL_ONLY | {"max_pixels": str(MAX_SIDE**2)}
    try:
        with av.open(f"file:{path}", options=options, metadata_errors="replace") as container:
            yield container
    except av.FFmpegError as error:
        raise RelightError(
            f"{path}: not a supported video, or damaged or cut short ({error.strerror})"
        ) from error


class VideoSource(Source):
    def __init__(self, path: Path) -> None:
        self.path, self.files = path, [path]
        with opened(path) as container:
            cover = av.stream.Disposition.attached_pic
            pictures = [s for s in container.streams.video if not s.disposition & cover]
            if not pictures:
                raise RelightError(f"{path}: the file has no picture, only sound or data")
            stream = pictures[0]
            if stream.codec_context is None:
                raise RelightError(f"{path}: its video codec is not supported")
            check_size(path, stream.width, stream.height)
            self._check_length(stream.frames)
            self._stream = stream.index
            self.time_base = Fraction(stream.time_base or 1)
            self.rate = Fraction(stream.guessed_rate or stream.average_rate or 24)
            self.pixel_aspect = Fraction(stream.sample_aspect_ratio or 1)
            self.has_sound = bool(container.streams.audio)
            self.field_order = stream.codec_context.field_order
            tags = [container.metadata, *(each.metadata for each in container.streams)]
            self.timecode = next((tag["timecode"] for tag in tags if "timecode" in tag), None)
            # AVI stores no presentation times, so reordered frames can only be counted.
            self._seekable = container.format.name != "avi" or not stream.has_b_frames
            self._index(container)
        self.times = (self.stamps - self.stamps[0]) * float(self.time_base)
        first = next(self._decoded(0), None)
        if first is None:
            raise RelightError(f"{path}: no frame can be decoded")
        self._turns = _upright_filters(first)
        if any(name == "transpose" for name, _ in self._turns):
            self.pixel_aspect = 1 / self.pixel_aspect
        self._coded_size = first.width, first.height
        self.first = next(self._upright(iter([first])))
        self.width, self.height = self.first.width, self.first.height
        self.has_alpha = first.format.has_palette or any(
            c.is_alpha for c in first.format.components
        )
        self.is_deep = first.format.components[0].bits > 8
        self.color_space = TRANSFERS.get(first.color_trc, "sRGB")
        if self.color_space != "sRGB" and first.color_primaries == ColorPrimaries.BT709:
            self.color_space += " Rec.709"

    def _check_length(self, frames: int) -> None:
        if frames > MAX_FRAMES:
            raise RelightError(f"{self.path}: past the limit of {MAX_FRAMES:,} frames")

    def _index(self, container: InputContainer) -> None:
        """Read every packet's time, which takes no decoding."""
        stamps, keys, end, damaged, packets = [], [], 0.0, False, 0
        durations: dict[int, int] = {}
        for packet in container.demux():
            stamp = packet.pts if self._seekable and packet.pts is not None else packet.dts
            if stamp is None:
                continue
            end = max(end, float((stamp + (packet.duration or 0)) * packet.time_base))
            if packet.stream.index != self._stream or not packet.size:
                continue
            packets += 1
            self._check_length(packets)
            damaged |= packet.is_corrupt
            if packet.is_keyframe:
                keys.append(stamp)
            if keys and stamp >= keys[0] and not packet.is_discard:
                stamps.append(stamp)
                if stamp >= next(iter(durations), stamp):
                    durations = {stamp: packet.duration or 0}
        declared = container.streams[self._stream].frames
        if container.format.name.startswith("mov"):
            # An edit list may hide whole groups of frames, which the index then leaves out too.
            damaged |= packets < len(container.streams[self._stream].index_entries)
        elif container.format.name == "avi":
            damaged |= bool(stamps) and max(stamps) + 3 < declared
        else:
            damaged |= end < (container.duration or 0) / av.time_base - max(
                0.1, 2 / float(self.rate)
            )
        if damaged or not stamps:
            raise RelightError(f"{self.path}: the file is cut short or damaged")
        self.stamps, self._keys = np.sort(stamps), np.sort(keys)
        self.end_stamp = int(self.stamps[-1]) + (
            sum(durations.values()) or round(1 / (self.rate * self.time_base))
        )

    def seek_start(self, frame: int) -> int:
        key = self._keys[np.searchsorted(self._keys, self.stamps[frame], "right") - 1]
        return int(np.searchsorted(self.stamps, key)) if self._seekable else 0

    def read(self, start: int = 0) -> Iterator[Plate]:
        converter = VideoReformatter()
        layout = [["rgb24", "rgba"], ["rgb48le", "rgba64le"]][self.is_deep][self.has_alpha]
        frames = self._upright(self._decoded(start))
        for number in range(start, len(self)):
            frame = next(frames, None)
            if frame is None or frame.is_corrupt:
                raise RelightError(f"{self.path}: frame {number} is damaged or missing")
            pixels = converter.reformat(frame, format=layout, threads=1).to_ndarray()
            alpha = np.ascontiguousarray(pixels[..., 3]) if self.has_alpha else None
            yield Plate(np.ascontiguousarray(pixels[..., :3]), alpha, frame)

    def _decoded(self, start: int) -> Iterator[av.VideoFrame]:
        if not self._seekable:
            yield from islice(self._from(None), start, None)
            return
        wanted = self.stamps[start]
        key = int(np.searchsorted(self._keys, wanted, "right")) - 1
        # Some containers land late, or on a frame that needs earlier ones; go further back.
        for attempt in (key, key - 2, 0):
            frames = self._from(int(self._keys[attempt]) if attempt > 0 else None)
            found = next((f for f in frames if f.pts is None or f.pts >= wanted), None)
            if found is not None and found.pts == wanted:
                yield found
                yield from frames
                return

    def _from(self, stamp: int | None) -> Iterator[av.VideoFrame]:
        with opened(self.path) as container:
            stream: Any = container.streams[self._stream]
            decoder = stream.codec_context
            if "alpha_mode" in map(str.lower, stream.metadata) and decoder.name in ALPHA_DECODERS:
                decoder = av.CodecContext.create(ALPHA_DECODERS[decoder.name], "r")
            decoder.thread_type = "AUTO"
            if stamp is not None:
                container.seek(stamp, stream=stream)
            for packet in container.demux(stream):
                yield from decoder.decode(packet)

    def _upright(self, frames: Iterator[av.VideoFrame]) -> Iterator[av.VideoFrame]:
        graph = None
        for frame in frames:
            if (frame.width, frame.height) != self._coded_size:
                raise RelightError(f"{self.path}: the picture changes size part-way through")
            if not self._turns:
                yield frame
                continue
            if graph is None:
                graph = av.filter.Graph()
                entry = graph.add(
                    "buffer",
                    video_size=f"{frame.width}x{frame.height}",
                    pix_fmt=frame.format.name,
                    time_base=str(self.time_base),
                    colorspace=str(frame.colorspace),
                    range=str(frame.color_range),
                )
                steps = [*self._turns, ("sidedata", "mode=delete:type=DISPLAYMATRIX")]
                nodes = [graph.add(name, setting) for name, setting in steps]
                graph.link_nodes(entry, *nodes, graph.add("buffersink")).configure()
            graph.vpush(frame)
            yield graph.vpull()


def _upright_filters(frame: av.VideoFrame) -> list[tuple[str, str | None]]:
    """The filters that do what the frame's display matrix asks of a player."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return []
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5]
    sideways = abs(b) > abs(a)
    across, down = (c, b) if sideways else (a, d)
    steps = [
        (sideways, "transpose", "cclock_flip"),
        (across < 0, "hflip", None),
        (down < 0, "vflip", None),
    ]
    return [(name, setting) for needed, name, setting in steps if needed]
