"""Background work stands aside while the artist drags or plays, since cores are few."""

import time


class Attention:
    def __init__(self) -> None:
        self._busy_until = 0.0

    def claim(self) -> None:
        self._busy_until = time.monotonic() + 0.6

    def is_claimed(self) -> bool:
        return time.monotonic() < self._busy_until

    def stand_aside(self) -> None:
        """Only a pause, so that the work still ends while the artist keeps going."""
        if self.is_claimed():
            time.sleep(0.4)
