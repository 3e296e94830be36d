"""Training the autoencoder, the base transformer, and the paper's adapter on that base."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from relight.dit import inputs, weights
from relight.dit.model import AdapterDiT, Conditions, steady_noise
from relight.dit.pipeline import as_video, encode
from relight.training.clips import split_by_scene
from relight.training.examples import Examples, panned
from relight.training.loop import Batch, Stage
from relight.training.previews import prepare
from relight.training.scenes.chance import Chance


@dataclass(frozen=True)
class Adaptation:
    """How the adapter is trained. Only the ablations change it."""

    planes: int = 4
    zeroed: bool = False  # start from zero, not from a copy of the patch embedding
    withheld: float = 0.2  # the share of examples where only the MPLI can place the light
    several_lights: float = Examples.several_lights


class Task:
    """A batch's target. With the preview withheld, the "correction" is the whole layer."""

    def __init__(self, batch: Batch, withheld: Tensor) -> None:
        whole = withheld.view(-1, 1, 1, 1, 1)
        self.preview = torch.where(whole, 0, as_video(batch["preview"]))
        self.basis = torch.where(whole, 1, as_video(batch["basis"]))
        self.albedo, self.specular, self.truth = (
            as_video(batch[n]) for n in ("albedo", "specular", "truth")
        )
        self.near_subject = as_video(batch["frames"])[:, inputs.CUES][:, 1:2].abs() < 0.15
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

    def added(self, correction: Tensor) -> Tensor:
        return self.albedo * (self.preview + correction * self.basis).clamp_min(0) + self.specular

    def relit(self, correction: Tensor) -> Tensor:
        return self.shown(self.added(correction))

    def errors(self, correction: Tensor) -> Tensor:
        """The root-mean-square error of each example."""
        return _root_mean((self.relit(correction) - self.shown(self.truth)).square())

    def shape_errors(self, correction: Tensor) -> Tensor:
        """In linear light, with the overall level forgiven and the subject counting more.

        No picture tells a dark wall from a dim room, so errors of level are mostly noise. And on
        `errors` alone, a model hedges by flattening the light.
        """
        added, weight = self.added(correction), 0.25 + 1.75 * self.near_subject
        ours, true = (
            (light.tanh() * weight).mean((1, 2, 3, 4), keepdim=True) + 1e-4
            for light in (added, self.truth)
        )
        unit = 0.03 + 0.75 * true.sqrt()
        guess, truth = added * (true / ours).clamp(0.3, 3) / unit, self.truth / unit
        return _root_mean((guess / (1 + guess / 3) - truth / (1 + truth / 3)).square() * weight)


def _root_mean(squares: Tensor) -> Tensor:
    return (squares.flatten(1).mean(1) + 1e-6).sqrt()


class _ModelStage(Stage):
    def __init__(
        self,
        clips: Path,
        workers: int,
        model: AdapterDiT,
        several_lights: float = Examples.several_lights,
    ) -> None:
        super().__init__()
        self.model = model
        self.examples = {
            held_out: Examples(paths, model.plan, model.planes, several_lights)
            for held_out, paths in split_by_scene(
                prepare(clips, model.plan, workers), ".npz"
            ).items()
        }

    def finished(self, batch: Batch) -> Batch:
        return panned(batch)

    def export(self, folder: Path) -> None:
        weights.save(self.model, folder)

    def _sheet(self, task: Task, correction: Tensor) -> list[Tensor]:
        columns = [task.shown(0 * task.truth), task.relit(0 * correction), task.relit(correction)]
        return [column[:, :, -1] for column in (*columns, task.shown(task.truth))]


class AutoencoderStage(_ModelStage):
    def __init__(self, clips: Path, workers: int) -> None:
        super().__init__(clips, workers, weights.untrained().requires_grad_(False))
        self.model.autoencoder.requires_grad_(True)

    def draw(self, chance: Chance, count: int, held_out: bool) -> Batch:
        return self.examples[held_out].batch(chance, count, moving=True)

    def forward(self, batch: Batch) -> Batch:
        autoencoder = self.model.autoencoder
        task = Task(batch, batch["frames"].new_zeros(len(batch["frames"]), dtype=torch.bool))
        pictures = as_video(batch["frames"]).split(3, dim=1)
        video = torch.cat([task.correction(), pictures[int(torch.randint(len(pictures), ()))]])
        latents = autoencoder.encode(video)
        planes = as_video(batch["mplis"][:, 0])
        plane_latents = autoencoder.encode_groups(planes).repeat(1, 1, 2, 1, 1)
        planes_again = autoencoder.decode(plane_latents)[:, :, 1:]
        return {
            "video": (autoencoder.decode(latents) - video).square().mean().sqrt(),
            "planes": 0.5 * (planes_again - planes).square().mean().sqrt(),
            "scale": 0.1 * (latents.square().mean().sqrt() - 0.7).square(),
        }

    def picture(self, batch: Batch) -> list[Tensor]:
        task = Task(batch, batch["frames"].new_zeros(len(batch["frames"]), dtype=torch.bool))
        autoencoder = self.model.autoencoder
        return self._sheet(task, autoencoder.decode(autoencoder.encode(task.correction())))


class TransformerStage(_ModelStage):
    """The base, which has no MPLI; or with an `adaptation`, the paper's stage on top of it."""

    def __init__(
        self,
        clips: Path,
        workers: int,
        model: AdapterDiT,
        adaptation: Adaptation | None,
        prompt: str = "",
    ) -> None:
        if adaptation and model.light_adapter is None:
            model.add_adapter(adaptation.planes, adaptation.zeroed)
        model.autoencoder.requires_grad_(False)
        super().__init__(clips, workers, model, (adaptation or Adaptation()).several_lights)
        self.withheld_share, self.prompt = adaptation.withheld if adaptation else 0.0, prompt

    def draw(self, chance: Chance, count: int, held_out: bool) -> Batch:
        return self.examples[held_out].batch(chance, count)

    def _posed(self, batch: Batch) -> tuple[Task, Conditions]:
        frames = batch["frames"]
        share = self.withheld_share if self.training else round(self.withheld_share)
        withheld = torch.rand(len(frames), device=frames.device) < share
        with torch.no_grad():
            given = encode(self.model.autoencoder, frames, batch["mplis"], withheld)
        return Task(batch, withheld), given._replace(prompt=self.prompt)

    def forward(self, batch: Batch) -> Batch:
        task, given = self._posed(batch)
        with torch.no_grad():
            clean = self.model.latents_of(task.correction()).float()
        if self.model.base:
            # Wan's own loss; a picture loss would need gradients through its large decoder.
            share = torch.rand(len(clean), 1, 1, 1, 1).to(clean).sqrt().clamp_min(0.05)
            noisy = (1 - share) * clean + share * steady_noise(clean)
            guess = self.model(noisy, share.flatten(), given)
            return {"velocity": ((guess - clean) / share).square().mean()}
        # The built-in model takes a single step, from pure noise.
        guess = self.model(torch.randn_like(clean), clean.new_ones(len(clean)), given)
        correction = self.model.correction_of(guess, given)
        losses = {
            "picture": 10 * task.errors(correction).mean(),
            "shape": 4 * task.shape_errors(correction).mean(),
            "latents": 0.05 * (guess - clean).square().mean(),
            # The decoder leaves a grid, too faint for those losses, that shows on a plain wall.
            "roughness": 0.3 * sum(correction.diff(dim=axis).abs().mean() for axis in (-1, -2)),
            # Light below zero is clipped, and no picture loss would ever bring it back.
            "negative": 0.3 * (-correction - task.preview / (task.basis + 1e-4)).relu().mean(),
        }
        if not self.training:
            losses["preview_picture"] = 10 * task.errors(0 * correction).mean()
            losses["preview_shape"] = 4 * task.shape_errors(0 * correction).mean()
        return losses

    def picture(self, batch: Batch) -> list[Tensor]:
        task, given = self._posed(batch)
        return self._sheet(task, self.model.sample(given, self.model.plan.sigmas["final"], 0))
