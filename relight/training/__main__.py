"""`python -m relight.training`: make data, train each model, and evaluate."""

import argparse
import json
from dataclasses import fields
from pathlib import Path

from tqdm import tqdm

from relight.cli import run_reporting
from relight.errors import RelightError
from relight.training.settings import Recipe, Schedule

STAGES = ("head", "autoencoder", "base", "adapter")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m relight.training", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str, settings: type | None = None) -> argparse.ArgumentParser:
        formatter = argparse.ArgumentDefaultsHelpFormatter
        one = commands.add_parser(name, help=summary, formatter_class=formatter)
        one.add_argument("clips", type=Path, help="the folder of rendered clips")
        for field in fields(settings) if settings else ():
            option = f"--{field.name.replace('_', '-')}"
            one.add_argument(option, type=type(field.default), default=field.default, help=" ")
        return one

    add = command("generate", "render RelightVideo", Recipe).add_argument
    add("--scenes", type=int, default=652, help="how many in all")
    add("--assets", type=Path, help="a folder of 3D assets; without it, all is procedural")
    add(
        "--shard",
        type=int,
        nargs=2,
        default=(0, 1),
        metavar=("I", "N"),
        help="every Nth scene from I",
    )
    for stage in STAGES:
        add = command(stage, f"train the {stage}", Schedule).add_argument
        add("-o", "--output", type=Path, required=True, help="weights, checkpoint and pictures")
        if stage == "head":
            add("--versions", type=int, default=1, help="how many ways to film each still")
        elif stage != "autoencoder":
            add("--start", type=Path, required=True, help="the output of the stage before")
    command("evaluate", "measure on rendered clips").add_argument("--model", type=Path)
    return parser


def _generate(args: argparse.Namespace) -> None:
    from relight.training.scenes.dataset import generate
    from relight.training.scenes.library import Library

    recipe = Recipe(**{field.name: getattr(args, field.name) for field in fields(Recipe)})
    shard, shards = args.shard
    if not 0 <= shard < shards:
        raise RelightError(f"--shard {shard} {shards}: the first must be from 0 to {shards - 1}")
    scenes = range(shard, args.scenes, shards)
    for _ in tqdm(
        generate(args.clips, scenes, recipe, Library(args.assets)), "scenes", len(scenes)
    ):
        pass


def _train(args: argparse.Namespace) -> None:
    import torch
    from accelerate import PartialState

    from relight.training import dit_stages, examples, head_stage
    from relight.training.loop import Stage, train

    schedule = Schedule(**{field.name: getattr(args, field.name) for field in fields(Schedule)})
    if not args.clips.is_dir():
        raise RelightError(f"{args.clips}: no such folder; run `generate` first")
    with PartialState().main_process_first():
        if args.command == "head":
            prepared = head_stage.prepare(args.clips, args.versions)
        else:
            prepared = examples.prepare(args.clips)
    torch.manual_seed(schedule.seed)
    stage: Stage
    if args.command == "head":
        stage = head_stage.HeadStage(prepared)
    elif args.command == "autoencoder":
        stage = dit_stages.AutoencoderStage(prepared)
    else:
        stage = dit_stages.TransformerStage(prepared, args.start, adapter=args.command == "adapter")
    train(stage, schedule, args.output)


def _evaluate(args: argparse.Namespace) -> None:
    from relight.training.evaluation import evaluate

    print(json.dumps({name: round(v, 4) for name, v in evaluate(args.clips, args.model).items()}))


def main(argv: list[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    run = {"generate": _generate, "evaluate": _evaluate}.get(args.command, _train)
    return run_reporting(lambda: run(args))


if __name__ == "__main__":
    raise SystemExit(main())
