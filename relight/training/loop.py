"""The one training loop: seeded, resumable, on any device and any number of processes."""

import json
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import cv2
import imageio.v3 as imageio
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.utils import send_to_device
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from relight.files import replacing
from relight.runtime import device, reduced_precision
from relight.training.optimizer import Muon
from relight.training.scenes.chance import Chance
from relight.training.settings import Schedule

Batch = dict[str, Tensor]
VALIDATION_BATCHES = 16
SHEET_ROWS = 12


class Stage(nn.Module, ABC):
    """One thing to train. `forward` returns named losses, which are summed."""

    @abstractmethod
    def draw(self, chance: Chance, count: int, held_out: bool) -> Batch: ...

    def finished(self, batch: Batch) -> Batch:
        """Whatever part of drawing is quicker on the device."""
        return batch

    @abstractmethod
    def picture(self, batch: Batch) -> list[Tensor]:
        """Columns of a validation sheet, each (batch, 3, height, width) in 0..1."""

    @abstractmethod
    def export(self, folder: Path) -> None: ...


class _Steps(Dataset[Batch]):
    """Each step's batch has its own seed, whichever worker draws it."""

    def __init__(self, stage: Stage, schedule: Schedule, process: int) -> None:
        self._stage, self._schedule, self._process = stage, schedule, process

    def __getitem__(self, step: int) -> Batch:
        chance = Chance(self._schedule.seed, step, self._process)
        return self._stage.draw(chance, self._schedule.batch, False)


def _batches(stage: Stage, schedule: Schedule, done: int, process: int) -> Iterable[Batch]:
    if schedule.workers:
        cv2.setNumThreads(0)  # its threads would not survive the fork
    return DataLoader(
        _Steps(stage, schedule, process),
        batch_size=None,
        sampler=range(done, schedule.steps),
        num_workers=schedule.workers,
        pin_memory=device().type == "cuda",
    )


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
    history: dict[str, list[Tensor]] = defaultdict(list)
    process = accelerator.process_index
    for step, drawn in enumerate(_batches(stage, schedule, done, process), done):
        torch.manual_seed(int(Chance(process, step, schedule.seed, 1).integers(2**31)))
        for group in stepper.param_groups:
            group["lr"] = schedule.rate_at(step)
        batch = stage.finished(send_to_device(drawn, accelerator.device, non_blocking=True))
        with reduced_precision():
            losses = model(batch)
        accelerator.backward(sum(losses.values()))
        accelerator.clip_grad_norm_(trained.values(), 1.0)
        with reduced_precision():
            stepper.step()
        stepper.zero_grad()
        for name, loss in losses.items():
            history[name].append(loss.detach())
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
    history: dict[str, list[Tensor]] = defaultdict(list)
    for number in range(VALIDATION_BATCHES):
        torch.manual_seed(number)
        drawn = stage.draw(Chance(number), count, True)
        batch = stage.finished(send_to_device(drawn, next(stage.parameters()).device))
        for name, loss in stage(batch).items():
            history[name].append(loss)
    sheet = torch.cat(stage.picture(batch), dim=-1)[:SHEET_ROWS].permute(0, 2, 3, 1).flatten(0, 1)
    pixels = (sheet.float().clamp(0, 1) * 255).byte().cpu().numpy()
    imageio.imwrite(folder / "validation.jpg", pixels, quality=90)
    stage.train()
    return _means(history)


def _means(history: dict[str, list[Tensor]]) -> dict[str, float]:
    return {name: round(float(torch.stack(v).float().mean()), 4) for name, v in history.items()}
