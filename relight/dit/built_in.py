"""The small configuration, which is trained from nothing and ships with the product."""

import torch
from diffusers import WanTransformer3DModel
from torch import Tensor, nn
from torch.nn import functional

from relight.dit.autoencoder import LATENT_CHANNELS, LightAutoencoder
from relight.dit.inputs import CHANNELS, Plan
from relight.dit.model import AdapterDiT, Conditions


class Sharpener(nn.Module):
    """Fits a decoded correction to the edges in the guides, which are finer than a latent."""

    def __init__(self, width: int = 32) -> None:
        super().__init__()
        self.read = nn.Conv2d(4 * (3 + CHANNELS), 2 * width, 1)
        self.spread = nn.Conv2d(width, 2 * width, 3, padding=1)
        self.write = nn.Conv2d(width, 4 * 3, 3, padding=1)
        for weight in self.write.parameters():
            nn.init.zeros_(weight)

    def forward(self, correction: Tensor, pictures: Tensor) -> Tensor:
        frames = torch.cat([correction, pictures.to(correction)], 1).transpose(1, 2).flatten(0, 1)
        blocks = functional.pixel_unshuffle(frames, 2).contiguous(memory_format=torch.channels_last)
        features = functional.glu(self.read(blocks), dim=1)
        features = features + functional.glu(self.spread(features), dim=1)
        detail = functional.pixel_shuffle(self.write(features), 2)
        return correction.float() + detail.unflatten(0, (len(correction), -1)).transpose(1, 2)


class BuiltInDiT(AdapterDiT):
    """Predicts the clean latents rather than a velocity, and starts by changing nothing."""

    plan = Plan(
        pixels={"draft": 96 * 56, "final": 192 * 112},
        sigmas={"draft": (1.0,), "final": (1.0, 0.9)},
        multiple=8,
    )
    lora_rank = 16
    autoencoder: LightAutoencoder

    def __init__(self) -> None:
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
        super().__init__(LightAutoencoder(), transformer)
        self.sharpener = Sharpener()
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
        return self.sharpener(self.autoencoder.decode(latents), given.pictures)
