"""`python -m relight.training`: make data, train each model, and evaluate."""

import argparse
import json
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING

from tqdm import tqdm

from relight.cli import run_reporting
from relight.errors import RelightError
from relight.runtime import device, model_file
from relight.training.settings import Recipe, Schedule

if TYPE_CHECKING:
    from relight.training.loop import Stage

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
        one = command(stage, f"train the {stage}", Schedule)
        add = one.add_argument
        add("-o", "--output", type=Path, required=True, help="weights, checkpoint and pictures")
        if stage == "head":
            add("--start", type=Path, help="a head's folder, to carry on from its weights")
            add("--versions", type=int, default=1, help="ways to film each still in a batch")
        elif stage == "base":
            add("--start", type=Path, required=True, help="the output of the autoencoder stage")
        elif stage == "adapter":
            start = one.add_mutually_exclusive_group(required=True).add_argument
            start("--start", type=Path, help="the output of the base stage")
            start("--wan", metavar="PIPELINE", help="instead, Wan 2.1 from a folder or the hub")
            add("--prompt", default="", help="with --wan, one description for all clips")
    command("evaluate", "measure on rendered clips").add_argument("--model", help="default: ours")
    add = command("experiments", "the paper's figures and ablations", Schedule).add_argument
    add("-o", "--output", type=Path, required=True, help="contact sheets, models and figures")
    add("--start", type=Path, required=True, help="the output of the base stage")
    add("--footage", type=Path, help="for the contact sheets; default: the sample shot")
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


def _schedule(args: argparse.Namespace) -> Schedule:
    if not args.clips.is_dir():
        raise RelightError(f"{args.clips}: no such folder; run `generate` first")
    return Schedule(**{field.name: getattr(args, field.name) for field in fields(Schedule)})


def _stage(args: argparse.Namespace) -> "Stage":
    from relight.dit import weights
    from relight.training import dit_stages, head_stage

    if args.command == "head":
        return head_stage.HeadStage(args.clips, args.versions, args.start)
    if args.command == "autoencoder":
        return dit_stages.AutoencoderStage(args.clips, args.workers)
    if args.start:
        model = weights.load(model_file(args.start, weights.WEIGHTS))
    else:
        model = weights.untrained(
            str(Path(args.wan).absolute()) if Path(args.wan).exists() else args.wan
        )
    if args.command == "base":
        return dit_stages.TransformerStage(args.clips, args.workers, model, None)
    adaptation = dit_stages.Adaptation()
    return dit_stages.TransformerStage(args.clips, args.workers, model, adaptation, args.prompt)


def _train(args: argparse.Namespace) -> None:
    import torch
    from accelerate import PartialState

    from relight.training.loop import train

    schedule = _schedule(args)
    with PartialState(cpu=device().type == "cpu").main_process_first():
        torch.manual_seed(schedule.seed)
        stage = _stage(args)
    train(stage, schedule, args.output)


def _experiments(args: argparse.Namespace) -> None:
    from relight.training import ablations, figures

    schedule = _schedule(args)
    figures.draw(args.footage, args.output)
    results = json.dumps(ablations.run(args.clips, args.start, schedule, args.output), indent=1)
    (args.output / "ablations.json").write_text(results)
    print(results)


def _evaluate(args: argparse.Namespace) -> None:
    from relight.training.evaluation import evaluate

    print(json.dumps({name: round(v, 4) for name, v in evaluate(args.clips, args.model).items()}))


def main(argv: list[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    run = {"generate": _generate, "evaluate": _evaluate, "experiments": _experiments}
    return run_reporting(lambda: run.get(args.command, _train)(args))


if __name__ == "__main__":
    raise SystemExit(main())
