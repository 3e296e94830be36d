"""The array type used throughout; docstrings give shapes and units."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

LUMA = np.array([0.2126, 0.7152, 0.0722], np.float32)


def unit_vectors(vectors: Array) -> Array:
    """`vectors` scaled to length 1 along the last axis; a zero vector stays zero."""
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    return vectors / np.maximum(lengths, 1e-12)[..., None]


def smoothstep(low: float, high: float, values: Array) -> Array:
    share = np.clip((values - low) / (high - low), 0, 1)
    return share * share * (3 - 2 * share)
