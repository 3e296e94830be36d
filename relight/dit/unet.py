"""The convolutional network that fits coarse results to a picture's detail."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from relight.runtime import full_precision


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(width, width, 3, padding=1)
        self.second = nn.Conv2d(width, width, 3, padding=1)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.second(functional.relu(self.first(features), inplace=True))


class UNet(nn.Module):
    """Works at a half, a quarter and an eighth of the size. Untrained, it gives zero."""

    def __init__(self, inputs: int, outputs: int, widths: tuple[int, int, int]) -> None:
        super().__init__()
        half, quarter, eighth = widths
        self.to_half = nn.Sequential(nn.Conv2d(inputs, half, 4, 2, 1), nn.SiLU())
        self.to_quarter = nn.Sequential(nn.Conv2d(half, quarter, 4, 2, 1), _Residual(quarter))
        self.to_eighth = nn.Conv2d(quarter, eighth, 2, 2)
        self.at_eighth = nn.Sequential(
            _Residual(eighth), _Residual(eighth), nn.Conv2d(eighth, quarter, 1)
        )
        self.at_quarter = nn.Sequential(_Residual(quarter), nn.Conv2d(quarter, half, 1))
        self.at_half = _Residual(half)
        self.write = nn.Conv2d(half, 4 * outputs, 3, padding=1)
        for weight in self.write.parameters():
            nn.init.zeros_(weight)

    def forward(self, pictures: Tensor) -> Tensor:
        half = self.to_half(pictures.contiguous(memory_format=torch.channels_last))
        quarter = self.to_quarter(half)
        eighth = self.at_eighth(self.to_eighth(quarter))
        quarter = self.at_quarter(quarter + _enlarged(eighth, quarter))
        half = self.at_half(half + _enlarged(quarter, half))
        return functional.pixel_shuffle(self.write(half), 2)


def _enlarged(maps: Tensor, like: Tensor) -> Tensor:
    # Autocast on CUDA would run this, and all that follows from it, in float32.
    with full_precision():
        return functional.interpolate(maps, like.shape[-2:], mode="bilinear")
