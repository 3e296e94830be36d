"""Writing one still or one frame of a sequence."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
import OpenEXR

from relight.arrays import Array
from relight.errors import RelightError
from relight.files import replacing
from relight.footage.images import EXR_TAGS
from relight.footage.quantise import quantised

HALF_MAX = float(np.finfo(np.float16).max)


def write_image(path: Path, pixels: Array, tags: dict[str, Any]) -> None:
    """(H, W, 1, 3 or 4) floats, as EXR, 16-bit PNG or TIFF, or JPEG, according to the suffix."""
    with replacing(path) as partial:
        if path.suffix.lower() == ".exr":
            _write_exr(partial, pixels, tags, path)
        else:
            partial.write_bytes(_encoded(path.suffix.lower(), pixels, tags.get("icc")))


def _encoded(suffix: str, pixels: Array, profile: bytes | None) -> bytes:
    lossy = suffix in (".jpg", ".jpeg")
    bits = 8 if lossy else 16
    order = [2, 1, 0, 3][: 3 if lossy else pixels.shape[2]]
    codes = quantised(pixels[..., order] * (2**bits - 1), bits)
    settings = [cv2.IMWRITE_JPEG_QUALITY, 97] if lossy else []
    kinds = [cv2.IMAGE_METADATA_ICCP] if profile else []
    contents = [np.frombuffer(profile, np.uint8)] if profile else []
    return cv2.imencodeWithMetadata(suffix, codes, kinds, contents, settings)[1].tobytes()


def _write_exr(path: Path, pixels: Array, tags: dict[str, Any], shown: Path) -> None:
    full_float = tags.get("full_float") or np.abs(pixels).max() > HALF_MAX
    stored = np.ascontiguousarray(pixels, np.float32 if full_float else np.float16)
    name = {1: "Y", 3: "RGB", 4: "RGBA"}[pixels.shape[2]]
    header = {tag: tags[tag] for tag in EXR_TAGS if tag in tags}
    header |= {"compression": OpenEXR.ZIP_COMPRESSION, "type": OpenEXR.scanlineimage}
    try:
        OpenEXR.File(header, {name: stored[..., 0] if name == "Y" else stored}).write(str(path))
        # The library ignores a failure of its last write, as on a full disk.
        if not OpenEXR.File(str(path)).parts:
            raise RuntimeError("the disk may be full")
    except RuntimeError as error:
        raise RelightError(f"{shown}: could not be written: {error}") from error
