"""The paper's model: a Wan video transformer with a Light Image Adapter and LoRA."""

import copy
from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from diffusers import FlowMatchEulerDiscreteScheduler, WanTransformer3DModel
from peft import LoraConfig, inject_adapter_in_model
from torch import Tensor, nn

from relight.dit.autoencoder import GROUP, Autoencoder
from relight.dit.inputs import CHANNELS, Plan


class Conditions(NamedTuple):
    """Latents are (batch, channels, N+1, height, width)."""

    plate: Tensor
    guides: Tensor  # the plate, the preview and the geometry it came from
    mpli: Tensor
    pictures: Tensor  # the guides before they were encoded
    withheld: Tensor  # (batch,) bool: the preview is blank, so the whole layer is wanted
    prompt: str = ""


class AdapterDiT(nn.Module, ABC):
    """What both configurations share. Starts as a base; `add_adapter` makes it the paper's."""

    plan: Plan
    lora_rank: int
    base = ""  # the pretrained pipeline that it is built on, if any

    def __init__(self, autoencoder: Autoencoder, transformer: WanTransformer3DModel) -> None:
        super().__init__()
        self.autoencoder, self.transformer = autoencoder, transformer
        patches = transformer.patch_embedding
        guides = CHANNELS // 3 * patches.in_channels
        self.guide_embedding = nn.Conv3d(
            guides, patches.out_channels, patches.kernel_size, patches.stride
        )
        # One more token beside the prompt, which says whether the preview is withheld.
        self.task = nn.Embedding(2, transformer.config.text_dim)
        self.light_adapter: nn.Module | None = None
        self.planes = GROUP

    @abstractmethod
    def forward(self, noisy: Tensor, sigma: Tensor, given: Conditions) -> Tensor:
        """The clean latents, from latents that are a share `sigma` noise."""

    @abstractmethod
    def latents_of(self, correction: Tensor) -> Tensor: ...

    @abstractmethod
    def correction_of(self, latents: Tensor, given: Conditions) -> Tensor: ...

    def gain(self, given: Conditions) -> Tensor:
        """(batch, 1, 1, 1, 1): what the corrected light is then multiplied by."""
        return given.pictures.new_ones(len(given.pictures), 1, 1, 1, 1)

    def add_adapter(self, planes: int = GROUP, zeroed: bool = False) -> None:
        """Section 4.3: train only 3D attention, LoRA after it, and a copied patch embedding."""
        adapter = copy.deepcopy(self.transformer.patch_embedding)
        groups = max(planes // GROUP, 1)
        adapter.weight = nn.Parameter(adapter.weight.repeat(1, groups, 1, 1, 1) / groups)
        if zeroed:
            nn.init.zeros_(adapter.weight)
            nn.init.zeros_(adapter.bias)
        self.light_adapter, self.planes = adapter, planes
        rank = self.lora_rank
        lora = LoraConfig(r=rank, lora_alpha=rank, target_modules=["attn1.to_out.0"])
        inject_adapter_in_model(lora, self.transformer)
        for name, weight in self.named_parameters():
            weight.requires_grad_(self.is_adapted(name))

    def is_adapted(self, weight: str) -> bool:
        return ".attn1." in weight or weight.startswith("light_adapter.")

    def own_weights(self) -> dict[str, Tensor]:
        """What a weights file holds."""
        return self.state_dict()

    def context(self, given: Conditions) -> Tensor:
        return self.task(given.withheld.long())[:, None]

    def transformed(self, latents: Tensor, sigma: Tensor, given: Conditions) -> Tensor:
        """The transformer's own forward pass, spelt out so as to add tokens between its blocks."""
        wan = self.transformer
        joined = torch.cat([latents, given.plate], dim=2)
        guides = self.guide_embedding(given.guides)
        patches = wan.patch_embedding(joined) + torch.cat([guides, torch.zeros_like(guides)], dim=2)
        tokens = _tokens(patches)
        light = tokens.new_zeros(())
        if self.light_adapter is not None:
            light = _tokens(self.light_adapter(given.mpli)).repeat(1, 2, 1)
        time, modulation, context, _ = wan.condition_embedder(1000 * sigma, self.context(given))
        rotary = wan.rope(joined)
        for block in wan.blocks:
            tokens = block(tokens + light, context, modulation.unflatten(1, (6, -1)), rotary)
        shift, scale = (wan.scale_shift_table + time[:, None]).chunk(2, dim=1)
        generated = wan.proj_out(wan.norm_out(tokens.chunk(2, dim=1)[0]) * (1 + scale) + shift)
        blocks = generated.float().view(len(latents), *guides.shape[2:], 2, 2, -1)
        return blocks.permute(0, 6, 1, 2, 4, 3, 5).reshape(latents.shape)

    def sample(self, given: Conditions, sigmas: tuple[float, ...], seed: int) -> Tensor:
        """Flow matching with Euler steps, from noise at sigma 1 to the correction."""
        scheduler = FlowMatchEulerDiscreteScheduler()
        scheduler.set_timesteps(sigmas=list(sigmas), device=given.plate.device)
        generator = torch.Generator().manual_seed(seed % 2**63)
        latents = steady_noise(given.plate[:1], generator).expand_as(given.plate)
        for timestep, sigma in zip(scheduler.timesteps, scheduler.sigmas, strict=False):
            clean = self(latents, sigma.expand(len(latents)), given)
            latents = scheduler.step((latents - clean) / sigma, timestep, latents).prev_sample
        return self.correction_of(latents, given)


def steady_noise(like: Tensor, generator: torch.Generator | None = None) -> Tensor:
    """The same noise on every frame, so it cannot flicker or depend on where a range starts."""
    noise = torch.randn(like[:, :, :1].shape, generator=generator)
    return noise.to(like.device).expand(like.shape)


def _tokens(patches: Tensor) -> Tensor:
    return patches.flatten(2).transpose(1, 2).contiguous()
