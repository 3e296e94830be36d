"""The small configuration, which is trained from nothing and ships with the product."""

from typing import Any

import torch
from diffusers import WanTransformer3DModel
from torch import Tensor, nn
from torch.nn import functional

from relight.attention import attend
from relight.dit.autoencoder import LATENT_CHANNELS, LightAutoencoder
from relight.dit.inputs import CHANNELS, CUES, Plan
from relight.dit.model import AdapterDiT, Conditions
from relight.unet import UNet

DRAFT_PIXELS = 96 * 56
# The share of a change of shape that is kept. Real footage is unlike the renders, and in full the
# model flattens it.
TRUST = 1.0


class QuickAttention:
    """A diffusers attention processor that gives Wan's own result in less time on a CPU."""

    def __call__(
        self, layer: Any, tokens: Tensor, context: Tensor | None, mask: None, rotary: Any
    ) -> Tensor:
        if context is not None:
            # The context is one token, so it gets all the attention.
            return layer.to_out[0](layer.to_v(context))
        value = layer.to_v(tokens).unflatten(2, (layer.heads, -1))
        turn = torch.complex(rotary[0][..., ::2], rotary[1][..., 1::2])

        def turned(heads: Tensor) -> Tensor:
            pairs = torch.view_as_complex(heads.unflatten(2, (layer.heads, -1, 2)))
            return torch.view_as_real(pairs * turn).flatten(3).to(value.dtype)

        query = turned(layer.norm_q(layer.to_q(tokens).float()))
        key = turned(layer.norm_k(layer.to_k(tokens).float()))
        attended = attend(*(part.transpose(1, 2) for part in (query, key, value)))
        return layer.to_out[0](attended.transpose(1, 2).flatten(2))


class Sharpener(nn.Module):
    """Fits a decoded correction to the edges in the guides, which are finer than a latent."""

    def __init__(self, width: int = 32) -> None:
        super().__init__()
        self.read = nn.Conv2d(3 + CHANNELS, 2 * width, 2, stride=2)
        self.spread = nn.Conv2d(width, width, 3, padding=1)
        self.write = nn.Conv2d(width, 4 * 3, 3, padding=1)
        for weight in self.write.parameters():
            nn.init.zeros_(weight)

    def forward(self, correction: Tensor, pictures: Tensor) -> Tensor:
        features = functional.glu(self.read(_side_by_side(correction, pictures)), dim=1)
        features = features + functional.relu(self.spread(features))
        detail = functional.pixel_shuffle(self.write(features), 2)
        return _with_detail(correction, detail)


def levelled(correction: Tensor, gain: Tensor, given: Conditions) -> Tensor:
    """The correction that gives `gain` times the light of this one."""
    directness = given.pictures[:, CUES][:, :1] / 2
    return gain * correction + (gain - 1) * directness


def _side_by_side(correction: Tensor, pictures: Tensor) -> Tensor:
    """Two videos as one batch of images."""
    videos = [video.permute(0, 2, 3, 4, 1).to(correction) for video in (correction, pictures)]
    return torch.cat(videos, dim=-1).flatten(0, 1).permute(0, 3, 1, 2)


def _with_detail(correction: Tensor, images: Tensor) -> Tensor:
    return correction.float() + images.unflatten(0, (len(correction), -1)).transpose(1, 2)


class Leveller(nn.Module):
    """One gain for a whole window, where the preview has misjudged how pale the scene is.

    Left to the correction, a large change of level would drown the small changes of shape.
    """

    def __init__(self, width: int = 48) -> None:
        super().__init__()
        self.read = nn.Sequential(
            nn.Conv2d(CHANNELS // 3 * LATENT_CHANNELS, width, 1),
            nn.SiLU(),
            nn.Conv2d(width, width, 3, padding=1),
            nn.SiLU(),
        )
        self.judge = nn.Sequential(nn.Linear(width, width), nn.SiLU(), nn.Linear(width, 1))
        for weight in self.judge[-1].parameters():
            nn.init.zeros_(weight)

    def forward(self, given: Conditions) -> Tensor:
        """(batch, 1, 1, 1, 1), from a half to two."""
        # The same grid at either working size, so that a draft and its final agree.
        guides = functional.adaptive_avg_pool2d(given.guides.float().mean(dim=2), (12, 12))
        stops = self.judge(self.read(guides).mean(dim=(2, 3))).float().tanh()
        return 2 ** (stops[:, 0] * ~given.withheld).view(-1, 1, 1, 1, 1)


class BuiltInDiT(AdapterDiT):
    """Predicts the clean latents rather than a velocity, and starts by changing nothing."""

    lora_rank = 16
    autoencoder: LightAutoencoder

    def __init__(self, final_pixels: int = 256 * 144) -> None:
        transformer = WanTransformer3DModel(
            num_layers=4,
            num_attention_heads=2,
            attention_head_dim=64,
            ffn_dim=384,
            in_channels=LATENT_CHANNELS,
            out_channels=LATENT_CHANNELS,
            text_dim=32,
            freq_dim=32,
        )
        transformer.set_attn_processor(QuickAttention())
        super().__init__(LightAutoencoder(), transformer)
        self.plan = Plan(
            pixels={"draft": DRAFT_PIXELS, "final": final_pixels},
            sigmas={"draft": (1.0,), "final": (1.0,)},  # a second step measured no better
            multiple=8,
        )
        self.sharpener = Sharpener()
        self.finisher = UNet(3 + CHANNELS, 3, (48, 64, 96))  # too slow for a draft
        self.leveller = Leveller()
        nn.init.zeros_(transformer.proj_out.weight)
        nn.init.zeros_(transformer.proj_out.bias)

    def forward(self, noisy: Tensor, sigma: Tensor, given: Conditions) -> Tensor:
        share = sigma.view(-1, 1, 1, 1, 1)
        # Pure noise says nothing, and would only make the first step blotchy.
        informative = noisy * (1 - share) / ((1 - share) ** 2 + share**2)
        return self.transformed(informative, sigma, given)

    def latents_of(self, correction: Tensor) -> Tensor:
        return self.autoencoder.encode(correction)

    def correction_of(self, latents: Tensor, given: Conditions) -> Tensor:
        trust = torch.where(given.withheld, 1.0, TRUST).view(-1, 1, 1, 1, 1)
        return levelled(trust * self.shape_of(latents, given), self.leveller(given), given)

    def shape_of(self, latents: Tensor, given: Conditions) -> Tensor:
        """The correction before its level is set."""
        correction = self.sharpener(self.autoencoder.decode(latents), given.pictures)
        if correction.shape[-2:].numel() < 2 * DRAFT_PIXELS:
            return correction
        detail = self.finisher(_side_by_side(correction, given.pictures))
        # It works from the preview, so has nothing to add where that is withheld.
        shown = (~given.withheld).repeat_interleave(correction.shape[2]).view(-1, 1, 1, 1)
        return _with_detail(correction, detail * shown)
