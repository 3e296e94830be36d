"""The paper's model: a Wan video transformer with a Light Image Adapter and LoRA."""

import copy
from pathlib import Path
from typing import NamedTuple

import torch
from diffusers import FlowMatchEulerDiscreteScheduler, WanTransformer3DModel
from peft import LoraConfig, inject_adapter_in_model
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from relight.dit.autoencoder import LATENT_CHANNELS, LightAutoencoder
from relight.errors import RelightError
from relight.files import replacing

FORMAT = {"relight_model": "1"}
CONTEXT_WIDTH = 32
GUIDES = 3


class Conditions(NamedTuple):
    """Latents, each (batch, channels, N+1, height, width)."""

    plate: Tensor
    guides: Tensor  # the preview and the geometry it came from
    mpli: Tensor
    withheld: Tensor  # (batch,) bool: the preview is blank, so the whole layer is wanted


class AdapterDiT(nn.Module):
    """Starts as the base model; `add_adapter` makes it the paper's."""

    def __init__(self) -> None:
        super().__init__()
        self.autoencoder = LightAutoencoder()
        self.transformer = WanTransformer3DModel(
            num_layers=4,
            num_attention_heads=4,
            attention_head_dim=32,
            ffn_dim=384,
            in_channels=LATENT_CHANNELS,
            out_channels=LATENT_CHANNELS,
            text_dim=CONTEXT_WIDTH,
            freq_dim=32,
        )
        patches = self.transformer.patch_embedding
        self.guide_embedding = nn.Conv3d(
            GUIDES * LATENT_CHANNELS, patches.out_channels, patches.kernel_size, patches.stride
        )
        # Where Wan reads a prompt, this model reads which of its two tasks it has.
        self.task = nn.Embedding(2, CONTEXT_WIDTH)
        self.light_adapter: nn.Module | None = None
        nn.init.zeros_(self.transformer.proj_out.weight)
        nn.init.zeros_(self.transformer.proj_out.bias)

    def add_adapter(self) -> None:
        """Section 4.3: train only 3D attention, LoRA after it, and a copied patch embedding."""
        self.light_adapter = copy.deepcopy(self.transformer.patch_embedding)
        lora = LoraConfig(r=16, lora_alpha=16, target_modules=["attn1.to_out.0"])
        inject_adapter_in_model(lora, self.transformer)
        for name, weight in self.named_parameters():
            weight.requires_grad_(".attn1." in name or name.startswith("light_adapter"))

    def forward(self, noisy: Tensor, sigma: Tensor, given: Conditions) -> Tensor:
        """The clean latents, from latents that are a share `sigma` noise.

        This calls the transformer's parts in its own order, to add tokens between its blocks.
        """
        wan = self.transformer
        share = sigma.view(-1, 1, 1, 1, 1)
        # Pure noise says nothing, and would only make the first step blotchy.
        informative = noisy * (1 - share) / ((1 - share) ** 2 + share**2)
        joined = torch.cat([informative, given.plate], dim=2)
        patches = wan.patch_embedding(joined)
        guides = self.guide_embedding(given.guides)
        tokens = _tokens(patches + torch.cat([guides, torch.zeros_like(guides)], dim=2))
        light = tokens.new_zeros(())
        if self.light_adapter is not None:
            light = _tokens(self.light_adapter(given.mpli)).repeat(1, 2, 1)
        time, modulation, context, _ = wan.condition_embedder(
            1000 * sigma, self.task(given.withheld.long())[:, None]
        )
        rotary = wan.rope(joined)
        for block in wan.blocks:
            tokens = block(tokens + light, context, modulation.unflatten(1, (6, -1)), rotary)
        shift, scale = (wan.scale_shift_table + time[:, None]).chunk(2, dim=1)
        generated = wan.proj_out(wan.norm_out(tokens.chunk(2, dim=1)[0]) * (1 + scale) + shift)
        blocks = generated.view(len(noisy), *guides.shape[2:], 2, 2, -1)
        return blocks.permute(0, 6, 1, 2, 4, 3, 5).reshape(noisy.shape)

    def sample(self, given: Conditions, sigmas: tuple[float, ...], seed: int) -> Tensor:
        """Flow matching with Euler steps, from noise at sigma 1 to the decoded video."""
        scheduler = FlowMatchEulerDiscreteScheduler()
        scheduler.set_timesteps(sigmas=list(sigmas), device=given.plate.device)
        latents = steady_noise(given.plate, torch.Generator().manual_seed(seed % 2**63))
        for timestep, sigma in zip(scheduler.timesteps, scheduler.sigmas, strict=False):
            clean = self(latents, sigma.expand(len(latents)), given)
            latents = scheduler.step((latents - clean) / sigma, timestep, latents).prev_sample
        return self.autoencoder.decode(latents)

    def save(self, path: Path) -> None:
        weights = {name: w.half().contiguous().cpu() for name, w in self.state_dict().items()}
        with replacing(path) as partial:
            save_file(weights, partial, FORMAT)

    @classmethod
    def load(cls, path: Path) -> "AdapterDiT":
        model = cls()
        try:
            with safe_open(path, "pt") as file:
                if file.metadata() != FORMAT:
                    raise RelightError(f"{path}: not a Relight model of version 1")
            weights = load_file(path)
            if "light_adapter.weight" in weights:
                model.add_adapter()
            model.load_state_dict(weights)
        except (OSError, SafetensorError, RuntimeError) as error:
            raise RelightError(f"{path}: not a readable Relight model") from error
        return model


def steady_noise(like: Tensor, generator: torch.Generator | None = None) -> Tensor:
    """The same noise on every frame, so it cannot flicker or depend on where a range starts."""
    return torch.randn(like[:, :, :1].shape, generator=generator).to(like).expand_as(like)


def _tokens(patches: Tensor) -> Tensor:
    return patches.flatten(2).transpose(1, 2).contiguous()
