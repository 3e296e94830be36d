"""Speed and memory of the Python API and the command line, on any clip.

python -m benchmarks.engine CLIP [--sizes 672x384 1920x1080] [--frames 77] [--lights 1 3 16]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterable
from itertools import cycle, islice
from pathlib import Path

import av
import numpy as np
import torch

import relight
from relight.choices import QUALITIES
from relight.footage import open_source
from relight.footage.source import resized


def resized_clip(clip: Path, path: Path, size: tuple[int, int], count: int) -> Path:
    """`count` frames of `clip` at `size`, repeated if it is too short."""
    source = open_source(clip)
    plates = (plate for _ in cycle([0]) for plate in source.read())
    with av.open(str(path), "w") as output:
        video = output.add_stream("libx264", source.rate, {"preset": "veryfast", "crf": "18"})
        video.width, video.height = size
        for plate in islice(plates, count):
            output.mux(video.encode(av.VideoFrame.from_ndarray(resized(plate.codes, size))))
        output.mux(video.encode(None))
    return path


def ring_of(count: int, height: float) -> relight.Rig:
    """Each run gets its own `height`, so that no result comes from the cache."""
    angles = np.linspace(-1.2, 1.2, count + 1)[:count]
    places = [(0.8 * np.sin(angle), height, 1 - 0.8 * np.cos(angle)) for angle in angles]
    return relight.Rig(lights=[relight.Light(position=p, intensity=0.3 / count) for p in places])


def seconds(work: Callable[[], Iterable[object] | None]) -> float:
    start = time.perf_counter()
    deque(work() or (), maxlen=0)
    return time.perf_counter() - start


def gigaflops() -> float:
    matrix = torch.rand(1500, 1500)
    return 2 * 1500**3 / min(seconds(lambda: [matrix @ matrix]) for _ in range(5)) / 1e9


def command_line(clip: Path, lights: Path, quality: str) -> tuple[float, float]:
    """Seconds, start-up included, and peak gigabytes."""
    command = ["-m", "relight", "render", clip, "--lights", lights, "--quality", quality]
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *command, "-o", clip.with_stem("out")], stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    ) / 1e9


def measure(
    clip: Path, count: int, light_counts: list[int], qualities: list[str]
) -> dict[str, float]:
    shot, output, lights = relight.Shot.open(clip), clip.with_stem("out"), clip.with_suffix(".json")
    figures = {"gflops": gigaflops()}
    figures["floor_fps"] = count / seconds(
        lambda: relight.deliver(shot, relight.Rig(), output, "preview")
    )
    figures["new_shot_fps"] = count / seconds(
        lambda: relight.render(shot, ring_of(1, -0.1), "preview")
    )
    for quality in qualities:
        for lamps in light_counts:
            frames = relight.render(shot, ring_of(lamps, -0.2), quality)
            figures[f"{quality}_{lamps}_fps"] = count / seconds(lambda frames=frames: frames)
    ring_of(1, -0.3).save(lights)
    elapsed, peak = command_line(clip, lights, qualities[-1])
    return figures | {f"cli_{qualities[-1]}_fps": count / elapsed, "cli_peak_gb": peak}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path)
    parser.add_argument("--sizes", nargs="+", default=["672x384", "1920x1080"])
    parser.add_argument("--frames", type=int, default=77)
    parser.add_argument("--lights", nargs="*", type=int, default=[1, 3, 16])
    parser.add_argument("--qualities", nargs="+", choices=QUALITIES, default=QUALITIES)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["RELIGHT_CACHE"] = scratch
        warm_up = resized_clip(args.clip, Path(scratch) / "warm.mp4", (320, 180), 2)
        seconds(lambda: relight.render(relight.Shot.open(warm_up), ring_of(1, 0), "draft"))
        for size in args.sizes:
            width, height = map(int, size.split("x"))
            clip = resized_clip(
                args.clip, Path(scratch) / f"{size}.mp4", (width, height), args.frames
            )
            figures = measure(clip, args.frames, args.lights, args.qualities)
            print(
                json.dumps({"size": size} | {k: round(v, 2) for k, v in figures.items()}),
                flush=True,
            )


if __name__ == "__main__":
    main()
