"""Training the scene estimator's head on rendered stills."""

from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn import functional

from relight.files import replacing
from relight.runtime import model_file
from relight.scene.estimator import WEIGHTS
from relight.scene.head import Backbone, Head, Maps
from relight.training import stills
from relight.training.clips import split_by_scene
from relight.training.loop import Batch, Stage
from relight.training.scenes.chance import Chance


class HeadStage(Stage):
    def __init__(self, clips: Path, versions: int, start: Path | None) -> None:
        super().__init__()
        self.split, self.versions = split_by_scene(clips, ".npz"), versions
        self.backbone, self.head = Backbone().requires_grad_(False), Head()
        if start:
            self.head.load_state_dict(load_file(model_file(start, WEIGHTS)))

    def draw(self, chance: Chance, count: int, held_out: bool) -> Batch:
        return stills.batch(chance, self.split[held_out], -(-count // 2), self.versions)

    def finished(self, batch: Batch) -> Batch:
        return stills.with_mirror_images(batch)

    def _guessed(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        with torch.no_grad():
            features = self.backbone.eval()(images)
        if self.training:
            # Real footage moves the features in ways that no render does.
            features = features * ((torch.rand_like(features[:, :1, :1]) > 0.15) / 0.85)
        return self.head(features, images)

    def forward(self, batch: Batch) -> Batch:
        maps = batch["maps"].float().permute(0, 3, 1, 2).contiguous()
        *guesses, log_focal = self._guessed(batch["images"].permute(0, 3, 1, 2) / 255)
        fine, coarse = map(Maps.split, guesses)
        coarse_truth = Maps.split(functional.avg_pool2d(maps, 8))
        solid = 1 - coarse_truth.sky
        error = coarse.log_depth - coarse_truth.log_depth
        scale = (error * solid).sum((2, 3), keepdim=True) / (solid.sum((2, 3), keepdim=True) + 1)
        coarse_losses = _losses(coarse, coarse_truth, scale)
        fine_losses = _losses(fine, Maps.split(maps), scale)
        return {
            name: 0.2 * coarse_losses[name] + 0.8 * fine_losses[name] for name in fine_losses
        } | {
            "focal": 0.2 * (log_focal - batch["log_focal"]).abs().mean(),
            "scale": 0.02 * scale.abs().mean(),
        }

    def picture(self, batch: Batch) -> list[Tensor]:
        images, truth = (batch[name].permute(0, 3, 1, 2).float() for name in ("images", "maps"))
        columns = [images / 255]
        for maps in map(Maps.split, (self._guessed(images / 255)[0], truth)):
            greys = [torch.sigmoid(-2 * maps.log_depth), maps.log_shading.exp() ** 0.45 * 0.7]
            columns += [0.5 - maps.normals / 2, *(grey.expand_as(images) for grey in greys)]
        return columns

    def export(self, folder: Path) -> None:
        weights = {name: w.half().contiguous() for name, w in self.head.state_dict().items()}
        with replacing(folder / WEIGHTS) as partial:
            save_file(weights, partial)


def _losses(guess: Maps, truth: Maps, scale: Tensor) -> Batch:
    weight = (1 - truth.sky) * (0.8 + 1.7 * truth.subject)
    depth_error = guess.log_depth - scale - truth.log_depth
    shading_error = guess.log_shading - truth.log_shading
    level = (shading_error * weight).sum((2, 3), keepdim=True) / (
        weight.sum((2, 3), keepdim=True) + 1
    )
    normal_error = ((guess.normals - truth.normals).square().sum(1, keepdim=True) + 1e-4).sqrt()
    # Light is added as plate * normal . direction / shading, so errors in the two should cancel.
    ratio = torch.exp(2 * torch.tanh((level - shading_error) / 2))
    directions = guess.normals * guess.normals.square().sum(1, keepdim=True).clamp_min(0.1).rsqrt()
    relit_error = (ratio * directions - truth.normals).square().sum(1, keepdim=True)
    matte = functional.binary_cross_entropy_with_logits
    depth_weight = 1 - 0.9 * truth.sky
    return {
        "depth": 1.5 * (depth_error.abs() * depth_weight).mean(),
        "depth_edges": 1.5 * _gradients(depth_error, depth_weight),
        "normals": (normal_error * weight).mean(),
        "normal_edges": 0.5 * _gradients(guess.normals - truth.normals, weight),
        "shading": 0.25 * ((shading_error - 0.6 * level).abs() * weight).mean(),
        "shading_edges": 0.2 * _gradients(shading_error, weight),
        "relit": ((relit_error + 0.1).sqrt() * weight).mean(),
        "mattes": matte(guess.subject, truth.subject) + matte(guess.sky, truth.sky),
    }


def _gradients(error: Tensor, weight: Tensor) -> Tensor:
    total = error.new_zeros(())
    for step in (1, 3):
        sparse, weights = error[..., ::step, ::step], weight[..., ::step, ::step]
        total = total + (sparse.diff(dim=-1).abs() * weights[..., 1:]).mean()
        total = total + (sparse.diff(dim=-2).abs() * weights[..., 1:, :]).mean()
    return total / 2
