"""Tidying one estimate: edges onto the plate's edges, and depth that agrees with the normals."""

import cv2
import numpy as np
from numba import njit

from relight.arrays import Array, smoothstep, unit_vectors
from relight.scene.estimator import LOG_DEPTH, LOG_SHADING, NORMALS, SKY
from relight.scene.geometry import Lens

# A change of log depth over a few pixels that is an edge between two things, not a slope.
EDGE = 0.12
SNAP_REACH = 4
RIDGE_WIDTH, RIDGE_HEIGHT = 11, 0.3  # pixels, and log depth
ROUNDING = 3
CREASE_WIDTH = 11
SHADING_DOUBT = 0.2
# Typical local errors of the estimate: in log depth, and in the slope of a normal.
DEPTH_ERROR, SLOPE_ERROR = 0.02, 0.3


def tidied(maps: Array, image: Array, lens: Lens) -> Array:
    maps = maps.copy()
    maps[..., LOG_DEPTH] = log_depth = _without_ridges(np.ascontiguousarray(maps[..., LOG_DEPTH]))
    window = np.ones((5, 5), np.uint8)
    near, far = cv2.erode(log_depth, window), cv2.dilate(log_depth, window)
    maps = _snapped(maps, image, far - near)
    maps[..., LOG_DEPTH] = _integrated(maps, lens)
    maps[..., LOG_SHADING] = _cautious(np.ascontiguousarray(maps[..., LOG_SHADING]), maps[..., SKY])
    return maps


def _cautious(log_shading: Array, sky: Array) -> Array:
    """The part of the existing shading that is safe to divide out.

    Eyes, nostrils and creases are dark under any light, and finer than the normals could redraw.
    """
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (CREASE_WIDTH,) * 2)
    broad = cv2.morphologyEx(log_shading, cv2.MORPH_CLOSE, disc)
    typical = float(np.log(np.average(np.exp(broad), weights=1.001 - sky)))
    return broad + SHADING_DOUBT * (typical - broad)


def _without_ridges(log_depth: Array) -> Array:
    """A network overshoots along a silhouette, and that thin ridge would shadow what it outlines.

    A truly thin thing stands much further out from what lies around it, and stays.
    """
    ridge = cv2.morphologyEx(log_depth, cv2.MORPH_BLACKHAT, np.ones((RIDGE_WIDTH,) * 2, np.uint8))
    return log_depth + ridge * smoothstep(1.3 * RIDGE_HEIGHT, RIDGE_HEIGHT, ridge)


def rounded(normals: Array, log_depth: Array) -> Array:
    """A surface turns away at its silhouette, faster than estimates show. Rim light lands there."""
    step = cv2.dilate(log_depth, np.ones((7, 7), np.uint8)) - log_depth
    soft = cv2.GaussianBlur(log_depth, (7, 7), 1.6)
    nearness = np.maximum(soft - log_depth, 0) / (step + 1e-3) * smoothstep(EDGE, 2 * EDGE, step)
    outward = unit_vectors(np.dstack([*np.gradient(soft)[::-1], 0 * soft]))
    return normals + (ROUNDING * nearness)[..., None] * outward


def separated(log_depth: Array) -> Array:
    """Each pixel of a silhouette moved to one side of it.

    Left in between, it would hang in the air behind the subject, where a back light burns it out.
    """
    close, wide = np.ones((5, 5), np.uint8), np.ones((13, 13), np.uint8)
    near, far = cv2.erode(log_depth, close), cv2.dilate(log_depth, close)
    step = far - near
    # On a slope, depth goes on changing beyond the window.
    abruptness = step / (cv2.morphologyEx(log_depth, cv2.MORPH_GRADIENT, wide) + 1e-6)
    share = smoothstep(EDGE, 2 * EDGE, step) * smoothstep(0.35, 0.5, abruptness)
    return log_depth + share * (np.where(log_depth < near + 0.4 * step, near, far) - log_depth)


@njit(cache=True, nogil=True, fastmath=True)
def _snapped(maps: Array, image: Array, unevenness: Array) -> Array:
    """At a depth edge, take the maps of nearby pixels of the same colour that are clear of it."""
    height, width, channels = maps.shape
    result = maps.copy()
    total = np.zeros(channels, np.float32)
    for y in range(height):
        for x in range(width):
            doubt = min(unevenness[y, x] / EDGE - 1, 1.0)
            if doubt <= 0:
                continue
            total[:] = 0
            weights = 0.0
            for v in range(max(y - SNAP_REACH, 0), min(y + SNAP_REACH + 1, height)):
                for u in range(max(x - SNAP_REACH, 0), min(x + SNAP_REACH + 1, width)):
                    unlike = 0.0
                    for c in range(3):
                        unlike += (float(image[v, u, c]) - float(image[y, x, c])) ** 2
                    apart = 1 + ((v - y) ** 2 + (u - x) ** 2) / 4
                    on_edge = 1 + (unevenness[v, u] / EDGE) ** 2
                    weight = 1 / (apart * (1 + unlike / 300) ** 3 * on_edge)
                    weights += weight
                    for c in range(channels):
                        total[c] += weight * maps[v, u, c]
            for c in range(channels):
                result[y, x, c] += doubt * (total[c] / weights - maps[y, x, c])
    return result


def _integrated(maps: Array, lens: Lens) -> Array:
    """Log depth whose local slopes are the normals', and whose large shapes are its own."""
    height, width = maps.shape[:2]
    log_depth, normals = maps[..., LOG_DEPTH], maps[..., NORMALS]
    facing = np.maximum(-np.einsum("ijk,ijk->ij", normals, lens.rays(width, height)), 0.2)
    pitch = 2 * lens.half_width / width, 2 * lens.half_height / height
    misfits = np.zeros((2, height, width), np.float32)
    slopes = normals[..., :2] / facing[..., None] * np.array(pitch, np.float32)
    misfits[0, :, :-1] = (slopes[:, 1:, 0] + slopes[:, :-1, 0]) / 2 - np.diff(log_depth, axis=1)
    misfits[1, :-1] = (slopes[1:, :, 1] + slopes[:-1, :, 1]) / 2 - np.diff(log_depth, axis=0)
    links = smoothstep(0.03, 0.01, np.abs(misfits))
    links[0, :, -1] = links[1, -1] = 0
    # Normals rule over as many pixels as it takes for their error to add up to the depth's. Through
    # a long lens a whole face is flatter than that error, so there they rule almost alone.
    reach = DEPTH_ERROR / (SLOPE_ERROR * pitch[0])
    return log_depth + _solved(misfits, links, reach**-2)


def _solved(misfits: Array, links: Array, stiffness: float) -> Array:
    """A screened Poisson solve, coarse to fine. Entries join a pixel to its right, and down."""
    change = np.zeros(misfits.shape[1:], np.float32)
    if stiffness < 0.02 and misfits.shape[1] % 2 == misfits.shape[2] % 2 == 0:

        def next_in_line(pairs: Array) -> Array:
            return np.stack([pairs[0, ::2, 1::2], pairs[1, 1::2, ::2]])

        coarse_misfits = misfits[:, ::2, ::2] + next_in_line(misfits)
        coarse = _solved(coarse_misfits, links[:, ::2, ::2] * next_in_line(links), 4 * stiffness)
        change = cv2.resize(coarse, change.shape[::-1], interpolation=cv2.INTER_NEAREST)
    pulls, links = (np.pad(pairs, ((0, 0), (1, 0), (1, 0))) for pairs in (misfits * links, links))
    push = pulls[0, 1:, :-1] - pulls[0, 1:, 1:] + pulls[1, :-1, 1:] - pulls[1, 1:, 1:]
    total = links[0, 1:, :-1] + links[0, 1:, 1:] + links[1, :-1, 1:] + links[1, 1:, 1:]
    share = 1 / (total + np.float32(stiffness))
    return _relaxed(np.pad(change, 1), links[0], links[1], push, share)[1:-1, 1:-1]


@njit(cache=True, nogil=True, fastmath=True)
def _relaxed(change: Array, across: Array, down: Array, push: Array, share: Array) -> Array:
    """Red-black sweeps. `change`, `across` and `down` have a border of one pixel."""
    for sweep in range(32):
        for y in range(1, push.shape[0] + 1):
            for x in range(1 + (y + sweep) % 2, push.shape[1] + 1, 2):
                pulled = across[y, x - 1] * change[y, x - 1] + across[y, x] * change[y, x + 1]
                pulled += down[y - 1, x] * change[y - 1, x] + down[y, x] * change[y + 1, x]
                settled = (pulled + push[y - 1, x - 1]) * share[y - 1, x - 1]
                change[y, x] += np.float32(1.6) * (settled - change[y, x])
    return change
