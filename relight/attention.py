"""Attention for our small networks."""

import torch
from torch import Tensor
from torch.nn import functional

CACHEFUL = 512  # queries whose scores stay in a CPU's cache


def attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """Each is (batch, heads, tokens, width)."""
    if query.device.type != "cpu":
        return functional.scaled_dot_product_attention(query, key, value)
    # On a CPU, torch's fused attention runs at under half this speed.
    queries = (query * query.shape[-1] ** -0.5).split(CACHEFUL, dim=2)
    return torch.cat([(some @ key.mT).softmax(dim=-1) @ value for some in queries], dim=2)
