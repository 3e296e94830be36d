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

    def __init__(self, inputs: int, outputs: int, width: int = 32) -> None:
        super().__init__()
        self.direct = nn.Linear(inputs, outputs, bias=False)
        self.narrow = nn.Linear(inputs, width, bias=False)
        self.spread = nn.Conv2d(width, width, 3, padding=1, bias=False)
        self.widen = nn.Linear(width, outputs, bias=False)

    def forward(self, blocks: Tensor) -> Tensor:
        """(frames, rows, columns, channels)."""
        around = self.spread(self.narrow(blocks).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        return self.direct(blocks) + self.widen(functional.silu(around))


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
        batch, _, frames, height, width = video.shape
        grid = frames // GROUP, GROUP, height // SHRINK, SHRINK, width // SHRINK, SHRINK
        blocks = video.reshape(batch, 3, *grid).permute(0, 2, 4, 6, 3, 5, 7, 1)
        latents = self.encoder(blocks.flatten(4).flatten(0, 1))
        return latents.unflatten(0, (batch, -1)).permute(0, 4, 1, 2, 3)

    def decode(self, latents: Tensor) -> Tensor:
        batch, _, count, rows, columns = latents.shape
        blocks = self.decoder(latents.permute(0, 2, 3, 4, 1).flatten(0, 1))
        blocks = blocks.view(batch, count, rows, columns, GROUP, SHRINK, SHRINK, 3)
        video = blocks.permute(0, 1, 4, 2, 5, 3, 6, 7).reshape(
            batch, -1, SHRINK * rows, SHRINK * columns, 3
        )
        return video[:, GROUP - 1 :].permute(0, 4, 1, 2, 3)
