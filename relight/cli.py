"""The `relight` command."""

import argparse
import atexit
import gc
import re
import signal
import sys
from collections.abc import Callable
from pathlib import Path

from relight.choices import CODECS, PASSES, QUALITIES
from relight.errors import RelightError

NAME = "{name}"


def add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", help="the folder or hub name of a model you trained")
    parser.add_argument("--prompt", default="", help="what the shot shows, for a model on Wan")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("relight", description="Relight footage with 3D lights.")
    commands = parser.add_subparsers(required=True)

    footage = argparse.ArgumentParser(add_help=False)
    add = footage.add_argument
    add("footage", nargs="+", help="a video, a still, or a sequence as a folder or a.####.exr")
    add("--frames", metavar="A:B", help="frames A up to but not including B, counted from 0")
    add("--color-space", metavar="NAME", help="such as S-Log3, LogC4, V-Log or ACEScg")
    add("--fps", type=float, help="the frame rate of an image sequence (default 24)")
    add("--depth", metavar="FOOTAGE", help="your own z-depth pass, instead of the estimate")
    add("--normals", metavar="FOOTAGE", help="your own normal pass, with --depth")
    add("--moge", metavar="MODEL", help="estimate geometry with MoGe-2, from a folder or the hub")

    render = commands.add_parser("render", parents=[footage], help="relight footage to a file")
    render.set_defaults(run=_render)
    add = render.add_argument
    add("--lights", required=True, type=Path, help="a lights file")
    add("--quality", choices=QUALITIES, default="final", help="default: final")
    add(
        "-o",
        "--output",
        required=True,
        help=f".mp4 .mov .png .exr .tif .jpg; {NAME} is the clip's",
    )
    add("--codec", choices=CODECS, help="default: h264, or prores for .mov")
    add("--passes", type=lambda names: names.split(","), default=[], help=",".join(PASSES))
    add("--review", action="store_true", help="write the plate and the result side by side")
    add("--view", help="a view transform or .cube, for --review and for linear footage")
    add_model_options(render)
    add("--seed", type=int, default=0, help="of the noise, for a model on Wan")

    analyse = commands.add_parser("analyse", parents=[footage], help="fill the cache ahead of time")
    analyse.set_defaults(run=_analyse)
    return parser


def _frames(text: str | None, count: int) -> range:
    match = re.fullmatch(r"([0-9]{0,9}):([0-9]{0,9})", text or ":")
    if not match:
        raise RelightError(f'--frames "{text}" is not of the form A:B, such as 0:100')
    return range(int(match[1] or 0), int(match[2] or count))


def _each_shot(args: argparse.Namespace, work: Callable[..., None]) -> None:
    """All footage is opened first, so that a bad name fails before any long render."""
    from tqdm import tqdm

    from relight.shot import Shot

    options = {
        name: getattr(args, name) for name in ("color_space", "fps", "depth", "normals", "moge")
    }
    shots = [Shot.open(path, **options) for path in args.footage]
    ranges = [shot.check_range(_frames(args.frames, len(shot))) for shot in shots]
    for shot, frames in zip(shots, ranges, strict=True):
        patience = 0.1 if sys.stderr.isatty() else 5
        name = shot.source.path.name
        with tqdm(
            desc=name, total=len(frames), unit=" frames", mininterval=patience, delay=0.01
        ) as bar:
            work(shots, shot, frames, lambda done, bar=bar: bar.update(done - bar.n))
            bar.delay = 0  # it kept a fault to one line; now even a quick job reports


def _render(args: argparse.Namespace) -> None:
    from relight.delivery import deliver, protect
    from relight.rig import Rig
    from relight.shot import Shot

    rig = Rig.load(args.lights)
    options = {
        name: getattr(args, name)
        for name in ("codec", "passes", "review", "view", "model", "prompt", "seed")
    }

    def output_of(shot: Shot) -> Path:
        return Path(args.output.replace(NAME, shot.source.name))

    def work(shots: list[Shot], shot: Shot, frames: range, progress: Callable[[int], None]) -> None:
        outputs = [output_of(each) for each in shots]
        if len({str(path).lower() for path in outputs}) < len(shots):
            raise RelightError(f"{args.output}: each clip needs its own output; use {NAME} in it")
        protect([each.source for each in shots], outputs)
        deliver(
            shot, rig, output_of(shot), args.quality, frames=frames, progress=progress, **options
        )

    _each_shot(args, work)


def _analyse(args: argparse.Namespace) -> None:
    from relight.shot import Shot

    def work(shots: list[Shot], shot: Shot, frames: range, progress: Callable[[int], None]) -> None:
        for done, frame in enumerate(frames, start=1):
            shot.geometry(frame)
            progress(done)

    _each_shot(args, work)


def run_reporting(command: Callable[[], object]) -> int:
    """The exit status of `command`, with a user's fault as one line rather than a traceback."""
    # A farm stops a job with SIGTERM; treating it as Ctrl+C removes the partial file.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # The libraries hold millions of objects, and each full collection walks them all.
    gc.set_threshold(50_000, 20, 100)
    atexit.register(gc.freeze)
    try:
        command()
    except RelightError as error:
        print(f"relight: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("relight: interrupted", file=sys.stderr)
        return 130
    return 0


def main(argv: list[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    return run_reporting(lambda: args.run(args))
