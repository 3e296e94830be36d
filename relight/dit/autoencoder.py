"""A light video autoencoder with the shape of Wan's: 4N+1 frames become N+1 latents."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn
from torch.nn import functional

GROUP = 4  # frames in a latent
SHRINK = 4  # pixels along a latent's side
LATENT_CHANNELS = 16
_BLOCK = 3 * GROUP * SHRINK**2


class Autoencoder(nn.Module, ABC):
    """Video is (batch, 3, frames, height, width); latents have the same axes."""

    @abstractmethod
    def encode(self, video: Tensor) -> Tensor:
        """4N+1 frames to N+1 latents."""

    @abstractmethod
    def encode_groups(self, video: Tensor) -> Tensor:
        """4N frames to N latents, such as the planes of N MPLIs."""

    @abstractmethod
    def decode(self, latents: Tensor) -> Tensor: ...


class _Mapping(nn.Module):
    """A linear map with a small learned correction. With no biases, zero maps to zero."""

    def __init__(self, inputs: int, outputs: int, width: int = 48) -> None:
        super().__init__()
        self.direct = nn.Conv2d(inputs, outputs, 1, bias=False)
        self.correction = nn.Sequential(
            nn.Conv2d(inputs, width, 1, bias=False),
            nn.Conv2d(width, width, 3, padding=1, padding_mode="replicate", bias=False),
            nn.SiLU(),
            nn.Conv2d(width, outputs, 1, bias=False),
        )

    def forward(self, blocks: Tensor) -> Tensor:
        return self.direct(blocks) + self.correction(blocks)


class LightAutoencoder(Autoencoder):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = _Mapping(_BLOCK, LATENT_CHANNELS)
        self.decoder = _Mapping(LATENT_CHANNELS, _BLOCK)

    def encode(self, video: Tensor) -> Tensor:
        """The first frame has a latent to itself, padded with three copies as in the paper."""
        padded = torch.cat([video[:, :, :1].expand(-1, -1, GROUP - 1, -1, -1), video], dim=2)
        return self.encode_groups(padded)

    def encode_groups(self, video: Tensor) -> Tensor:
        groups = video.unflatten(2, (-1, GROUP)).transpose(1, 2).flatten(0, 1).flatten(1, 2)
        latents = self.encoder(functional.pixel_unshuffle(groups, SHRINK))
        return latents.unflatten(0, (len(video), -1)).transpose(1, 2)

    def decode(self, latents: Tensor) -> Tensor:
        groups = functional.pixel_shuffle(
            self.decoder(latents.transpose(1, 2).flatten(0, 1)), SHRINK
        )
        video = groups.unflatten(1, (3, GROUP)).unflatten(0, (len(latents), -1)).transpose(1, 2)
        return video.flatten(2, 3)[:, :, GROUP - 1 :]
