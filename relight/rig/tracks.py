"""A track is a property over time: a constant, or a list of keys."""

from bisect import bisect_right
from itertools import pairwise
from typing import Annotated, Any, Generic, Literal, TypeVar

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Discriminator, Field, Tag

from relight.arrays import Array

Value = TypeVar("Value")

# The two forms of a track. They appear in pydantic's error locations, but not in the file.
CONSTANT, KEYED = "<constant>", "<keyed>"


class Record(BaseModel):
    """Part of a stored file: a misspelt field or a NaN is an error, never a silent default."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)


class Key(Record, Generic[Value]):
    time: float
    value: Value
    ease: Literal["linear", "smooth", "hold"] = "linear"


def _form(track: Any) -> str:
    keyed = isinstance(track, list) and (not track or isinstance(track[0], dict | Key))
    return KEYED if keyed else CONSTANT


def _in_time_order(keys: list[Key[Value]]) -> list[Key[Value]]:
    ordered = sorted(keys, key=lambda key: key.time)
    for key, following in pairwise(ordered):
        if key.time == following.time and key != following:
            raise ValueError(f"two different keys are at time {key.time:g}")
    return ordered


Track = Annotated[
    Annotated[Value, Tag(CONSTANT)]
    | Annotated[list[Key[Value]], Field(min_length=1), AfterValidator(_in_time_order), Tag(KEYED)],
    Discriminator(_form),
]


def value_at(track: Any, time: float) -> Array:
    """The track's value at `time` seconds. It holds before its first key and after its last."""
    if not isinstance(track, list):
        return np.asarray(track, float)
    # A key set on a frame must take effect on it, though its time was rounded when written.
    passed = bisect_right(track, time + 1e-4, key=lambda key: key.time)
    key = track[max(passed - 1, 0)]
    start = np.asarray(key.value, float)
    if passed in (0, len(track)) or key.ease == "hold" or time - key.time < 1e-4:
        return start
    following = track[passed]
    share = (time - key.time) / (following.time - key.time)
    if key.ease == "smooth":
        share = share * share * (3 - 2 * share)
    return start + share * (np.asarray(following.value) - start)
