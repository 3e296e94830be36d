"""Relight real footage with keyframed 3D lights.

shot = relight.Shot.open("clip.mp4")
rig = relight.Rig.load("lights.json")
for frame in relight.render(shot, rig, quality="draft"):
    ...
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from relight.delivery import deliver
    from relight.errors import RelightError
    from relight.rendering import render
    from relight.rig import Light, Rig
    from relight.shot import Shot

__all__ = ["Light", "RelightError", "Rig", "Shot", "deliver", "render"]

_HOMES = {
    "Light": "rig",
    "RelightError": "errors",
    "Rig": "rig",
    "Shot": "shot",
    "deliver": "delivery",
    "render": "rendering",
}


def __getattr__(name: str) -> Any:
    """Names load on first use, so that `--help` does not wait for the engine."""
    if name not in _HOMES:
        raise AttributeError(f"module 'relight' has no attribute {name!r}")
    return getattr(import_module(f"relight.{_HOMES[name]}"), name)
