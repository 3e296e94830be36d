"""Reading stills and image sequences."""

import warnings
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import OpenEXR
from PIL import ExifTags, Image

from relight.arrays import Array
from relight.errors import RelightError
from relight.footage.source import Plate, Source, check_size

DEFAULT_FPS = 24
# Header entries that an EXR output inherits from its plate.
EXR_TAGS = ("chromaticities", "pixelAspectRatio", "framesPerSecond", "timeCode")


class ImageSource(Source):
    def __init__(self, path: Path, files: dict[int, Path], fps: float | None) -> None:
        if fps is not None and not 0.01 <= fps <= 1000:
            raise RelightError(f"{path}: a frame rate of {fps} is outside 0.01 to 1000")
        self.path, self.files, self.first_number = path, list(files.values()), min(files)
        first = _read(self.files[0])
        self.height, self.width = first.codes.shape[:2]
        self.has_alpha = first.alpha is not None
        self.pixel_aspect = Fraction(first.tags.get("pixelAspectRatio", 1)).limit_denominator(1000)
        self.rate = _exact_rate(fps or first.tags.get("framesPerSecond") or DEFAULT_FPS)
        self.times = np.arange(len(files)) / float(self.rate)
        self.is_deep = first.codes.dtype != np.uint8
        self.is_float = first.codes.dtype.kind == "f"
        self.color_space = "linear" if self.is_float else "sRGB"

    def read(self, start: int = 0) -> Iterator[Plate]:
        for file in self.files[start:]:
            plate = _read(file)
            if plate.codes.shape[:2] != (self.height, self.width):
                raise RelightError(f"{file}: not {self.width}x{self.height} like the first frame")
            yield plate


def _exact_rate(fps: float) -> Fraction:
    """23.976 and 29.97 are shorthand for 24000/1001 and 30000/1001."""
    broadcast = Fraction(round(fps) * 1000, 1001)
    return (
        broadcast
        if abs(broadcast - fps) < 0.004 < abs(round(fps) - fps)
        else Fraction(fps).limit_denominator(1001)
    )


def _is_exr(file: Path) -> bool:
    return file.suffix.lower() == ".exr"


def _read(file: Path) -> Plate:
    try:
        pixels, tags = _read_exr(file) if _is_exr(file) else _read_photo(file)
    except (OSError, RuntimeError, ValueError, SyntaxError, IndexError, cv2.error) as error:
        raise RelightError(f"{file}: the image is damaged, cut short or of another type") from error
    if pixels.dtype not in (np.uint8, np.uint16, np.float32):
        raise RelightError(f"{file}: {pixels.dtype} pixels are not supported")
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        row, column = np.argwhere(~np.isfinite(pixels))[0, :2]
        raise RelightError(f"{file}: the pixel at x={column}, y={row} is NaN or infinite")
    alpha = np.ascontiguousarray(pixels[..., 3]) if pixels.shape[2] == 4 else None
    return Plate(np.ascontiguousarray(pixels[..., :3]), alpha, tags=tags)


def _read_photo(file: Path) -> tuple[Array, dict[str, Any]]:
    """Pillow reads the header; OpenCV reads the pixels, as Pillow drops 16-bit colour to 8."""
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(file, formats=("PNG", "JPEG", "TIFF", "WEBP")) as header,
        ):
            check_size(file, *header.size)
            profile = header.info.get("icc_profile") if header.mode.startswith("RGB") else None
            # OpenCV turns a TIFF upright by itself.
            exif = {} if header.format == "TIFF" else header.getexif()
            orientation = exif.get(ExifTags.Base.Orientation, 1)
    except Image.DecompressionBombError as error:
        raise RelightError(f"{file}: the image is far past the size limit") from error
    pixels = cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise ValueError("undecodable")
    pixels = np.atleast_3d(pixels)
    pixels = pixels[
        ..., {1: [0, 0, 0], 2: [0, 0, 0, 1], 3: [2, 1, 0], 4: [2, 1, 0, 3]}[pixels.shape[2]]
    ]
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    across, down = (-1 if orientation in flips else 1 for flips in ((2, 3, 6, 7), (3, 4, 7, 8)))
    return pixels[::down, ::across], {"icc": profile, "full_float": pixels.dtype == np.float32}


def _read_exr(file: Path) -> tuple[Array, dict[str, Any]]:
    header = dict(OpenEXR.File(str(file), header_only=True).header())
    (origin, corner), (data_origin, data_corner) = header["displayWindow"], header["dataWindow"]
    width, height = (int(side) for side in corner - origin + 1)
    check_size(file, width, height)
    check_size(file, *(data_corner - data_origin + 1))
    image = OpenEXR.File(str(file), separate_channels=True)
    channels = image.channels()
    names = list("RGB") if set("RGB") <= set(channels) else [n for n in channels if n != "A"] * 3
    if len(names) != 3:
        raise RelightError(f"{file}: expected channels R, G and B, not {', '.join(channels)}")
    planes = [channels[name].pixels for name in names + ["A"] * ("A" in channels)]
    pixels = np.dstack(planes).astype(np.float32)
    x, y = data_origin - origin
    if (x, y) != (0, 0) or pixels.shape[:2] != (height, width):
        move = np.array([[1, 0, x], [0, 1, y]], float)
        pixels = cv2.warpAffine(pixels, move, (width, height), flags=cv2.INTER_NEAREST)
    tags = {name: header[name] for name in EXR_TAGS if name in header}
    return pixels, tags | {"full_float": planes[0].dtype == np.float32}
