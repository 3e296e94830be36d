"""Time the page, the command line and the Python API: python -m benchmarks CLIP [CASE ...]"""

import argparse
import json
import os
import tempfile
from pathlib import Path

from benchmarks import engine, page
from benchmarks.engine import Case

CASES = {
    "still": Case((1920, 1080), 1),
    "paper": Case((672, 384), 77),
    "1080p": Case((1920, 1080), 24),
    "4k": Case((3840, 2160), 8),
    "4k-long": Case((3840, 2160), 80, (1,), ("final",)),
    "long": Case((672, 384), 600, (1,), ("draft",)),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path, help="any footage; it is resized and looped to fit")
    parser.add_argument("cases", nargs="*", default=[*CASES, "page"], help=f"{[*CASES, 'page']}")
    args = parser.parse_args()
    for name in args.cases:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["RELIGHT_CACHE"] = f"{scratch}/.cache"
            if name == "page":
                figures = page.measure(args.clip, Path(scratch))
            else:
                figures = engine.measure(args.clip, CASES[name], Path(scratch))
        print(json.dumps({"case": name} | {k: round(v, 2) for k, v in figures.items()}), flush=True)


if __name__ == "__main__":
    main()
