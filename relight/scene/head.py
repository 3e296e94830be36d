"""The built-in estimator's network: a small head on frozen DINOv2 features."""

import os
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from relight.attention import attend
from relight.errors import RelightError
from relight.runtime import device, full_precision

BACKBONE = "facebook/dinov2-small"
PATCH = 14
LAYERS = (3, 6, 9, 12)
FEATURES = 384 * len(LAYERS)


class Maps(NamedTuple):
    """(batch, channels, height, width) each. Depth has no scale; the last two are logits."""

    log_depth: Tensor
    normals: Tensor
    log_shading: Tensor
    subject: Tensor
    sky: Tensor

    @classmethod
    def split(cls, channels: Tensor) -> "Maps":
        return cls(*channels.split(list(MAP_WIDTHS), dim=1))


MAP_WIDTHS = (1, 3, 1, 1, 1)
CHANNELS = sum(MAP_WIDTHS)


class Backbone(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        from transformers import Dinov2Model
        from transformers.utils import logging

        logging.disable_progress_bar()
        source = os.environ.get("RELIGHT_BACKBONE", BACKBONE)
        attention = "eager" if device().type == "cpu" else "sdpa"
        try:
            self.model = Dinov2Model.from_pretrained(
                source, use_safetensors=True, attn_implementation=attention
            ).eval()
        except (OSError, ValueError) as error:
            raise RelightError(
                f"Could not load {source}, which scene analysis needs. Connect to the internet "
                f"once, or copy huggingface.co/{BACKBONE} to a folder and set RELIGHT_BACKBONE "
                "to that folder."
            ) from error

    def forward(self, images: Tensor) -> Tensor:
        """sRGB images in 0..1 to (batch, rows, columns, FEATURES)."""
        rows, columns = (max(round(side / PATCH), 1) for side in images.shape[-2:])
        resized = functional.interpolate(images, (rows * PATCH, columns * PATCH), mode="bicubic")
        mean, deviation = images.new_tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
        pixels = (resized - mean[:, None, None]) / deviation[:, None, None]
        states = self.model(pixels, output_hidden_states=True).hidden_states
        tokens = [functional.layer_norm(states[layer][:, 1:], (384,)) for layer in LAYERS]
        return torch.cat(tokens, dim=-1).unflatten(1, (rows, columns))


class _Block(nn.Module):
    """A local convolution, then attention over the whole picture."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.local = nn.Conv2d(width, width, 3, padding=1, groups=width)
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.gather = nn.Linear(width, width)
        self.think = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens + self.local(tokens.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        heads = self.project(tokens.flatten(1, 2)).unflatten(2, (3, 3, -1))
        attended = attend(*heads.permute(2, 0, 3, 1, 4))
        tokens = tokens + self.gather(attended.transpose(1, 2).reshape(tokens.shape))
        return tokens + self.think(tokens)


def _conv(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1), nn.ReLU(inplace=True))


def _resized(maps: Tensor, like: Tensor) -> Tensor:
    return functional.interpolate(maps, like.shape[-2:], mode="bilinear")


class Head(nn.Module):
    """Attention reads the whole scene from the features; convolutions add the picture's detail."""

    def __init__(self, width: int = 192) -> None:
        super().__init__()
        self.embed = nn.Linear(FEATURES, width)
        self.place = nn.Linear(2, width)
        self.blocks = nn.Sequential(*(_Block(width) for _ in range(4)), nn.LayerNorm(width))
        self.log_focal = nn.Linear(width, 1)
        self.unpatch = nn.Linear(width, 4 * 64)
        self.eighth = _conv(64, 64)
        self.coarse_maps = nn.Conv2d(64, CHANNELS, 1)
        self.see_half = _conv(16, 24)
        self.see_quarter = _conv(24, 40, stride=2)
        self.to_quarter = nn.Conv2d(64, 40, 1)
        self.quarter = nn.Sequential(_conv(40, 40), _conv(40, 40))
        self.to_half = nn.Conv2d(40, 24, 1)
        self.half_size = nn.Sequential(_conv(24, 24), _conv(24, 24))
        self.fine_maps = nn.Conv2d(24, 4 * CHANNELS, 1)
        nn.init.zeros_(self.fine_maps.weight)

    def forward(self, features: Tensor, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Maps, the same at an eighth of the size, and the log focal length in mean sides."""
        context, log_focal = self._context(features, images.shape[-2:])
        with full_precision():  # depth in bfloat16 would come out in terraces
            rough = self.coarse_maps(context.float())
        return _resized(rough, images) + self._detail(context, images), rough, log_focal

    def _context(self, features: Tensor, size: Sequence[int]) -> tuple[Tensor, Tensor]:
        axes = [torch.linspace(-1, 1, count).to(features) for count in features.shape[1:3]]
        places = torch.stack(torch.meshgrid(*axes, indexing="ij"), dim=-1)
        tokens = self.blocks(self.embed(features) + self.place(places))
        context = functional.pixel_shuffle(self.unpatch(tokens).permute(0, 3, 1, 2), 2)
        context = functional.interpolate(context, (size[0] // 8, size[1] // 8), mode="bilinear")
        return context + self.eighth(context), self.log_focal(tokens.mean(dim=(1, 2)))[:, 0]

    def _detail(self, context: Tensor, images: Tensor) -> Tensor:
        log_luma = torch.log(images.mean(dim=1, keepdim=True) + 0.04)
        pixels = functional.pixel_unshuffle(torch.cat([4 * images - 2, 2 * log_luma + 2], 1), 2)
        half = self.see_half(pixels.contiguous(memory_format=torch.channels_last))
        quarter = self.see_quarter(half)
        quarter = quarter + _resized(self.to_quarter(context), quarter)
        quarter = quarter + self.quarter(quarter)
        half = half + _resized(self.to_half(quarter), half)
        detail = self.fine_maps(self.half_size(half)).contiguous()
        return functional.pixel_shuffle(detail, 2)
