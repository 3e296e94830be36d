"""One frame: its plate, the light added to it, and the result."""

from collections.abc import Callable, Iterable

import numpy as np

from relight.arrays import Array
from relight.footage import Plate
from relight.footage.source import as_float
from relight.lighting import Lighting
from relight.shading import compositor
from relight.shading.layer import Correction, Surface, layer_of


class Relit:
    """One frame, at the size of `plate`. Each part is worked out when it is first needed."""

    def __init__(
        self,
        lighting: Lighting,
        frame: int,
        plate: Plate,
        correction_at: Callable[[int], Correction] | None = None,
    ) -> None:
        self.shot, self.lighting, self.frame, self.plate = lighting.shot, lighting, frame, plate
        self._correction_at = correction_at
        self._gains = [gain.astype(np.float32) for gain in self.lighting.existing_gains(frame)]
        time = self.shot.source.times[frame]
        self._lit = [n for n, light in self.lighting.lights.items() if light.at(time).intensity]
        self._is_graded = any((gain != 1).any() for gain in self._gains)
        self._linear: Array | None = None

    @property
    def linear_plate(self) -> Array:
        # Not `cached_property`, whose one lock for all instances would stall the other threads.
        if self._linear is None:
            self._linear = self.shot.space.to_linear(self.plate.codes)
        return self._linear

    @property
    def surface(self) -> Surface:
        return self.lighting.surface(self.frame)

    def encoded(self) -> Array:
        """The result, encoded like the source."""
        if not self._lit and not self._is_graded:
            return as_float(self.plate.codes)
        space, before = self.shot.space, self.linear_plate
        if space.white is None:
            after = self.linear()
        elif self._is_graded:
            # Dimming first makes room for the lamps; brightening rolls off like any added light.
            graded = self.graded_plate()
            dimmed = np.minimum(graded, before)
            after = compositor.rolled_off(dimmed, graded - dimmed + self.added(), space.white)
        else:
            after = compositor.rolled_off(before, self.added(), space.white)
        return space.with_change(self.plate.codes, before, after)

    def linear(self) -> Array:
        """The result in linear Rec.709, with no roll-off."""
        return self.graded_plate() + self.added()

    def graded_plate(self) -> Array:
        """The linear plate under the rig's exposure and tint."""
        subject, background = self._gains
        if (subject == background).all():
            return self.linear_plate * subject
        return self.full_size(gain=self._existing_gain())

    def added(self, places: Iterable[int] | None = None) -> Array:
        """The linear light that the lights at these places in the rig add; by default, all."""
        places = [
            place for place in (self._lit if places is None else places) if place in self._lit
        ]
        if not places:
            return np.zeros_like(self.linear_plate)
        shades = [self.lighting.shades(self.frame)[place] for place in places]
        correction = self._correction_at(self.frame) if self._correction_at else None
        existing = self.surface.shading
        if self._is_graded:
            existing = existing * self._existing_gain().min(axis=-1)
        layer = layer_of(shades, existing, correction)
        added = self._applied(self.surface.response(layer))
        if self.plate.alpha is not None:
            added[self.plate.alpha == 0] = 0
        return added

    def full_size(self, gain: Array | float = 0, offset: Array | float = 0) -> Array:
        """`plate * gain + offset` for (h, w, 1 or 3) maps, enlarged along the plate's edges."""
        response = np.empty((*self.shot.analysis.size[::-1], 6), np.float32)
        response[..., :3], response[..., 3:] = gain, offset
        return self._applied(response)

    def _existing_gain(self) -> Array:
        subject, background = self._gains
        return background + self.lighting.geometry(self.frame).subject[..., None] * (
            subject - background
        )

    def _applied(self, response: Array) -> Array:
        guide = self.lighting.geometry(self.frame).guide
        return compositor.applied(
            response, guide, self.linear_plate, self.shot.plain_view(self.plate.codes)
        )
