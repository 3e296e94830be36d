"""The built-in model's parts after the decoder, which fit a correction to the picture."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from relight.dit.autoencoder import LATENT_CHANNELS
from relight.dit.inputs import CHANNELS
from relight.dit.model import Conditions
from relight.runtime import full_precision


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
        return correction + _as_video(detail, correction)


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(width, width, 3, padding=1)
        self.second = nn.Conv2d(width, width, 3, padding=1)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.second(functional.relu(self.first(features), inplace=True))


class Finisher(nn.Module):
    """The same job with a far wider view: a U-Net, which is too slow for a draft."""

    def __init__(self, half: int = 48, quarter: int = 64, eighth: int = 96) -> None:
        super().__init__()
        self.to_half = nn.Sequential(nn.Conv2d(3 + CHANNELS, half, 4, 2, 1), nn.SiLU())
        self.to_quarter = nn.Sequential(nn.Conv2d(half, quarter, 4, 2, 1), _Residual(quarter))
        self.to_eighth = nn.Conv2d(quarter, eighth, 2, 2)
        self.at_eighth = nn.Sequential(
            _Residual(eighth), _Residual(eighth), nn.Conv2d(eighth, quarter, 1)
        )
        self.at_quarter = nn.Sequential(_Residual(quarter), nn.Conv2d(quarter, half, 1))
        self.at_half = _Residual(half)
        self.write = nn.Conv2d(half, 4 * 3, 3, padding=1)
        for weight in self.write.parameters():
            nn.init.zeros_(weight)

    def forward(self, correction: Tensor, given: Conditions) -> Tensor:
        half = self.to_half(_side_by_side(correction, given.pictures))
        quarter = self.to_quarter(half)
        eighth = self.at_eighth(self.to_eighth(quarter))
        quarter = self.at_quarter(quarter + _enlarged(eighth, quarter))
        half = self.at_half(half + _enlarged(quarter, half))
        detail = functional.pixel_shuffle(self.write(half), 2)
        # It works from the preview, so has nothing to add where that is withheld.
        shown = (~given.withheld).view(-1, 1, 1, 1, 1)
        return correction + _as_video(detail, correction) * shown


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
        # MPS cannot pool to a size that does not divide its input.
        guides = functional.adaptive_avg_pool2d(given.guides.float().mean(dim=2).cpu(), (12, 12))
        stops = (
            self.judge(self.read(guides.to(given.guides.device)).mean(dim=(2, 3))).float().tanh()
        )
        return 2 ** (stops[:, 0] * ~given.withheld).view(-1, 1, 1, 1, 1)


def _enlarged(maps: Tensor, like: Tensor) -> Tensor:
    # Autocast on CUDA would run this, and all that follows from it, in float32.
    with full_precision():
        return functional.interpolate(maps, like.shape[-2:], mode="bilinear")


def _side_by_side(correction: Tensor, pictures: Tensor) -> Tensor:
    """Two videos as one batch of images."""
    videos = [video.permute(0, 2, 3, 4, 1).to(correction) for video in (correction, pictures)]
    return torch.cat(videos, dim=-1).flatten(0, 1).permute(0, 3, 1, 2)


def _as_video(images: Tensor, like: Tensor) -> Tensor:
    return images.unflatten(0, (len(like), -1)).transpose(1, 2).float()
