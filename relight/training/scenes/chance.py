"""The random choices that scene building makes."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

Item = TypeVar("Item")


class Chance(np.random.Generator):
    def __init__(self, *seed: int) -> None:
        super().__init__(np.random.PCG64(seed))

    def odds(self, probability: float) -> bool:
        return self.random() < probability

    def pick(self, items: Sequence[Item]) -> Item:
        return items[int(self.integers(len(items)))]

    def weighted(self, weights: dict[Item, float]) -> Item:
        shares = np.array(list(weights.values()))
        return list(weights)[self.choice(len(shares), p=shares / shares.sum())]

    def log_uniform(self, low: float, high: float) -> float:
        return float(np.exp(self.uniform(np.log(low), np.log(high))))
