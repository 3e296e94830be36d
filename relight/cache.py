"""Results that are costly to make and safe to lose, kept in memory and on disk under a cap."""

import hashlib
import os
import threading
from collections.abc import Callable, Hashable
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar
from zipfile import BadZipFile

import numpy as np
from cachetools import LRUCache, cached
from platformdirs import user_cache_path

from relight.arrays import Array
from relight.errors import RelightError
from relight.files import replacing

Entry = dict[str, Array]
Kept = TypeVar("Kept")

DEFAULT_CAP_GB = 10


def cache_folder() -> Path:
    return Path(os.environ.get("RELIGHT_CACHE") or user_cache_path("relight"))


class Recent(Generic[Kept]):
    """The most recently used values, up to a total `size`; by default, each counts as 1.

    Threads that ask for one key share one computation.
    """

    def __init__(self, room: int, size: Callable[[Kept], int] | None = None) -> None:
        self._values: LRUCache[Hashable, Kept] = LRUCache(room, size)
        keeping = cached(self._values, lambda key, make: key, condition=threading.Condition())
        self._get = keeping(lambda key, make: make())

    def get(self, key: Hashable, make: Callable[[], Kept]) -> Kept:
        return self._get(key, make)

    def __contains__(self, key: Hashable) -> bool:
        return key in self._values


def _size(entry: Entry) -> int:
    return sum(array.nbytes for array in entry.values())


_memory = Recent(256 * 2**20, _size)


class Store:
    """Entries of one `namespace`, which must name everything that they depend on."""

    _unswept = 0

    def __init__(self, namespace: str) -> None:
        self.prefix = hashlib.sha256(os.fsencode(namespace)).hexdigest()[:24]
        self._folder = cache_folder() / "analysis"
        try:
            self._cap = float(os.environ.get("RELIGHT_CACHE_GB", DEFAULT_CAP_GB)) * 1e9
        except ValueError as error:
            raise RelightError("RELIGHT_CACHE_GB must be a number of gigabytes") from error
        self._sweep()

    def has(self, name: str) -> bool:
        return self._path(name) in _memory or self._path(name).exists()

    def get(self, name: str, make: Callable[[], Entry], on_disk: bool = True) -> Entry:
        path = self._path(name)
        return _memory.get(path, lambda: self._load_or_make(path, make) if on_disk else make())

    def _path(self, name: str) -> Path:
        return self._folder / f"{self.prefix}-{name}.npz"

    def _load_or_make(self, path: Path, make: Callable[[], Entry]) -> Entry:
        # The archive's checksums catch damage; a damaged entry is simply made again.
        damage = (OSError, ValueError, EOFError, BadZipFile, RuntimeError)
        with suppress(*damage), path.open("rb") as file, np.load(file) as archive:
            entry = dict(archive)
            os.utime(path)
            return entry
        entry = make()
        # A full or read-only cache costs time, but must not stop a render.
        with suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            with replacing(path) as partial:
                np.savez(partial, allow_pickle=False, **entry)
        Store._unswept += _size(entry)
        if Store._unswept > self._cap / 20:
            self._sweep()
        return entry

    def _sweep(self) -> None:
        """Delete the least recently used entries, leaving room for those before the next sweep."""
        Store._unswept = 0
        found = []
        for path in self._folder.glob("*"):
            with suppress(OSError):  # another process may be sweeping too
                stat = path.stat()
                found.append((stat.st_mtime, max(stat.st_size, 4096), path))
        total = 0
        for _, size, path in sorted(found, reverse=True):
            total += size
            if total > 0.9 * self._cap:
                with suppress(OSError):
                    path.unlink()
