"""Training the autoencoder, the base transformer, and the paper's adapter on that base."""

from pathlib import Path

import torch
from torch import Tensor

from relight.dit import inputs
from relight.dit.corrector import WEIGHTS
from relight.dit.model import AdapterDiT, steady_noise
from relight.dit.pipeline import as_video, encode
from relight.training.clips import split_by_scene
from relight.training.examples import draw_batch
from relight.training.loop import Batch, Stage
from relight.training.scenes.chance import Chance

# The share of the adapter's examples without a preview, where only the MPLI can place the light.
WITHHELD = 0.2


class _Task:
    """A batch's target. With the preview withheld, the "correction" is the whole layer."""

    def __init__(self, batch: Batch, withheld: Tensor) -> None:
        whole = withheld.view(-1, 1, 1, 1, 1)
        self.preview = torch.where(whole, 0, as_video(batch["preview"]))
        self.basis = torch.where(whole, 1, as_video(batch["basis"]))
        self.albedo, self.specular, self.truth = (
            as_video(batch[n]) for n in ("albedo", "specular", "truth")
        )
        self.plate = (as_video(batch["frames"])[:, inputs.PLATE] / 2 + 0.5).clamp_min(0) ** 2.2

    def correction(self) -> Tensor:
        """By least squares, tending to 0 where it would make no visible difference."""
        effect = self.albedo * self.basis
        missing = self.truth - self.specular - self.albedo * self.preview
        return (missing * effect / (effect**2 + 1e-4)).clamp(-1, 2)

    def shown(self, added: Tensor) -> Tensor:
        """Roughly what an artist sees, with the existing light turned half down."""
        light = 0.5 * (self.plate + added) + 0.01
        return (light / (1 + 0.5 * light)) ** (1 / 2.2)

    def relit(self, correction: Tensor) -> Tensor:
        layer = self.preview + correction * self.basis
        # Clamped like a render's, but passing gradients, or a dark guess could never recover.
        layer = layer + (layer.clamp_min(0) - layer).detach()
        return self.shown(self.albedo * layer + self.specular)

    def errors(self, correction: Tensor) -> Tensor:
        """The root-mean-square error of each example."""
        return (
            (self.relit(correction) - self.shown(self.truth)).square().flatten(1).mean(1) + 1e-6
        ).sqrt()


class _ModelStage(Stage):
    def __init__(self, examples: Path, model: AdapterDiT) -> None:
        super().__init__()
        self.model, self.split = model, split_by_scene(examples, ".npz")

    def export(self, folder: Path) -> None:
        self.model.save(folder / WEIGHTS)

    def _sheet(self, task: _Task, correction: Tensor) -> list[Tensor]:
        columns = [task.shown(0 * task.truth), task.relit(0 * correction), task.relit(correction)]
        return [column[:, :, -1] for column in (*columns, task.shown(task.truth))]


class AutoencoderStage(_ModelStage):
    def __init__(self, examples: Path) -> None:
        super().__init__(examples, AdapterDiT().requires_grad_(False))
        self.model.autoencoder.requires_grad_(True)

    def draw(self, chance: Chance, count: int, held_out: bool) -> Batch:
        return draw_batch(chance, self.split[held_out], count, moving=True)

    def forward(self, batch: Batch) -> Batch:
        autoencoder = self.model.autoencoder
        task = _Task(batch, batch["frames"].new_zeros(len(batch["frames"]), dtype=torch.bool))
        pictures = as_video(batch["frames"]).split(3, dim=1)
        video = torch.cat([task.correction(), pictures[int(torch.randint(len(pictures), ()))]])
        latents = autoencoder.encode(video)
        planes = as_video(batch["mplis"][:, 0])
        planes_again = autoencoder.decode(autoencoder.encode_groups(planes).repeat(1, 1, 2, 1, 1))[
            :, :, 1:
        ]
        return {
            "video": (autoencoder.decode(latents) - video).square().mean().sqrt(),
            "planes": 0.5 * (planes_again - planes).square().mean().sqrt(),
            "scale": 0.1 * (latents.square().mean().sqrt() - 0.7).square(),
        }

    def picture(self, batch: Batch) -> list[Tensor]:
        task = _Task(batch, batch["frames"].new_zeros(len(batch["frames"]), dtype=torch.bool))
        autoencoder = self.model.autoencoder
        return self._sheet(task, autoencoder.decode(autoencoder.encode(task.correction())))


class TransformerStage(_ModelStage):
    """The base, which has no MPLI; or with `adapter`, the paper's stage on top of it."""

    def __init__(self, examples: Path, start: Path, adapter: bool) -> None:
        super().__init__(examples, AdapterDiT.load(start / WEIGHTS))
        self.model.autoencoder.requires_grad_(False)
        if adapter and self.model.light_adapter is None:
            self.model.add_adapter()
        self.withheld_share = WITHHELD if adapter else 0.0

    def draw(self, chance: Chance, count: int, held_out: bool) -> Batch:
        return draw_batch(chance, self.split[held_out], count)

    def _predict(self, batch: Batch) -> tuple[_Task, Tensor, Tensor, Tensor]:
        frames, autoencoder = batch["frames"], self.model.autoencoder
        count = len(frames)
        withheld = (torch.rand(count) < self.withheld_share * self.training).to(frames.device)
        task = _Task(batch, withheld)
        with torch.no_grad():
            given = encode(autoencoder, frames, batch["mplis"], withheld)
            clean = autoencoder.encode(task.correction())
        # Most weight goes to the first step, which a draft consists of.
        sigma = (
            (0.7 + torch.rand(count) if self.training else torch.ones(count))
            .clamp_max(1)
            .to(frames)
        )
        share = sigma.view(-1, 1, 1, 1, 1)
        guess = self.model((1 - share) * clean + share * steady_noise(clean), sigma, given)
        return task, clean, guess, autoencoder.decode(guess)

    def forward(self, batch: Batch) -> Batch:
        task, clean, guess, correction = self._predict(batch)
        losses = {
            "picture": 20 * task.errors(correction).mean(),
            "latents": 0.3 * (guess - clean).square().mean(),
        }
        if not self.training:
            losses["preview_picture"] = 20 * task.errors(0 * correction).mean()
        return losses

    def picture(self, batch: Batch) -> list[Tensor]:
        task, _, _, correction = self._predict(batch)
        return self._sheet(task, correction)
