"""From a window's pictures to the model's correction of them."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from relight.arrays import Array
from relight.dit import weights
from relight.dit.autoencoder import GROUP, Autoencoder
from relight.dit.inputs import CUES, NORMALS, PLATE, PREVIEW
from relight.dit.model import AdapterDiT, Conditions
from relight.runtime import cores, device, inference


class Window(NamedTuple):
    """What `encode` takes, for one window."""

    frames: Array
    plate: Array  # its `plate_latents`
    mplis: Array


def as_video(frames: Tensor) -> Tensor:
    """(batch, frames, height, width, channels) to the model's order of axes."""
    return frames.permute(0, 4, 1, 2, 3)


def encode(
    autoencoder: Autoencoder,
    frames: Tensor,
    mplis: Tensor,
    withheld: Tensor,
    plate: Tensor | None = None,
) -> Conditions:
    """`frames` is (batch, 4N+1, h, w, 12) and `mplis` is (batch, N+1, planes, h, w, 3)."""
    kept = frames.new_ones(len(frames), frames.shape[-1])
    kept[withheld, PREVIEW] = kept[withheld, CUES.start] = 0
    video = as_video(frames * kept[:, None, None, None])
    if plate is None:
        plate = autoencoder.encode(video[:, PLATE])
    guides = [plate, *(autoencoder.encode(video[:, part]) for part in (PREVIEW, NORMALS, CUES))]
    fours = mplis.repeat_interleave(max(GROUP // mplis.shape[2], 1), dim=2).split(GROUP, dim=2)
    mpli = [autoencoder.encode_groups(as_video(four.flatten(1, 2))) for four in fours]
    return Conditions(plate, torch.cat(guides, dim=1), torch.cat(mpli, dim=1), video, withheld)


@lru_cache(maxsize=2)
def loaded(path: Path, contents: str) -> AdapterDiT:
    """Once for each file and each fingerprint of its `contents`."""
    return weights.load(path).eval().to(device())


def batch_size(model: AdapterDiT) -> int:
    """A GPU does several small windows in the time of one."""
    return 1 if device().type == "cpu" else model.plan.together


def side_by_side(model: AdapterDiT) -> int:
    """A CPU does them sooner each on cores of its own."""
    return min(model.plan.together, cores()) if device().type == "cpu" else 1


def _batch(arrays: Sequence[Array]) -> Tensor:
    return torch.stack([torch.from_numpy(array).to(device()) for array in arrays]).float()


def plate_latents(model: AdapterDiT, frames: Array) -> Array:
    with inference(side_by_side(model)):
        latents = model.autoencoder.encode(as_video(_batch([frames[..., PLATE]])))
        return latents[0].float().cpu().numpy()


def correct(
    model: AdapterDiT, quality: str, prompt: str, seed: int, windows: list[Window]
) -> list[Array]:
    """(frames, height, width, 4) for each window: the change to the preview, then the gain."""
    with inference(side_by_side(model)):
        frames, plate, mplis = map(_batch, zip(*windows, strict=True))
        withheld = torch.zeros(len(windows), dtype=torch.bool, device=device())
        given = encode(model.autoencoder, frames, mplis, withheld, plate)._replace(prompt=prompt)
        change = model.sample(given, model.plan.sigmas[quality], seed).permute(0, 2, 3, 4, 1)
        maps = functional.pad(change, (0, 1), value=1) * model.gain(given)
        return list(maps.cpu().numpy())
