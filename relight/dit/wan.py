"""The large configuration: the same adapter on a pretrained Wan 2.1 text-to-video pipeline."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

import torch
from diffusers import AutoencoderKLWan, WanPipeline, WanTransformer3DModel
from torch import Tensor, nn

from relight.dit.autoencoder import GROUP, Autoencoder
from relight.dit.inputs import Plan
from relight.dit.model import AdapterDiT, Conditions
from relight.errors import RelightError

PROMPT_TOKENS = 512
# Wan's decoder gives only -1..1, so corrections pass through it in this unit.
CORRECTION_UNIT = 2


@contextmanager
def _loading(base: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise RelightError(
            f"{base}: could not load a Wan pipeline in safetensors from this folder or hub name"
        ) from error


class WanAutoencoder(Autoencoder):
    def __init__(self, vae: AutoencoderKLWan) -> None:
        super().__init__()
        self.vae = vae

    def _statistics(self, like: Tensor) -> Tensor:
        config = self.vae.config
        return like.new_tensor([config.latents_mean, config.latents_std]).view(2, -1, 1, 1, 1)

    def encode(self, video: Tensor) -> Tensor:
        latents = self.vae.encode(video).latent_dist.mode()
        mean, deviation = self._statistics(latents)
        return (latents - mean) / deviation

    def encode_groups(self, video: Tensor) -> Tensor:
        # The encoder is causal: without a leading frame it would keep only the first of the four.
        led = (torch.cat([group[:, :, :1], group], dim=2) for group in video.split(GROUP, dim=2))
        return torch.cat([self.encode(group)[:, :, 1:] for group in led], dim=2)

    def decode(self, latents: Tensor) -> Tensor:
        mean, deviation = self._statistics(latents)
        return self.vae.decode(latents * deviation + mean).sample


@lru_cache(maxsize=8)
@torch.no_grad()
def _embedded(base: str, prompt: str) -> Tensor:
    """The text encoder is larger than all the rest, so it is loaded only for this, on the CPU."""
    with _loading(base):
        text = WanPipeline.from_pretrained(base, transformer=None, vae=None, use_safetensors=True)
    return text.encode_prompt(prompt, None, False, max_sequence_length=PROMPT_TOKENS)[0].float()


class WanDiT(AdapterDiT):
    plan = Plan(
        pixels={"draft": 192 * 112, "final": 384 * 224},
        sigmas={"draft": (1.0, 0.6), "final": tuple((1 - n / 20) ** 0.5 for n in range(20))},
        multiple=16,
    )
    lora_rank = 64

    def __init__(self, base: str) -> None:
        with _loading(base):
            vae, transformer = (
                kind.from_pretrained(base, subfolder=folder, use_safetensors=True)
                for kind, folder in (
                    (AutoencoderKLWan, "vae"),
                    (WanTransformer3DModel, "transformer"),
                )
            )
        super().__init__(WanAutoencoder(vae), transformer)
        self.base = base
        for weight in (*self.guide_embedding.parameters(), self.task.weight):
            nn.init.zeros_(weight)

    def is_adapted(self, weight: str) -> bool:
        """The pretrained base has never seen the guides or the task, so they are learnt too."""
        return super().is_adapted(weight) or weight.startswith(("guide_embedding.", "task."))

    def own_weights(self) -> dict[str, Tensor]:
        return {name: w for name, w in self.state_dict().items() if self.is_adapted(name)}

    def context(self, given: Conditions) -> Tensor:
        task = super().context(given)
        # Wan pads a prompt with zeros, so no prompt is all zeros.
        text = task.new_zeros(1, PROMPT_TOKENS, task.shape[-1])
        if given.prompt:
            text = _embedded(self.base, given.prompt).to(task)
        return torch.cat([text.expand(len(task), -1, -1), task], dim=1)

    def forward(self, noisy: Tensor, sigma: Tensor, given: Conditions) -> Tensor:
        return noisy - sigma.view(-1, 1, 1, 1, 1) * self.transformed(noisy, sigma, given)

    def latents_of(self, correction: Tensor) -> Tensor:
        return self.autoencoder.encode(correction / CORRECTION_UNIT)

    def correction_of(self, latents: Tensor, given: Conditions) -> Tensor:
        return CORRECTION_UNIT * self.autoencoder.decode(latents).float()
