"""Colour spaces: between a source's code values and linear Rec.709, where light is added.

Colours outside Rec.709 are kept as negative values, so no gamut is lost.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import cv2
import numpy as np
from numba import njit

from relight.arrays import Array
from relight.errors import RelightError
from relight.footage import curves
from relight.footage.source import as_float

Transform = Callable[[Array], Array]

WORKING_SPACE = "Linear Rec.709 (sRGB)"
SHORT_NAMES = {
    "s-log3": "S-Log3 S-Gamut3.Cine",
    "logc": "ARRI LogC3 (EI800)",
    "logc3": "ARRI LogC3 (EI800)",
    "logc4": "ARRI LogC4",
    "v-log": "V-Log V-Gamut",
}
REC2020_TO_709 = np.array(
    [
        [1.660491, -0.587641, -0.07285],
        [-0.12455, 1.132899, -0.008349],
        [-0.018151, -0.100579, 1.11873],
    ]
)
_DECODE_8 = curves.srgb_to_linear(np.arange(256) / 255).astype(np.float32)
_DECODE_16 = curves.srgb_to_linear(np.arange(65536) / 65535).astype(np.float32)
_STEPS = 16384
_ENCODE = curves.linear_to_srgb(np.arange(_STEPS + 2) / _STEPS).astype(np.float32)


@dataclass(frozen=True)
class ColorSpace:
    """`white` is the most light that the space can hold, if it has such a limit."""

    name: str
    decode: Transform
    encode: Transform
    white: float | None = None
    is_linear: bool = False

    def to_linear(self, codes: Array) -> Array:
        if self is SRGB and codes.dtype == np.uint8:
            return cv2.LUT(codes, _DECODE_8)
        if self is SRGB and codes.dtype == np.uint16:
            return _DECODE_16[codes]
        return self.decode(as_float(codes)).astype(np.float32, copy=False)

    def with_change(self, codes: Array, before: Array, after: Array) -> Array:
        """`codes` as floats, moved as their light moved. Unchanged light keeps its exact code."""
        if self is SRGB and codes.dtype.kind == "u":
            top = np.float32(np.iinfo(codes.dtype).max)
            return _srgb_with_change(codes.ravel(), top, before.ravel(), after.ravel()).reshape(
                codes.shape
            )
        change = (
            self.encode(after - before)
            if self.is_linear
            else self.encode(after) - self.encode(before)
        )
        moved = (as_float(codes) + change).astype(np.float32, copy=False)
        return moved if codes.dtype.kind == "f" else moved.clip(0, 1)


@njit(cache=True, nogil=True, error_model="numpy")
def _srgb_with_change(codes: Array, top: Any, before: Array, after: Array) -> Array:
    moved = np.empty(len(codes), np.float32)
    for n in range(len(codes)):
        place = min(max(np.float32(0), after[n]), np.float32(1)) * np.float32(_STEPS)
        step = min(np.uint32(np.int32(place)), np.uint32(_STEPS))
        low, high = _ENCODE[step], _ENCODE[step + np.uint32(1)]
        changed = low + (place - np.floor(place)) * (high - low)
        moved[n] = np.float32(codes[n]) / top if after[n] == before[n] else changed
    return moved


def _hdr(name: str, decode: Transform, encode: Transform, primaries: Array) -> ColorSpace:
    back = np.linalg.inv(primaries)
    return ColorSpace(
        name,
        lambda codes: cv2.transform(decode(codes), primaries),
        lambda light: encode(cv2.transform(light, back)),
        white=float(decode(np.array(1.0))),
    )


SRGB = ColorSpace("sRGB", curves.srgb_to_linear, curves.linear_to_srgb, white=1.0)
LINEAR = ColorSpace("linear", np.asarray, np.asarray, is_linear=True)
BUILT_IN = [
    SRGB,
    LINEAR,
    _hdr("PQ", curves.pq_to_linear, curves.linear_to_pq, REC2020_TO_709),
    _hdr("HLG", curves.hlg_to_linear, curves.linear_to_hlg, REC2020_TO_709),
    _hdr("PQ Rec.709", curves.pq_to_linear, curves.linear_to_pq, np.eye(3)),
    _hdr("HLG Rec.709", curves.hlg_to_linear, curves.linear_to_hlg, np.eye(3)),
]


@cache
def ocio_config() -> Any:
    import PyOpenColorIO

    return PyOpenColorIO.Config.CreateFromBuiltinConfig("studio-config-latest")


def ocio_transform(*steps: Any) -> Transform:
    processor = ocio_config().getProcessor(*steps).getDefaultCPUProcessor()

    def apply(pixels: Array) -> Array:
        changed = np.array(pixels, np.float32, order="C")
        processor.applyRGB(changed)
        return changed

    return apply


def space_names() -> list[str]:
    named = [space.getName() for space in ocio_config().getColorSpaces() if not space.isData()]
    return [space.name for space in BUILT_IN] + named


@cache
def find_space(name: str) -> ColorSpace:
    for space in BUILT_IN:
        if space.name.lower() == name.lower():
            return space
    found = ocio_config().getColorSpace(SHORT_NAMES.get(name.lower(), name))
    if found is None or found.isData():
        raise RelightError(
            f'unknown colour space "{name}"; choose from: {", ".join(space_names())}'
        )
    name, encoding = found.getName(), found.getEncoding()
    decode, encode = ocio_transform(name, WORKING_SPACE), ocio_transform(WORKING_SPACE, name)
    white = None if encoding.endswith("linear") else float(decode(np.ones((1, 3))).max())
    return ColorSpace(name, decode, encode, white, is_linear=white is None)
