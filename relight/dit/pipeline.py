"""From a window's pictures to the model's correction of them."""

from functools import lru_cache
from pathlib import Path

import torch
from torch import Tensor

from relight.arrays import Array
from relight.dit import weights
from relight.dit.autoencoder import GROUP, Autoencoder
from relight.dit.inputs import CUES, NORMALS, PLATE, PREVIEW
from relight.dit.model import AdapterDiT, Conditions
from relight.runtime import device, inference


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


def _batch(array: Array) -> Tensor:
    return torch.from_numpy(array).float()[None].to(device())


def plate_latents(model: AdapterDiT, frames: Array) -> Array:
    with inference():
        return (
            model.autoencoder.encode(as_video(_batch(frames[..., PLATE])))[0].float().cpu().numpy()
        )


def correct(
    model: AdapterDiT,
    quality: str,
    frames: Array,
    plate: Array,
    mplis: Array,
    prompt: str,
    seed: int,
) -> Array:
    """(frames, height, width, 3) for one window, given its `plate_latents`."""
    with inference():
        withheld = torch.zeros(1, dtype=torch.bool, device=device())
        given = encode(model.autoencoder, _batch(frames), _batch(mplis), withheld, _batch(plate))
        video = model.sample(given._replace(prompt=prompt), model.plan.sigmas[quality], seed)
        return video[0].permute(1, 2, 3, 0).contiguous().cpu().numpy()
