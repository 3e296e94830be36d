"""Where bundled files are, and which device the models run on."""

import hashlib
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from relight.errors import RelightError

if TYPE_CHECKING:
    import torch

# Held to load or run a model. Each uses every core, and their libraries' imports are not
# thread-safe.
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


@contextmanager
def inference() -> Iterator[None]:
    """A turn at running a model."""
    with MODEL_TURN:
        import torch

        try:
            with torch.inference_mode(), reduced_precision():
                yield
        except RuntimeError as error:
            # CUDA has a class for this; MPS only says so.
            if "out of memory" not in str(error):
                raise
            raise RelightError(
                f"the {device().type} device ran out of memory; close other programs that use it, "
                "or set RELIGHT_DEVICE=cpu"
            ) from error
