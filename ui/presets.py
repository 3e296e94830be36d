"""Ready-made rigs, and colours by temperature."""

from typing import Any

import numpy as np

from relight.rig import Rig
from relight.runtime import asset

# An animated preset is repeated to fill the shot, up to this many seconds.
LONGEST = 120
XYZ_TO_REC709 = np.array(
    [[3.2406, -1.5372, -0.4986], [-0.9689, 1.8758, 0.0415], [0.0557, -0.204, 1.057]]
)


def presets(seconds: float) -> list[dict[str, Any]]:
    found = []
    for path in sorted(asset("presets").glob("*.json")):
        rig = Rig.load(path).model_dump()
        for light in rig["lights"]:
            for name, track in light.items():
                if isinstance(track, list):
                    light[name] = _repeated(track, min(seconds, LONGEST))
        found.append({"name": path.stem.replace("_", " "), "rig": rig})
    return found


def _repeated(keys: list[dict[str, Any]], seconds: float) -> list[dict[str, Any]]:
    """A preset's last key closes its loop, and has the first key's value."""
    period = keys[-1]["time"]
    starts = np.arange(0, max(seconds, period), period)
    return [key | {"time": round(start + key["time"], 4)} for start in starts for key in keys[:-1]]


def kelvin_color(kelvin: float) -> list[float]:
    """Linear RGB of a black body, with 6500 K as white and the brightest channel at 1."""

    def glow(temperature: float) -> Any:
        # Krystek's fit of the Planckian locus in CIE 1960 uv, good from 1,000 to 15,000 K.
        powers = temperature ** np.arange(3.0)
        u = (
            powers
            @ (0.860117757, 1.54118254e-4, 1.28641212e-7)
            / (powers @ (1, 8.42420235e-4, 7.08145163e-7))
        )
        v = (
            powers
            @ (0.317398726, 4.22806245e-5, 4.20481691e-8)
            / (powers @ (1, -2.89741816e-5, 1.61456053e-7))
        )
        return np.maximum(XYZ_TO_REC709 @ (3 * u, 2 * v, 4 - u - 10 * v), 0)

    color = glow(float(np.clip(kelvin, 1000, 15000))) / glow(6500)
    return (color / color.max()).round(4).tolist()
