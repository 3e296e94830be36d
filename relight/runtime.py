"""Where bundled files are, and which device the models run on."""

import hashlib
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from relight.errors import RelightError

if TYPE_CHECKING:
    import torch

# Held to load a model, as their libraries' imports are not thread-safe, or to run one alone.
MODEL_TURN = threading.RLock()


def asset(name: str) -> Path:
    return Path(str(files("relight_assets") / name))


def model_file(source: str | Path, name: str) -> Path:
    """The file `name` in a folder or, if there is no such folder, in a hub repository."""
    if isinstance(source, Path) or Path(source).exists():
        if not (path := Path(source) / name).is_file():
            raise RelightError(f"{source}: no {name} in this folder")
        return path
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(source, name))
    except (OSError, ValueError) as error:
        raise RelightError(f"{source}: not a folder, nor a hub repository with a {name}") from error


def fingerprint(*paths: Path) -> str:
    """Names these files' contents in cache keys."""
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:16]


@cache
def code_fingerprint(*folders: str) -> str:
    """Cached results are named by the code that made them, so an upgrade never reads stale ones."""
    engine = Path(__file__).parent
    return fingerprint(*sorted(path for name in folders for path in (engine / name).glob("*.py")))


def engine_fingerprint() -> str:
    return code_fingerprint(".", "dit", "footage", "rig", "scene", "shading")


@cache
def device() -> "torch.device":
    import torch

    if os.environ.get("RELIGHT_DEVICE") == "cpu":
        return torch.device("cpu")
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


@cache
def has_fast_bfloat16() -> bool:
    """Where the hardware lacks it, bfloat16 is emulated and far slower than float32."""
    import torch

    if device().type == "cpu":
        return torch.cpu._is_avx512_bf16_supported()
    return device().type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)


def reduced_precision() -> "torch.autocast":
    """Inside this, matrix products and convolutions run in bfloat16 wherever that is faster."""
    import torch

    return torch.autocast(device().type, torch.bfloat16, enabled=has_fast_bfloat16())


def full_precision() -> "torch.autocast":
    import torch

    return torch.autocast(device().type, enabled=False)


@cache
def cores() -> int:
    """How many threads torch was given."""
    import torch

    return torch.get_num_threads()


@contextmanager
def _part_of_the_cores(parts: int) -> Iterator[None]:
    import torch

    torch.get_num_threads()  # a thread's first call resets its count
    whole = cores()
    torch.set_num_threads(whole // parts)
    try:
        yield
    finally:
        torch.set_num_threads(whole)


@contextmanager
def inference(side_by_side: int = 1) -> Iterator[None]:
    """A turn at running a model or, if several run `side_by_side`, a part of the CPU."""
    import torch

    try:
        with (
            MODEL_TURN if side_by_side == 1 else nullcontext(),
            _part_of_the_cores(side_by_side),
            torch.inference_mode(),
            reduced_precision(),
        ):
            yield
    except RuntimeError as error:
        # CUDA has a class for this; MPS only says so.
        if "out of memory" not in str(error):
            raise
        raise RelightError(
            f"the {device().type} device ran out of memory; close other programs that use it, "
            "or set RELIGHT_DEVICE=cpu"
        ) from error
