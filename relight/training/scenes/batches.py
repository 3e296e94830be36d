"""The added lights of the paper's three batches, as a rig in the first camera's axes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from relight.arrays import Array, unit_vectors
from relight.rig import Light
from relight.shading.emission import SUBJECT_POINT
from relight.training.scenes import patterns
from relight.training.scenes.chance import Chance

BATCHES = ("behind camera", "fixed", "varying")


def random_light(
    chance: Chance, batch: str, seconds: float, reaches: Callable[[Array], bool]
) -> Light:
    """`reaches(position)` says whether a lamp there is in the open, rather than in a wall."""

    def position() -> Array:
        for _ in range(30):
            if batch == "behind camera":
                spot = np.r_[chance.uniform(-0.8, 0.8, 2) * (1, 0.6), -0.1]
            else:
                away = unit_vectors(chance.normal((0, -0.25, -0.55), (0.9, 0.45, 0.6)))
                spot = SUBJECT_POINT + away * chance.log_uniform(0.3, 8 if chance.odds(0.5) else 2)
            if reaches(spot):
                return spot
        return np.array([0, -0.05, 0])

    def color() -> Array:
        shade = patterns.color(chance) if chance.odds(0.4) else np.ones(3)
        return shade / shade.max()

    start = position()
    kind = chance.weighted({"point": 7, "spot": 2, "sun": 1})
    distance = float(np.linalg.norm(start - SUBJECT_POINT))
    fields: dict[str, Any] = {
        "position": start,
        "color": color(),
        "intensity": np.array(chance.log_uniform(0.2, 1.2) * (1 if kind == "sun" else distance**2)),
    }
    if batch == "varying":
        change = chance.pick(["position", "depth", "color", "intensity"])
        name = "position" if change == "depth" else change
        first = fields[name]
        last = {
            "position": np.r_[position()[:2], start[2]],
            "depth": np.r_[start[:2], position()[2]],
            "color": color(),
            "intensity": fields["intensity"] * chance.uniform(0, 2),
        }[change]
        fields[name] = [
            {"time": 0, "value": first.tolist()},
            {"time": seconds, "value": last.tolist()},
        ]
    fields = {name: v.tolist() if isinstance(v, np.ndarray) else v for name, v in fields.items()}
    size = distance * chance.log_uniform(0.02, 0.25) if kind == "point" else 0.0
    return Light.model_validate(
        {**fields, "type": kind, "size": size, "cone": chance.uniform(25, 80)}
    )
