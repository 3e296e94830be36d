"""The one training loop: seeded, resumable, on any device and any number of processes."""

import json
from abc import ABC, abstractmethod
from collections import defaultdict
from pathlib import Path

import imageio.v3 as imageio
import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.utils import send_to_device
from torch import Tensor, nn

from relight.files import replacing
from relight.runtime import device, reduced_precision
from relight.training.optimizer import Muon
from relight.training.scenes.chance import Chance
from relight.training.settings import Schedule

Batch = dict[str, Tensor]
VALIDATION_BATCHES = 16


class Stage(nn.Module, ABC):
    """One thing to train. `forward` returns named losses, which are summed."""

    @abstractmethod
    def draw(self, chance: Chance, count: int, held_out: bool) -> Batch: ...

    @abstractmethod
    def picture(self, batch: Batch) -> list[Tensor]:
        """Columns of a validation sheet, each (batch, 3, height, width) in 0..1."""

    @abstractmethod
    def export(self, folder: Path) -> None: ...


def train(stage: Stage, schedule: Schedule, folder: Path) -> None:
    """Train up to `schedule.steps`, from the checkpoint in `folder` if there is one."""
    unused = DistributedDataParallelKwargs(find_unused_parameters=True)
    accelerator = Accelerator(cpu=device().type == "cpu", kwargs_handlers=[unused])
    folder.mkdir(parents=True, exist_ok=True)
    checkpoint = folder / "checkpoint.pt"
    stage.to(accelerator.device)
    trained = {name: weight for name, weight in stage.named_parameters() if weight.requires_grad}
    optimizer = Muon(trained.values(), schedule.rate, schedule.decay)
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location="cpu", weights_only=True)
        stage.load_state_dict(saved["weights"], strict=False)
        optimizer.load_state_dict(saved["optimizer"])
        done = saved["done"]
    model, stepper = accelerator.prepare(stage, optimizer)
    history: dict[str, list[float]] = defaultdict(list)
    for step in range(done, schedule.steps):
        chance = Chance(schedule.seed, step, accelerator.process_index)
        torch.manual_seed(int(chance.integers(2**31)))
        for group in stepper.param_groups:
            group["lr"] = schedule.rate_at(step)
        batch = send_to_device(stage.draw(chance, schedule.batch, False), accelerator.device)
        with reduced_precision():
            losses = model(batch)
        accelerator.backward(sum(losses.values()))
        accelerator.clip_grad_norm_(trained.values(), 1.0)
        with reduced_precision():
            stepper.step()
        stepper.zero_grad()
        for name, loss in losses.items():
            history[name].append(loss.item())
        due = (step + 1) % schedule.save_every == 0 or step + 1 == schedule.steps
        if due and accelerator.is_main_process:
            state = {"weights": trained, "optimizer": optimizer.state_dict(), "done": step + 1}
            with replacing(checkpoint) as partial:
                torch.save(state, partial)
            stage.export(folder)
            held_out = _validate(stage, schedule.batch, folder)
            print(
                json.dumps({"step": step + 1, "train": _means(history), "held_out": held_out}),
                flush=True,
            )
            history.clear()
    accelerator.end_training()


@torch.no_grad()
def _validate(stage: Stage, count: int, folder: Path) -> dict[str, float]:
    stage.eval()
    history: dict[str, list[float]] = defaultdict(list)
    for number in range(VALIDATION_BATCHES):
        torch.manual_seed(number)
        batch = send_to_device(
            stage.draw(Chance(number), count, True), next(stage.parameters()).device
        )
        for name, loss in stage(batch).items():
            history[name].append(loss.item())
    sheet = torch.cat(stage.picture(batch), dim=-1).permute(0, 2, 3, 1).flatten(0, 1)
    pixels = (sheet.float().clamp(0, 1) * 255).byte().cpu().numpy()
    imageio.imwrite(folder / "validation.jpg", pixels, quality=90)
    stage.train()
    return _means(history)


def _means(history: dict[str, list[float]]) -> dict[str, float]:
    return {name: round(float(np.mean(values)), 4) for name, values in history.items()}
