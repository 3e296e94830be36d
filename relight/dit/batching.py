"""Gathering what several threads ask of a model into one call."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

Request = TypeVar("Request")
Answer = TypeVar("Answer")


class Batcher(Generic[Request, Answer]):
    """Whoever's turn it is also answers those who came while it waited.

    Every batch is padded to `size`, since a GPU rounds differently at each batch size.
    """

    def __init__(self, answer: Callable[[list[Request]], list[Answer]], size: int) -> None:
        self._answer, self._size = answer, size
        self._waiting: dict[object, Request] = {}
        self._answered: dict[object, Answer] = {}
        self._turn = threading.Lock()

    def __call__(self, request: Request) -> Answer:
        if self._size == 1:
            return self._answer([request])[0]
        ticket = object()
        self._waiting[ticket] = request
        with self._turn:
            del self._waiting[ticket]
            if ticket not in self._answered:
                others = {t: r for t, r in self._waiting.copy().items() if t not in self._answered}
                padded = [request, *others.values(), *[request] * self._size][: self._size]
                self._answered.update(zip([ticket, *others], self._answer(padded), strict=False))
            return self._answered.pop(ticket)
