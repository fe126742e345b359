"""One thread runs the networks. Whatever arrives while it is busy goes through them together."""

import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import islice
from threading import Condition
from typing import NamedTuple

from limbwise.api import Model
from limbwise.composer import BATCH
from limbwise.motion.motion import Motion
from limbwise.repertoire import UnfamiliarPromptWarning
from limbwise.request import Request
from limbwise.studio.schema import LIMITS

PATIENCE, MOST_WAIT = 0.3, 0.5
"""After a batch, the next waits for its clients to come back, for this share of its time and at most these seconds.
Otherwise busy clients fall into two half-sized batches that take turns. A lone client never waits."""


class Result(NamedTuple):
    motions: list[Motion]
    unfamiliar: list[UnfamiliarPromptWarning]


@dataclass(frozen=True, eq=False)
class Job:
    """It holds its model, so a promotion changes nothing for work that is already accepted."""

    model: Model
    requests: Sequence[Request]
    fps: float | None = None
    frames: int = 0
    """About how many it will make."""
    result: Future[Result] = field(default_factory=Future)


class Batcher:
    def __init__(self) -> None:
        self.batches = self.motions = 0
        self._waiting: deque[Job] = deque()
        self._arrival = Condition()
        self._expected, self._deadline = 0, 0.0
        self._worker = ThreadPoolExecutor(1, "networks")

    def submit(self, job: Job) -> Future[Result]:
        job.result.set_running_or_notify_cancel()  # once in a batch, it cannot be taken out
        with self._arrival:
            self._waiting.append(job)
            self._arrival.notify()
        self._worker.submit(self._turn)
        return job.result

    def close(self) -> None:
        """Finishes what waits."""
        self._worker.shutdown()

    def _turn(self) -> None:
        """The oldest job, and as many of its model and frame rate as fit. An earlier turn may have left none."""
        batch: list[Job] = []
        motions = frames = 0
        with self._arrival:
            self._arrival.wait_for(self._gathered, self._deadline - time.monotonic())
            for job in self._waiting:
                alike = not batch or (job.model is batch[0].model and job.fps == batch[0].fps)
                fits = motions + len(job.requests) <= BATCH and frames + job.frames <= LIMITS.frames
                if not batch or (alike and fits):
                    batch.append(job)
                    motions, frames = motions + len(job.requests), frames + job.frames
            self._waiting = deque(job for job in self._waiting if job not in batch)
        if batch:
            self._run(batch)

    def _gathered(self) -> bool:
        return not self._waiting or len(self._waiting) >= min(self._expected, BATCH)

    def _run(self, batch: Sequence[Job]) -> None:
        requests = [request for job in batch for request in job.requests]
        far: list[UnfamiliarPromptWarning] = []
        start = time.monotonic()
        try:
            motions = iter(list(batch[0].model.animate(requests, batch[0].fps, far.append)))
        except Exception as error:
            if len(batch) == 1:
                batch[0].result.set_exception(error)
            else:  # one job's fault is not the others'
                for job in batch:
                    self._run([job])
            return
        end = time.monotonic()
        self._expected, self._deadline = len(batch) + len(self._waiting), end + min(PATIENCE * (end - start), MOST_WAIT)
        self.batches, self.motions = self.batches + 1, self.motions + len(requests)
        for job in batch:
            prompts = {prompt for request in job.requests for prompt in request.prompts}
            own = [warning for warning in far if warning.prompt in prompts]
            job.result.set_result(Result(list(islice(motions, len(job.requests))), own))
