"""SMPTE timecode. A semicolon before the frames means drop-frame."""

import re
from fractions import Fraction


def advanced(timecode: str, frames: int, rate: Fraction) -> str:
    """The timecode `frames` later."""
    fields = re.fullmatch(r"(\d+):(\d+):(\d+)([:;.])(\d+)", timecode)
    if not fields:
        return timecode
    hours, minutes, seconds, frame = map(int, fields.group(1, 2, 3, 5))
    base = max(round(rate), 1)
    dropped = 0 if fields[4] == ":" else base // 15
    minutes += 60 * hours
    count = (60 * minutes + seconds) * base + frame - dropped * (minutes - minutes // 10) + frames
    tens, within = divmod(count, 600 * base - 9 * dropped)
    count += dropped * (9 * tens + max(within - dropped, 0) // (60 * base - dropped))
    seconds, frame = divmod(count, base)
    clock = f"{seconds // 3600 % 24:02d}:{seconds // 60 % 60:02d}:{seconds % 60:02d}"
    return f"{clock}{fields[4]}{frame:02d}"
