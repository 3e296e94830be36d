"""A trained model on disk: one safetensors file, whose metadata says what to load it into."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file

from relight.dit.built_in import BuiltInDiT
from relight.dit.model import AdapterDiT
from relight.errors import RelightError
from relight.files import replacing

WEIGHTS = "dit.safetensors"


class _Metadata(BaseModel):
    relight_model: Literal["1", "2"]
    base: str
    planes: Literal["1", "2", "4", "8"]


def untrained(base: str = "") -> AdapterDiT:
    """The built-in configuration, or Wan's on the pipeline that `base` names."""
    if not base:
        return BuiltInDiT()
    from relight.dit.wan import WanDiT

    return WanDiT(base)


def save(model: AdapterDiT, folder: Path) -> None:
    weights = {name: w.half().contiguous().cpu() for name, w in model.own_weights().items()}
    metadata = {"relight_model": "2", "base": model.base, "planes": str(model.planes)}
    with replacing(folder / WEIGHTS) as partial:
        save_file(weights, partial, metadata)


def load(path: Path) -> AdapterDiT:
    try:
        with safe_open(path, "pt") as file:
            metadata = _Metadata.model_validate(file.metadata())
        model, weights = untrained(metadata.base), load_file(path)
        if metadata.relight_model == "1":
            # It lacked these parts, and untrained they change nothing.
            added = ("finisher.", "leveller.")
            weights |= {n: w for n, w in model.own_weights().items() if n.startswith(added)}
        if "light_adapter.weight" in weights:
            model.add_adapter(int(metadata.planes))
        if weights.keys() != model.own_weights().keys():
            raise RelightError(f"{path}: its weights are not those of a Relight model")
        model.load_state_dict(weights, strict=False)
    except (OSError, SafetensorError, RuntimeError, ValueError) as error:
        raise RelightError(f"{path}: not a readable Relight model of version 1 or 2") from error
    return model
