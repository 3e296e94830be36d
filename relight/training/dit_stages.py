"""Training the autoencoder, the base transformer, and the paper's adapter on that base."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from relight.dit import weights
from relight.dit.built_in import BuiltInDiT
from relight.dit.model import AdapterDiT, Conditions, steady_noise
from relight.dit.pipeline import as_video, encode
from relight.training.clips import split_by_scene
from relight.training.examples import Examples, panned
from relight.training.loop import Batch, Stage
from relight.training.previews import prepare
from relight.training.scenes.chance import Chance
from relight.training.task import Task


@dataclass(frozen=True)
class Adaptation:
    """How the adapter is trained. Only the ablations change it."""

    planes: int = 4
    zeroed: bool = False  # start from zero, not from a copy of the patch embedding
    withheld: float = 0.2  # the share of examples where only the MPLI can place the light
    several_lights: float = Examples.several_lights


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
        split = split_by_scene(prepare(clips, model.plan, workers), ".npz")
        self.examples = {
            held_out: Examples(paths, model.plan, model.planes, several_lights)
            for held_out, paths in split.items()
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
        if isinstance(self.model, BuiltInDiT):
            return self._picture_losses(self.model, task, given)
        # Wan's own loss; a picture loss would need gradients through its large decoder.
        with torch.no_grad():
            clean = self.model.latents_of(task.correction()).float()
        share = torch.rand(len(clean), 1, 1, 1, 1).to(clean).sqrt().clamp_min(0.05)
        guess = self.model(
            (1 - share) * clean + share * steady_noise(clean), share.flatten(), given
        )
        return {"velocity": ((guess - clean) / share).square().mean()}

    def _picture_losses(self, model: BuiltInDiT, task: Task, given: Conditions) -> Batch:
        """For the built-in model's single step, from pure noise."""
        gain = model.gain(given)
        with torch.no_grad():
            clean = model.latents_of(task.correction(gain)).float()
        guess = model(torch.randn_like(clean), clean.new_ones(len(clean)), given)
        shape, nothing = model.correction_of(guess, given), torch.zeros_like(task.truth)
        correction = task.levelled(shape, gain)
        ours, previews = (task.level(task.added(each)) + 0.02 for each in (shape, nothing))
        previewed = ~given.withheld.view(-1, 1, 1, 1, 1)
        misshapen, flattened = task.shape_errors(correction)
        losses = {
            "picture": 7 * task.errors(correction).mean(),
            "shape": 5 * misshapen.mean(),
            "contrast": 2.5 * flattened.mean(),
            "latents": 0.05 * (guess - clean).square().mean(),
            "level": ((ours / previews).log().square() * previewed).mean(),
            # Too faint for the losses above, a grid or a cast still shows on a wall or a face.
            "roughness": 1.5 * task.roughness(shape),
            "cast": 0.5 * ((shape - shape.mean(dim=1, keepdim=True)).abs() * previewed).mean(),
            # Light below zero is clipped, and no picture loss would ever bring it back.
            "negative": 0.3 * (-shape - task.preview / (task.basis + 1e-4)).relu().mean(),
        }
        if not self.training:
            losses["preview_picture"] = 7 * task.errors(nothing).mean()
            losses["preview_shape"] = 5 * task.shape_errors(nothing)[0].mean()
        return losses

    def picture(self, batch: Batch) -> list[Tensor]:
        task, given = self._posed(batch)
        return self._sheet(task, task.solved(self.model, given))
