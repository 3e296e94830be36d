"""Views: how footage in any colour space is shown on an sRGB screen."""

from pathlib import Path

import cv2
import numpy as np

from relight.arrays import Array
from relight.errors import RelightError
from relight.footage import curves
from relight.footage.color import (
    SRGB,
    WORKING_SPACE,
    ColorSpace,
    Transform,
    ocio_config,
    ocio_transform,
)
from relight.footage.source import as_float


def view_names() -> list[str]:
    return [view for view in ocio_config().getViews("sRGB - Display") if view != "Raw"]


def display_transform(space: ColorSpace, view: str | None = None) -> Transform:
    """From `space`'s codes to sRGB's, through a named view, a .cube file, or a plain curve."""

    def plain(codes: Array) -> Array:
        if space is SRGB:
            return codes
        light = np.maximum(space.to_linear(codes), 0)
        if space.white is None or space.white > 1.01:
            over = np.maximum(light.max(axis=-1, keepdims=True) - 0.6, 0)
            light = light * (0.6 + 0.4 * over / (0.4 + over)) / (0.6 + over)
        return curves.linear_to_srgb(light)

    return plain if view is None else _named_view(space, view)


def find_view(space: ColorSpace, view: str | None = None) -> Transform:
    """`display_transform`, giving 8 bits."""
    shown = display_transform(space, view)

    def in_bytes(codes: Array) -> Array:
        picture = shown(codes)
        if picture.dtype == np.uint8:
            return picture
        return cv2.convertScaleAbs(np.maximum(as_float(picture), 0), alpha=255)

    return in_bytes


def _named_view(space: ColorSpace, view: str) -> Transform:
    import PyOpenColorIO as ocio

    try:
        if view.lower().endswith(".cube"):
            ocio.ClearAllCaches()
            table = ocio.FileTransform(str(Path(view).absolute()), interpolation=ocio.INTERP_BEST)
            look = ocio_transform(table)
            return lambda codes: look(as_float(codes))
        display = ocio_transform(ocio.DisplayViewTransform(WORKING_SPACE, "sRGB - Display", view))
    except (ocio.Exception, ocio.ExceptionMissingFile) as error:
        raise RelightError(
            f"{view}: not a readable .cube file, nor one of the views {', '.join(view_names())}"
        ) from error
    return lambda codes: display(space.to_linear(codes))
