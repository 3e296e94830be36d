"""From a window's pictures to the model's correction of them."""

from functools import cache
from pathlib import Path

import torch
from torch import Tensor

from relight.arrays import Array
from relight.dit.autoencoder import LightAutoencoder
from relight.dit.inputs import CUES, NORMALS, PLATE, PREVIEW
from relight.dit.model import AdapterDiT, Conditions
from relight.runtime import MODEL_TURN, device


def as_video(frames: Tensor) -> Tensor:
    """(batch, frames, height, width, channels) to the model's order of axes."""
    return frames.permute(0, 4, 1, 2, 3)


def encode(
    autoencoder: LightAutoencoder, frames: Tensor, mplis: Tensor, withheld: Tensor
) -> Conditions:
    """`frames` is (batch, 4N+1, h, w, 12) and `mplis` is (batch, N+1, 4, h, w, 3)."""
    kept = frames.new_ones(len(frames), frames.shape[-1])
    kept[withheld, PREVIEW] = kept[withheld, CUES.start] = 0
    video = as_video(frames * kept[:, None, None, None])
    plate, *guides = (
        autoencoder.encode(video[:, part]) for part in (PLATE, PREVIEW, NORMALS, CUES)
    )
    mpli = autoencoder.encode_groups(as_video(mplis.flatten(1, 2)))
    return Conditions(plate, torch.cat(guides, dim=1), mpli, withheld)


@cache
def loaded(weights: Path, contents: str) -> AdapterDiT:
    """Once for each file and each fingerprint of its `contents`."""
    return AdapterDiT.load(weights).eval().to(device())


def correct(
    model: AdapterDiT, frames: Array, mplis: Array, sigmas: tuple[float, ...], seed: int
) -> Array:
    """(frames, height, width, 3) for one window."""
    with MODEL_TURN, torch.inference_mode():
        batch = [torch.from_numpy(array).float()[None].to(device()) for array in (frames, mplis)]
        withheld = torch.zeros(1, dtype=torch.bool, device=device())
        video = model.sample(encode(model.autoencoder, batch[0], batch[1], withheld), sigmas, seed)
        return video[0].permute(1, 2, 3, 0).contiguous().cpu().numpy()
