"""What the routes share: the models, the queues, and what is kept between requests."""

import asyncio
import secrets
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from cachetools import LRUCache
from fastapi import HTTPException

from limbwise.character import Character
from limbwise.studio.batching import Batcher, Job
from limbwise.studio.files import Take
from limbwise.studio.guards import Queue
from limbwise.studio.models import Models
from limbwise.studio.schema import LIMITS, ModelInfo, Order, Unfamiliar

MOTION_BYTES = 256 * 2**20
CHARACTER_BYTES = 400 * 2**20
MOST_ITEMS = 4096

_Item = TypeVar("_Item")


@dataclass
class Shelf(Generic[_Item]):
    """Things under ids that cannot be guessed. Past its size, the one that was used longest ago goes."""

    size: int
    gone: str

    def __post_init__(self) -> None:
        self._items: LRUCache[str, tuple[_Item, int]] = LRUCache(self.size, lambda entry: entry[1])

    def put(self, item: _Item, size: int) -> str:
        key = secrets.token_hex(16)
        self._items[key] = item, min(max(size, self.size // MOST_ITEMS), self.size)
        return key

    def get(self, key: str) -> _Item:
        if key not in self._items:
            raise HTTPException(404, self.gone)
        return self._items[key][0]


class Generated(NamedTuple):
    model: ModelInfo
    takes: list[Take]
    unfamiliar: list[Unfamiliar]


class Service:
    """Its methods run on the event loop's thread, and send all that takes time to others."""

    def __init__(self, ref: str | None, workspace: Path | None = None, device: str = "auto") -> None:
        self.batcher = Batcher()
        self.models = Models(ref, workspace, device, self.batcher)
        self.takes: Shelf[Take] = Shelf(MOTION_BYTES, "the server does not hold this motion; generate it again")
        self.characters: Shelf[Character] = Shelf(
            CHARACTER_BYTES, "the server does not hold this character; upload it again"
        )
        self.queue = Queue(LIMITS.queue, "requests")
        self.slow_queue = Queue(LIMITS.slow_queue, "uploads and GIF, MP4 or FBX files")
        # A video has a thread of its own, so that it holds up no BVH.
        self._writers = {False: ThreadPoolExecutor(1, "files"), True: ThreadPoolExecutor(1, "slow-files")}

    @contextmanager
    def admitted(self, *, slow: bool = False) -> Iterator[None]:
        with self.queue.place():
            if slow:
                with self.slow_queue.place():
                    yield
            else:
                yield

    async def aside(self, work: Callable[[], _Item], *, slow: bool) -> _Item:
        return await asyncio.wrap_future(self._writers[slow].submit(work))

    async def generate(self, order: Order) -> Generated:
        served = self.models.current.get(order.model)
        if served is None:
            raise HTTPException(404, "no challenger waits: the registry has none that differs from the default model")
        fps = order.fps or served.info.fps
        # Motion is made at the model's own rate first, however low the one asked for.
        frames = round(order.length * max(fps, served.model.codec.fps)) * order.count
        requests = order.requests(frames)
        served.model.check(requests[0])
        motions, far = await asyncio.wrap_future(self.batcher.submit(Job(served.model, requests, fps, frames)))
        takes = [Take(motion, request.seed) for motion, request in zip(motions, requests, strict=True)]
        return Generated(served.info, takes, [Unfamiliar(prompt=each.prompt, nearest=[*each.nearest]) for each in far])

    def close(self) -> None:
        self.batcher.close()
        for writer in self._writers.values():
            writer.shutdown()
