"""Attention for our small networks."""

from torch import Tensor
from torch.nn import functional


def attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """Each is (batch, heads, tokens, width)."""
    if query.device.type != "cpu":
        return functional.scaled_dot_product_attention(query, key, value)
    # On a CPU, torch's fused attention runs at under half this speed.
    return (query * query.shape[-1] ** -0.5 @ key.mT).softmax(dim=-1) @ value
