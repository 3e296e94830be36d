"""What to render and how long to train; each field is also a command-line option."""

from dataclasses import dataclass

from relight.errors import RelightError


@dataclass(frozen=True)
class Recipe:
    """The defaults are the paper's size."""

    width: int = 672
    height: int = 384
    frames: int = 77
    cameras: int = 4
    lights: int = 3
    samples: int = 4
    seed: int = 0

    def __post_init__(self) -> None:
        if min(self.width, self.height) < 16 or self.width % 8 or self.height % 8:
            raise RelightError("width and height must be multiples of 8, from 16 up")
        if min(self.frames, self.cameras, self.samples) < 1 or min(self.lights, self.seed) < 0:
            raise RelightError("frames, cameras and samples start at 1; lights and seed at 0")


@dataclass(frozen=True)
class Schedule:
    steps: int = 2000
    batch: int = 8
    rate: float = 2e-3
    decay: float = 0.05
    seed: int = 0
    save_every: int = 200
    workers: int = 0  # processes that prepare examples; a GPU needs many

    def rate_at(self, step: int) -> float:
        """A short rise, a plateau that a longer run can resume from, and a fall over 40%."""
        return self.rate * min((step + 1) / 30, 1, (self.steps - step) / (0.4 * self.steps))
