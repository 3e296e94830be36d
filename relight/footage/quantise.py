"""From float pixels to integer codes."""

from functools import lru_cache

import numpy as np

from relight.arrays import Array


@lru_cache(maxsize=4)
def _threshold_noise(height: int, width: int) -> Array:
    """Interleaved gradient noise in -0.49..0.49: too fine to see, and the same on every frame."""
    y, x = np.ogrid[:height, :width]
    noise = (52.9829189 * ((0.06711056 * x + 0.00583715 * y) % 1)) % 1
    return (0.98 * (noise - 0.5)).astype(np.float32)


def quantised(levels: Array, bits: int) -> Array:
    """`levels` rounded, with dither at 8 bits. A whole number always stays as it is."""
    if bits == 8:
        noise = _threshold_noise(*levels.shape[:2])
        levels = levels + (noise if levels.ndim == 2 else noise[..., None])
    return (
        (levels + np.float32(0.5)).clip(0, 2**bits - 1).astype(np.uint8 if bits == 8 else np.uint16)
    )
