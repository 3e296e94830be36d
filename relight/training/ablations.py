"""The paper's ablations at equal budgets. The preview is withheld, so only the MPLI steers."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import torch
from accelerate.utils import send_to_device
from torch import Tensor

from relight.dit import weights
from relight.dit.model import AdapterDiT
from relight.dit.pipeline import encode
from relight.runtime import asset, device, model_file
from relight.training.dit_stages import Adaptation, TransformerStage
from relight.training.loop import Batch, train
from relight.training.scenes.chance import Chance
from relight.training.settings import Schedule
from relight.training.task import Task

PAPER = Adaptation(withheld=1)
VARIANTS = {
    "paper": PAPER,
    "zero_start": replace(PAPER, zeroed=True),
    **{f"planes_{count}": replace(PAPER, planes=count) for count in (1, 2, 8)},
    "one_light": replace(PAPER, several_lights=0),
}
BATCHES = 24
# Mirroring is judged where an MPLI's light is this far off centre, as a share of the width.
LOPSIDED = 0.04


def run(clips: Path, base: Path, schedule: Schedule, folder: Path) -> dict[str, dict[str, float]]:
    """PSNR on held-out scenes, for each variant and for the shipped model."""
    results = {}
    for name, adaptation in VARIANTS.items():
        torch.manual_seed(schedule.seed)
        stage = TransformerStage(clips, schedule.workers, _loaded(base), adaptation)
        train(stage, schedule, folder / name)
        results[name] = {
            "one_light": _psnr(stage, withheld=True),
            "several_lights": _psnr(stage, withheld=True, several_lights=1),
        }
    shipped = TransformerStage(clips, schedule.workers, _loaded(asset("weights")), PAPER)
    shipped.to(device())
    results["shipped"] = {
        "preview_and_mpli": _psnr(shipped, withheld=False),
        "preview_alone": _psnr(shipped, withheld=False, change=torch.zeros_like),
        "mpli_alone": _psnr(shipped, withheld=True),
        "neither": _psnr(shipped, withheld=True, change=torch.zeros_like),
        "mpli_mirrored": _psnr(shipped, withheld=True, change=_mirrored),
        "follows_mirror": _follows_mirror(shipped),
    }
    return results


def _loaded(folder: Path) -> AdapterDiT:
    return weights.load(model_file(folder, weights.WEIGHTS))


def _mirrored(mplis: Tensor) -> Tensor:
    return mplis.flip(-2)


def _held_out(stage: TransformerStage, several_lights: float) -> Iterator[Batch]:
    examples = replace(stage.examples[True], several_lights=several_lights)
    for number in range(BATCHES):
        drawn = examples.batch(Chance(number), 8, moving=False)
        yield stage.finished(send_to_device(drawn, device()))


@torch.no_grad()
def _solved(
    stage: TransformerStage, batch: Batch, mplis: Tensor, withheld: bool
) -> tuple[Task, Tensor]:
    blank = torch.full((len(mplis),), withheld, device=device())
    given = encode(stage.model.autoencoder, batch["frames"], mplis, blank)
    task = Task(batch, blank)
    return task, task.solved(stage.model, given)


def _psnr(
    stage: TransformerStage,
    withheld: bool,
    several_lights: float = 0,
    change: Callable[[Tensor], Tensor] = torch.clone,
) -> float:
    solved = (
        _solved(stage, b, change(b["mplis"]), withheld) for b in _held_out(stage, several_lights)
    )
    errors = torch.cat([task.errors(correction) for task, correction in solved])
    return round(float(-20 * errors.clamp_min(0.01).log10().mean()), 2)


def _centre(light: Tensor) -> Tensor:
    """From -0.5 at the left edge to 0.5 at the right, for (batch, ..., width)."""
    columns = light.clamp_min(0).flatten(1, -2).sum(dim=1) + 1e-9
    return columns @ torch.linspace(-0.5, 0.5, light.shape[-1]).to(light) / columns.sum(dim=1)


def _follows_mirror(stage: TransformerStage) -> float:
    """The share of lopsided MPLIs whose mirror image moves the light towards the other side."""
    follows = []
    for batch in _held_out(stage, 0):
        mplis = batch["mplis"]
        side = _centre(mplis.sum(dim=-1))
        plain, mirrored = (
            _centre(_solved(stage, batch, m, True)[1]) for m in (mplis, _mirrored(mplis))
        )
        follows.append(((plain - mirrored) * side > 0)[side.abs() > LOPSIDED])
    return round(float(torch.cat(follows).float().mean()), 3)
