"""The built-in estimator's network: a small head on frozen DINOv2 features."""

import os
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from relight.attention import attend
from relight.errors import RelightError
from relight.runtime import device, full_precision
from relight.unet import Residual, UNet, enlarged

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
        heads = self.project(tokens.flatten(1, 2)).unflatten(2, (3, 4, -1))
        attended = attend(*heads.permute(2, 0, 3, 1, 4))
        tokens = tokens + self.gather(attended.transpose(1, 2).reshape(tokens.shape))
        return tokens + self.think(tokens)


class Head(nn.Module):
    """Attention reads the whole scene from the features; a U-Net adds the picture's detail."""

    def __init__(self, width: int = 256, context: int = 96) -> None:
        super().__init__()
        self.embed = nn.Linear(FEATURES, width)
        self.place = nn.Linear(2, width)
        self.blocks = nn.Sequential(*(_Block(width) for _ in range(5)), nn.LayerNorm(width))
        self.log_focal = nn.Linear(width, 1)
        self.unpatch = nn.Linear(width, 4 * context)
        self.eighth = Residual(context)
        self.rough = nn.Conv2d(context, CHANNELS, 1)
        self.detail = UNet(4, CHANNELS, (48, 64, context))

    def forward(self, features: Tensor, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Maps, the same at an eighth of the size, and the log focal length in mean sides."""
        axes = [torch.linspace(-1, 1, n, device=images.device) for n in features.shape[1:3]]
        places = torch.stack(torch.meshgrid(*axes, indexing="ij"), dim=-1)
        tokens = self.blocks(self.embed(features) + self.place(places))
        context = functional.pixel_shuffle(self.unpatch(tokens).permute(0, 3, 1, 2), 2)
        context = self.eighth(enlarged(context, images[..., ::8, ::8]))
        with full_precision():  # depth in bfloat16 would come out in terraces
            rough = self.rough(context.float()).contiguous()
        log_luma = torch.log(images.mean(dim=1, keepdim=True) + 0.04)
        detail = self.detail(torch.cat([4 * images - 2, 2 * log_luma + 2], dim=1), context)
        return enlarged(rough, images) + detail, rough, self.log_focal(tokens.mean((1, 2)))[:, 0]
