"""Carrying a source's audio tracks into an output, in sync."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
from av.container import OutputContainer

from relight.errors import RelightError
from relight.footage.video import VideoSource, opened

# For each container: the codecs that editors and players accept in it, and what others become.
AUDIO = {
    ".mp4": (("aac", "mp3", "ac3", "eac3", "alac", "opus", "flac"), "aac"),
    ".mov": (("aac", "alac", "ac3", "pcm_s16", "pcm_s24", "pcm_s32", "pcm_f32"), "pcm_s24le"),
    ".m4a": (("aac",), "aac"),
}
# Compressed audio needs the packets just before a cut to decode the first one after it.
RUN_UP = Fraction(1, 10)


class Soundtrack:
    """Every track between `start` and `stop` seconds of the source, moved earlier by `shift`."""

    def __init__(
        self,
        source: VideoSource,
        output: OutputContainer,
        suffix: str,
        span: tuple[Fraction | None, Fraction | None],
        shift: Fraction,
    ) -> None:
        self._source, self._output, self._span, self._shift = source, output, span, shift
        self._tracks: dict[int, Any] = {}
        self._copied: set[int] = set()
        kept, fallback = AUDIO[suffix]
        with opened(source.path) as container:
            for stream in container.streams.audio:
                if stream.codec_context is None:
                    raise RelightError(
                        f"{source.path}: audio track {stream.index} is of an unknown kind"
                    )
                if stream.codec_context.codec.canonical_name.startswith(kept):
                    track: Any = output.add_stream_from_template(stream)
                    self._copied.add(stream.index)
                else:
                    track = output.add_stream(fallback, stream.rate, layout=f"{stream.channels}c")
                    track.bit_rate = 128_000 * stream.channels
                track.metadata.update(
                    {k: v for k, v in stream.metadata.items() if k in ("language", "title")}
                )
                self._tracks[stream.index] = track
        self._packets = self._all_packets()
        self._reached = float("-inf")

    def write_until(self, time: float) -> None:
        """Mux audio up to `time` seconds of the output, so that it interleaves with the picture."""
        while self._reached < time and (packet := next(self._packets, None)) is not None:
            self._reached = float((packet.pts or 0) * packet.time_base)
            self._output.mux(packet)

    def _all_packets(self) -> Iterator[av.Packet]:
        start, stop = self._span
        with opened(self._source.path) as container:
            for packet in container.demux(container.streams.audio):
                if packet.pts is None or not packet.size:
                    continue
                time = packet.pts * packet.time_base
                ends = time + (packet.duration or 0) * packet.time_base
                index = packet.stream.index
                copied = index in self._copied
                run_up = RUN_UP if copied else 0
                if (start is not None and ends <= start - run_up) or (
                    stop is not None and time >= stop
                ):
                    continue
                offset = round(self._shift / packet.time_base)
                packet.pts -= offset
                packet.dts = packet.pts
                if copied:
                    packet.stream = self._tracks[index]
                    yield packet
                else:
                    for samples in packet.decode():
                        yield from self._tracks[index].encode(samples)
        for index in self._tracks.keys() - self._copied:
            yield from self._tracks[index].encode(None)


def write_listening_copy(footage: Path, path: Path) -> None:
    """The sound alone, as an .m4a that a browser plays, with the first frame at time 0."""
    source = VideoSource(footage)
    if not source.has_sound:
        raise RelightError(f"{footage}: has no sound")
    start = int(source.stamps[0]) * source.time_base
    with av.open(f"file:{path}", "w") as output:
        Soundtrack(source, output, ".m4a", (None, None), start).write_until(float("inf"))
