"""Training the scene estimator's head on rendered stills."""

from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from relight.arrays import LUMA
from relight.files import replacing
from relight.runtime import device, reduced_precision
from relight.scene.head import Backbone, Head, Maps
from relight.training.clips import exposure_for, filmed, split_by_scene
from relight.training.loop import Batch, Stage
from relight.training.scenes.chance import Chance

CROP = 128
LOG_DEPTH_RANGE = (-2.5, 3.5)


def prepare(clips: Path, versions: int) -> Path:
    """Film each clip's first frame `versions` ways and keep its backbone features, once."""
    folder = clips / "head"
    folder.mkdir(exist_ok=True)
    paths = sorted(clips.glob("[0-9]*.npz"))
    wanted = {folder / f"{p.stem}_{v}.safetensors": (p, v) for v in range(versions) for p in paths}
    missing = [target for target in wanted if not target.exists()]
    backbone = Backbone().to(device()) if missing else None
    for target in tqdm(missing, "features", disable=None):
        assert backbone is not None
        example = _example(*wanted[target])
        with torch.inference_mode(), reduced_precision():
            images = example["images"][None].to(device()) / 255
            example["features"] = backbone(images)[0].bfloat16().cpu()
        with replacing(target) as partial:
            save_file(example, partial)
    return folder


def _example(path: Path, version: int) -> Batch:
    chance = Chance(*map(int, path.stem.split("_")), version)
    with np.load(path) as clip:
        source, albedo, normals, depth, subject = (
            clip[name][0].astype(np.float32)
            for name in ("source", "albedo", "normals", "depth", "subject")
        )
        log_focal = np.log(clip["focal"] * np.sqrt(len(depth) / depth.shape[1]))
    source *= exposure_for(chance, source)
    image = filmed(chance, source[None], depth[None])[0]
    log_depth = np.clip(np.log(np.where(depth > 0, depth, 1e3)), *LOG_DEPTH_RANGE)
    log_shading = np.log(np.clip(source @ LUMA / (albedo @ LUMA + 0.01), 0.01, 8))
    maps = np.dstack([log_depth, normals, log_shading, subject, depth == 0])
    if version % 2:
        image, maps = image[:, ::-1], maps[:, ::-1] * (1, -1, 1, 1, 1, 1, 1)
    channels = torch.tensor(maps.transpose(2, 0, 1).copy(), dtype=torch.float32)
    return {
        "images": torch.tensor(image.transpose(2, 0, 1).copy()),
        "maps": channels.half(),
        "coarse_maps": functional.avg_pool2d(channels, 8),
        "log_focal": torch.tensor(log_focal, dtype=torch.float32),
    }


class HeadStage(Stage):
    def __init__(self, examples: Path) -> None:
        super().__init__()
        self.head = Head()
        self.split = split_by_scene(examples, ".safetensors")

    def draw(self, chance: Chance, count: int, held_out: bool) -> Batch:
        examples = [load_file(chance.pick(self.split[held_out])) for _ in range(count)]
        return {name: torch.stack([e[name] for e in examples]) for name in examples[0]}

    def forward(self, batch: Batch) -> Batch:
        images, features, maps = batch["images"], batch["features"], batch["maps"].float()
        if self.training:
            # Real footage moves the features in ways that no render does.
            features = features * (torch.rand_like(features[:, :1, :1]) > 0.15) / 0.85
        context, log_focal = self.head.coarse(features.float(), images.shape[-2:])
        coarse = Maps.split(self.head.rough(context))
        coarse_truth = Maps.split(batch["coarse_maps"])
        solid = 1 - coarse_truth.sky
        error = coarse.log_depth - coarse_truth.log_depth
        scale = (error * solid).sum((2, 3), keepdim=True) / (solid.sum((2, 3), keepdim=True) + 1)
        context, images, maps = _crops(context, images, maps, coarse_truth.subject)
        fine = Maps.split(self.head.fine(context, images / 255))
        coarse_losses = _losses(coarse, coarse_truth, scale)
        fine_losses = _losses(fine, Maps.split(maps), scale)
        return {
            name: 0.4 * coarse_losses[name] + 0.6 * fine_losses[name] for name in fine_losses
        } | {
            "focal": 0.2 * (log_focal - batch["log_focal"]).abs().mean(),
            "scale": 0.02 * scale.abs().mean(),
        }

    def picture(self, batch: Batch) -> list[Tensor]:
        images = batch["images"] / 255
        context, _ = self.head.coarse(batch["features"].float(), images.shape[-2:])
        columns = [images]
        for maps in map(Maps.split, (self.head.fine(context, images), batch["maps"].float())):
            greys = [torch.sigmoid(-2 * maps.log_depth), maps.log_shading.exp() ** 0.45 * 0.7]
            columns += [0.5 - maps.normals / 2, *(grey.expand_as(images) for grey in greys)]
        return columns

    def export(self, folder: Path) -> None:
        weights = {name: w.half().contiguous() for name, w in self.head.state_dict().items()}
        with replacing(folder / "head.safetensors") as partial:
            save_file(weights, partial)


def _crops(context: Tensor, images: Tensor, maps: Tensor, subject: Tensor) -> list[Tensor]:
    """The same random window of each, since the fine layers cost most and need least context."""
    rows, columns = context.shape[-2:]
    side = min(CROP // 8, rows, columns)
    # Mostly on the subject, whose shape an artist looks at hardest.
    interest = subject.flatten(1) + 0.06
    centres = [divmod(cell, columns) for cell in torch.multinomial(interest, 1).flatten().tolist()]
    corners = [
        np.clip(np.subtract(at, side // 2), 0, (rows - side, columns - side)) for at in centres
    ]
    return [
        torch.stack(
            [
                one[:, k * top : k * (top + side), k * left : k * (left + side)]
                for one, (top, left) in zip(batch, corners, strict=True)
            ]
        )
        for batch, k in ((context, 1), (images, 8), (maps, 8))
    ]


def _losses(guess: Maps, truth: Maps, scale: Tensor) -> Batch:
    weight = (1 - truth.sky) * (1 + truth.subject)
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
