"""The paper's figures 3 and 4 as contact sheets: one control changes along each row."""

from pathlib import Path
from typing import Any

import cv2
import imageio.v3 as imageio
import numpy as np

from relight.arrays import Array
from relight.footage.source import resized
from relight.rendering import render
from relight.rig import Rig
from relight.runtime import asset
from relight.shot import Shot

COLUMNS, WIDTH = 5, 320
LEFT, RIGHT = (-0.5, -0.15, 0.55), (0.5, -0.15, 0.55)
RED, GREEN, BLUE = (1, 0.05, 0.05), (0.05, 1, 0.05), (0.1, 0.2, 1)
Lights = list[dict[str, Any]]


def _light(position: Any = LEFT, color: Any = (1, 1, 1), intensity: float = 0.3) -> dict[str, Any]:
    return {"position": position, "color": color, "intensity": intensity}


def _fixed_lights() -> dict[str, list[dict[str, Any]]]:
    places = ((-0.5, -0.3), (0.5, -0.3), (0, 0), (-0.5, 0.3), (0.5, 0.3))
    return {
        "position": [_light((x, y, 0.5)) for x, y in places],
        "depth": [_light((-0.4, -0.15, z)) for z in (0, 0.4, 0.8, 1.1, 1.4)],
        "intensity": [_light(intensity=0.3 * 2.0**stops) for stops in range(-2, 3)],
        "colour": [_light(color=c) for c in (RED, GREEN, BLUE, (1, 0.6, 0.2), (1, 0.1, 1))],
    }


def _changing_rigs(seconds: float) -> dict[str, Lights]:
    def keys(first: Any, last: Any) -> list[dict[str, Any]]:
        return [{"time": 0, "value": first}, {"time": seconds, "value": last}]

    return {
        "moving, red to green": [_light(keys(LEFT, RIGHT), keys(RED, GREEN))],
        "two lights": [_light(LEFT, BLUE), _light(keys(RIGHT, (0.4, -0.15, 1.3)), GREEN)],
    }


def draw(footage: Path | None, folder: Path) -> None:
    """Finals, with the existing light down a stop and a half so that the added light reads."""
    shot = Shot.open(footage or asset("sample/sample.mp4"))
    dimmed = {side: {"exposure": -1.5} for side in ("subject", "background")}

    def cell(lights: Lights, frame: int) -> Array:
        rig = Rig.model_validate({"lights": lights, "existing": dimmed})
        (picture,) = render(shot, rig, "final", frames=range(frame, frame + 1))
        return resized(shot.plain_view(picture), (WIDTH, round(WIDTH / shot.source.aspect)))

    frames = np.linspace(0, min(len(shot), 77) - 1, COLUMNS).astype(int).tolist()
    changing = _changing_rigs(max(float(shot.source.times[frames[-1]]), 0.01))
    sheets = {
        "figure3": {name: [cell([one], 0) for one in row] for name, row in _fixed_lights().items()},
        "figure4": {name: [cell(rig, n) for n in frames] for name, rig in changing.items()},
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, rows in sheets.items():
        strips = [
            cv2.putText(
                np.hstack(cells), title, (6, 18), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (255,) * 3
            )
            for title, cells in rows.items()
        ]
        imageio.imwrite(folder / f"{name}.jpg", np.vstack(strips), quality=88)
