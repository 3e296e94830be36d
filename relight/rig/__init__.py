"""Lights, their tracks of keys, and the lights file."""

from relight.rig.lights import ExistingLight, Grade, Lamp, Light, Pick
from relight.rig.rig import Rig
from relight.rig.tracks import Key, value_at

__all__ = ["ExistingLight", "Grade", "Key", "Lamp", "Light", "Pick", "Rig", "value_at"]
