"""Renders that run in the background, one after another."""

import time
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .attention import Attention
from .faults import in_plain_words

Progress = Callable[[int], None]


class Cancelled(Exception):
    pass


@dataclass
class Job:
    label: str
    total: int
    output: Path | None = None  # the folder of an export
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    state: str = "waiting"
    done: int = 0
    started: float = 0.0
    error: str | None = None
    cancelled: bool = False

    def report(self) -> dict[str, Any]:
        pace = (time.monotonic() - self.started) / self.done if self.done else None
        shown = {
            name: getattr(self, name) for name in ("id", "label", "state", "done", "total", "error")
        }
        return shown | {
            "secondsLeft": pace and pace * (self.total - self.done),
            "output": self.output and str(self.output),
        }


class Jobs:
    def __init__(self, attention: Attention) -> None:
        self.all: dict[str, Job] = {}
        self._attention, self._queue = attention, ThreadPoolExecutor(1)

    def start(self, job: Job, work: Callable[[Progress], None]) -> None:
        self.all[job.id] = job
        self._queue.submit(self._run, job, work)

    def _run(self, job: Job, work: Callable[[Progress], None]) -> None:
        def progress(done: int) -> None:
            job.done = done
            self._attention.stand_aside()
            if job.cancelled and done < job.total:
                raise Cancelled

        job.state, job.started = "running", time.monotonic()
        try:
            progress(0)
            work(progress)
            job.state = "done"
        except Cancelled:
            job.state = "cancelled"
        except Exception as error:
            job.state, job.error = "failed", str(in_plain_words(error))

    def close(self) -> None:
        for job in self.all.values():
            job.cancelled = True
        self._queue.shutdown()
