"""Transfer curves between code values and linear light, where diffuse white is 1."""

import numpy as np

from relight.arrays import Array

# ITU-R BT.2408 puts diffuse white at 203 nits in PQ, and at a 75% signal in HLG.
PQ_WHITE = 203 / 10_000
PQ_M1, PQ_M2 = 2610 / 16384, 2523 / 32
PQ_C1, PQ_C2, PQ_C3 = 3424 / 4096, 2413 / 128, 2392 / 128
HLG_A, HLG_B, HLG_C = 0.17883277, 0.28466892, 0.55991073
HLG_WHITE = 0.26496256


def srgb_to_linear(code: Array) -> Array:
    curved = ((np.maximum(code, 0.04045) + 0.055) / 1.055) ** 2.4
    return np.where(code <= 0.04045, code / 12.92, curved)


def linear_to_srgb(light: Array) -> Array:
    curved = 1.055 * np.maximum(light, 0.0031308) ** (1 / 2.4) - 0.055
    return np.where(light <= 0.0031308, light * 12.92, curved)


def pq_to_linear(code: Array) -> Array:
    root = np.clip(code, 0, 1) ** (1 / PQ_M2)
    return (np.maximum(root - PQ_C1, 0) / (PQ_C2 - PQ_C3 * root)) ** (1 / PQ_M1) / PQ_WHITE


def linear_to_pq(light: Array) -> Array:
    root = (np.maximum(light, 0) * PQ_WHITE) ** PQ_M1
    return ((PQ_C1 + PQ_C2 * root) / (1 + PQ_C3 * root)) ** PQ_M2


def hlg_to_linear(code: Array) -> Array:
    upper = (np.exp((code - HLG_C) / HLG_A) + HLG_B) / 12
    return np.where(code <= 0.5, code**2 / 3, upper) / HLG_WHITE


def linear_to_hlg(light: Array) -> Array:
    scene = np.maximum(light, 0) * HLG_WHITE
    upper = HLG_A * np.log(np.maximum(12 * scene - HLG_B, 1e-6)) + HLG_C
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), upper)
