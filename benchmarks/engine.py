"""Speed and memory of the Python API and the command line."""

import subprocess
import sys
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import av
import numpy as np
import torch

import relight
from relight.choices import QUALITIES
from relight.footage import open_source
from relight.footage.source import resized
from relight.rendering import Renderer
from relight_ui import takes
from relight_ui.attention import Attention
from relight_ui.open_shot import OpenShot
from relight_ui.project import ShotSettings

PEAK_OF = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


@dataclass(frozen=True)
class Case:
    size: tuple[int, int]
    frames: int
    lights: tuple[int, ...] = (1, 3, 16)
    qualities: tuple[str, ...] = QUALITIES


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
    # A child starts with its parent's peak, so a small process in between does the measuring.
    launcher = [sys.executable, "-c", PEAK_OF, sys.executable]
    peak = subprocess.check_output(
        [*launcher, *command, "-o", clip.with_stem("out")], stderr=subprocess.DEVNULL
    )
    return time.perf_counter() - start, int(peak) * (1 if sys.platform == "darwin" else 1024) / 1e9


def key_edit_shares(clip: Path) -> dict[str, float]:
    """A draft after one key changes, against a whole one. There is a key every second."""
    opened = OpenShot(ShotSettings(footage=str(clip)), Attention())
    shot, folder = opened.shot, clip.parent / "takes"

    def keyed(level: float, changed: float) -> relight.Rig:
        times = range(int(shot.source.times[-1]) + 2)
        keys = [
            {"time": t, "value": (t % 2 - 0.5, changed if t == 5 else level, 0.5)} for t in times
        ]
        return relight.Rig.model_validate({"lights": [{"position": keys}]})

    def frames(rig: relight.Rig) -> float:
        return seconds(lambda: relight.render(shot, rig, "draft"))

    def take(rig: relight.Rig) -> float:
        what = Renderer(shot, rig, "draft"), range(len(shot))
        return seconds(lambda: takes.render(opened, *what, folder, uuid.uuid4().hex, id))

    shares = {}
    for level, draft in ((-0.4, frames), (-0.5, take)):
        whole = draft(keyed(level, level))
        shares[f"key_edit_share_{draft.__name__}"] = draft(keyed(level, 0.1)) / whole
    opened.close()
    return shares


def measure(source: Path, case: Case, scratch: Path) -> dict[str, float]:
    """Frames a second unless named otherwise, with the models loaded and no cached result."""
    still = resized_clip(source, scratch / "warm.mp4", (320, 180), 1)
    seconds(lambda: relight.render(relight.Shot.open(still), ring_of(1, 0), "draft"))
    clip = resized_clip(source, scratch / "clip.mp4", case.size, case.frames)
    shot, output, lights = relight.Shot.open(clip), scratch / "out.mp4", scratch / "lights.json"

    def rendered(rig: relight.Rig, quality: str) -> float:
        return case.frames / seconds(lambda: relight.render(shot, rig, quality))

    def written(rig: relight.Rig, quality: str) -> float:
        return case.frames / seconds(lambda: relight.deliver(shot, rig, output, quality))

    figures = {"gflops": gigaflops(), "floor": written(relight.Rig(), "preview")}
    figures["new_shot"] = rendered(ring_of(1, -0.1), "preview")
    for rank, quality in enumerate(case.qualities):
        for count in case.lights:
            figures[f"{quality}_{count}"] = rendered(ring_of(count, -0.2 - rank / 100), quality)
    best = case.qualities[-1]
    figures[f"{best}_to_file"] = written(ring_of(1, -0.25), best)
    figures["times_floor"] = figures["floor"] / figures[f"{best}_to_file"]
    if shot.source.times[-1] > 10:
        figures |= key_edit_shares(clip)
    ring_of(1, -0.3).save(lights)
    elapsed, peak = command_line(clip, lights, best)
    return figures | {"command_s": elapsed, "command_peak_gb": peak}
