"""The preview: physical shading of the estimated scene, one light at a time."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numba import njit

from relight.arrays import Array
from relight.rig import Lamp
from relight.scene.geometry import Geometry
from relight.shading.emission import beam, emitter
from relight.shading.shadows import visibility

# One gloss for everything, near that of skin, since none is estimated.
ROUGHNESS = 0.55
REFLECTANCE = 0.02
# Estimated normals are a little off, so the terminator is rounded over this range of cosines.
TERMINATOR = 0.25


@dataclass(frozen=True)
class Shade:
    """What one lamp does at the working size. Maps are (h, w), for a white lamp of intensity 1."""

    lamp: Lamp
    diffuse: Array  # irradiance, without albedo
    specular: Array  # radiance
    reach: Array  # irradiance on a surface facing the lamp, with nothing in between
    mask: Array  # 0..1: where the lamp may act at all; not yet applied to the others

    @property
    def power(self) -> Array:
        return (self.lamp.color * self.lamp.intensity).astype(np.float32)


def shade(geometry: Geometry, lamp: Lamp, matte: Array | None = None) -> Shade:
    """`lamp` is in this frame's camera axes. `matte` limits it, from 0 to 1."""
    height, width = geometry.depth.shape
    source = emitter(lamp)
    rays = geometry.lens.rays(width, height)
    maps = _reflect(geometry.depth, geometry.normals, rays, tuple(source))
    diffuse, specular, reach = cv2.split(maps)
    specular *= np.float32(lamp.specular if lamp.intensity > 0 else 0)
    if lamp.shadow > 0:
        seen = 1 - np.float32(lamp.shadow) * (1 - visibility(geometry, source))
        seen = _enlarged(seen, geometry.half_size[0], geometry.depth)
        diffuse *= seen
        specular *= seen
    mask = geometry.solid if matte is None else geometry.solid * matte
    return Shade(lamp, diffuse, specular, reach, mask)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _reflect(depth: Array, normals: Array, rays: Array, lamp: Any) -> Array:
    f = np.float32
    # One output array, and the lamp as plain numbers, let the compiler vectorise the loop.
    maps = np.empty((*depth.shape, 3), f)
    out, z, n, ray = maps.ravel(), depth.ravel(), normals.ravel(), rays.ravel()
    alpha_squared = f(ROUGHNESS**4)
    for i in range(len(z)):
        nx, ny, nz, rx, ry = n[3 * i], n[3 * i + 1], n[3 * i + 2], ray[3 * i], ray[3 * i + 1]
        lx, ly, lz = lamp[0] - rx * z[i], lamp[1] - ry * z[i], lamp[2] - z[i]
        squared = lx * lx + ly * ly + lz * lz + f(1e-8)
        inverse = f(1) / np.sqrt(squared)
        lx, ly, lz = lx * inverse, ly * inverse, lz * inverse
        # Within its own radius a lamp gets no brighter.
        light = beam(lamp, lx, ly, lz) / max(squared, lamp[9] * lamp[9], f(1e-3))
        cosine = nx * lx + ny * ly + nz * lz
        wrap = min(f(TERMINATOR) + f(0.5) * lamp[9] * inverse, f(1))
        rounded = max(cosine + wrap, f(0)) ** 2 / (f(4) * wrap) if cosine < wrap else cosine

        # GGX with Schlick's Fresnel term, which is what makes a rim of a light from behind.
        to_eye = f(-1) / np.sqrt(rx * rx + ry * ry + f(1))
        facing = (nx * rx + ny * ry + nz) * to_eye
        halfway = np.sqrt(max(f(0.5) + f(0.5) * (lx * rx + ly * ry + lz) * to_eye, f(1e-4)))
        aligned = min(max((cosine + facing) / (f(2) * halfway), f(0)), f(1))
        lobe = alpha_squared / (aligned * aligned * (alpha_squared - f(1)) + f(1)) ** 2
        grazing = (f(1) - halfway) * (f(1) - halfway)
        fresnel = f(REFLECTANCE) + f(0.5) * grazing * grazing * (f(1) - halfway)
        lit, shown = max(cosine, f(0)), max(facing, f(0))
        masking = lit / (f(4) * (f(0.8) * lit + f(0.2)) * (f(0.8) * shown + f(0.2)))
        out[3 * i], out[3 * i + 2] = light * rounded, light
        out[3 * i + 1] = light * lobe * fresnel * masking
    return maps


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _enlarged(half: Array, half_depth: Array, depth: Array) -> Array:
    """A half-size map at full size, from those neighbours that are on the same surface."""
    full = np.empty_like(depth)
    last_row, last_column = half.shape[0] - 1, half.shape[1] - 1
    for row in range(depth.shape[0]):
        rows = np.uint32(row >> 1), np.uint32(min((row + 1) >> 1, last_row))
        for column in range(depth.shape[1]):
            columns = np.uint32(column >> 1), np.uint32(min((column + 1) >> 1, last_column))
            total, weights, z = np.float32(0), np.float32(0), depth[row, column]
            for y in rows:
                for x in columns:
                    weight = np.float32(1) / (np.float32(0.03) * z + abs(half_depth[y, x] - z))
                    total += weight * half[y, x]
                    weights += weight
            full[row, column] = total / weights
    return full
