"""The names of numbered image sequences."""

import re
from collections import defaultdict
from pathlib import Path

from relight.errors import RelightError

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".exr")
VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mxf", ".gif", ".mts", ".ts")

# Only a mark just before the suffix stands for the number, so "#" and "%" are safe elsewhere.
_PATTERN = re.compile(r"(?P<prefix>.*?)(?:(?P<hashes>#+)|%0?(?P<digits>\d?)d)", re.DOTALL)
_NUMBERED = re.compile(r"(?P<prefix>.*?)(?P<number>[0-9]+)", re.DOTALL)


def sequences_in(folder: Path) -> dict[str, list[tuple[int, Path]]]:
    """The folder's numbered images, under patterns such as `shot.#.exr`, in lower case."""
    found = defaultdict(list)
    for file in folder.iterdir():
        match = _NUMBERED.fullmatch(file.stem)
        if match and file.suffix.lower() in IMAGE_SUFFIXES and not file.name.startswith("."):
            found[f"{match['prefix']}#{file.suffix}".lower()].append((int(match["number"]), file))
    return {pattern: sorted(files) for pattern, files in found.items()}


def find_sequence(path: Path) -> dict[int, Path]:
    """Files by frame number, for a folder that holds one sequence or for a pattern."""
    if path.is_dir():
        found = sequences_in(path)
        if len(found) != 1:
            held = f"several sequences ({', '.join(sorted(found)[:5])}); name one"
            raise RelightError(
                f"{path}: the folder holds {held if found else 'no numbered images'}"
            )
        (files,) = found.values()
    elif match := _PATTERN.fullmatch(path.stem):
        files = sequences_in(path.parent).get(f"{match['prefix']}#{path.suffix}".lower(), [])
        if not files:
            raise RelightError(f"{path}: no files match this pattern")
    else:
        raise RelightError(f"{path}: no such file")
    for expected, (number, file) in enumerate(files, start=files[0][0]):
        if number < expected:
            raise RelightError(f"{path}: two files are frame {number}; one is {file.name}")
        if number > expected:
            raise RelightError(f"{path}: the sequence has a gap; frame {expected} is missing")
    return dict(files)


def numbered(path: Path, number: int, alone: bool) -> Path:
    """The file for one frame of an output. A frame that is `alone` needs no number."""
    if match := _PATTERN.fullmatch(path.stem):
        width = len(match["hashes"] or "") or int(match["digits"] or 1)
        return path.with_name(f"{match['prefix']}{number:0{width}d}{path.suffix}")
    return path if alone else path.with_name(f"{path.stem}.{number:04d}{path.suffix}")


def is_pattern(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES and bool(_PATTERN.fullmatch(path.stem))


def unnumbered(path: Path) -> str:
    """`shot.####.png` gives "shot"."""
    match = _PATTERN.fullmatch(path.stem)
    return match["prefix"].rstrip("._-") if match else path.stem


def beside(path: Path, label: str) -> Path:
    """`shot.####.png` and "depth" give `shot.depth.####.exr`."""
    match = _PATTERN.fullmatch(path.stem)
    mark = path.stem[match.end("prefix") :] if match else ""
    return path.with_name(".".join(filter(None, [unnumbered(path), label, mark, "exr"])))
