"""The small configuration, which is trained from nothing and ships with the product."""

from typing import Any

import torch
from diffusers import WanTransformer3DModel
from torch import Tensor, nn

from relight.attention import attend
from relight.dit.autoencoder import LATENT_CHANNELS, LightAutoencoder
from relight.dit.finishing import Finisher, Leveller, Sharpener
from relight.dit.inputs import Plan
from relight.dit.model import AdapterDiT, Conditions


class QuickAttention:
    """A diffusers attention processor that gives Wan's own result in less time on a CPU."""

    def __call__(
        self, layer: Any, tokens: Tensor, context: Tensor | None, mask: None, rotary: Any
    ) -> Tensor:
        if context is not None:
            # The context is one token, so it gets all the attention.
            return layer.to_out[0](layer.to_v(context))
        value = layer.to_v(tokens).unflatten(2, (layer.heads, -1))
        turn = torch.complex(rotary[0][..., ::2], rotary[1][..., 1::2])

        def turned(heads: Tensor) -> Tensor:
            pairs = torch.view_as_complex(heads.unflatten(2, (layer.heads, -1, 2)))
            return torch.view_as_real(pairs * turn).flatten(3).to(value.dtype)

        query = turned(layer.norm_q(layer.to_q(tokens).float()))
        key = turned(layer.norm_k(layer.to_k(tokens).float()))
        attended = attend(*(part.transpose(1, 2) for part in (query, key, value)))
        return layer.to_out[0](attended.transpose(1, 2).flatten(2))


class BuiltInDiT(AdapterDiT):
    """Predicts the clean latents rather than a velocity, and starts by changing nothing."""

    plan = Plan(
        pixels={"draft": 96 * 56, "final": 192 * 112},
        sigmas={"draft": (1.0,), "final": (1.0,)},  # a second step measured no better
        multiple=8,
        together=4,
    )
    lora_rank = 16
    autoencoder: LightAutoencoder

    def __init__(self) -> None:
        transformer = WanTransformer3DModel(
            num_layers=4,
            num_attention_heads=2,
            attention_head_dim=64,
            ffn_dim=384,
            in_channels=LATENT_CHANNELS,
            out_channels=LATENT_CHANNELS,
            text_dim=32,
            freq_dim=32,
        )
        transformer.set_attn_processor(QuickAttention())
        super().__init__(LightAutoencoder(), transformer)
        self.sharpener, self.finisher, self.leveller = Sharpener(), Finisher(), Leveller()
        nn.init.zeros_(transformer.proj_out.weight)
        nn.init.zeros_(transformer.proj_out.bias)

    def forward(self, noisy: Tensor, sigma: Tensor, given: Conditions) -> Tensor:
        share = sigma.view(-1, 1, 1, 1, 1)
        # Pure noise says nothing, and would only make the first step blotchy.
        informative = noisy * (1 - share) / ((1 - share) ** 2 + share**2)
        return self.transformed(informative, sigma, given)

    def latents_of(self, correction: Tensor) -> Tensor:
        return self.autoencoder.encode(correction)

    def gain(self, given: Conditions) -> Tensor:
        return self.leveller(given)

    def correction_of(self, latents: Tensor, given: Conditions) -> Tensor:
        correction = self.sharpener(self.autoencoder.decode(latents), given.pictures)
        is_draft = correction.shape[-2:].numel() < 2 * self.plan.pixels["draft"]
        return correction if is_draft else self.finisher(correction, given)
