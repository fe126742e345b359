"""What every stage's task has in common."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from prefect import Task, task
from prefect.cache_policies import NO_CACHE

from limbwise.params import Params
from limbwise.workspace import Workspace


@dataclass(frozen=True)
class Outcome:
    """What a stage has to tell. Its flow prints the summary and sends the rest to MLflow."""

    summary: str
    metrics: dict[str, float] = field(default_factory=dict)
    artifacts: tuple[Path, ...] = ()


def stage(function: Callable[[Workspace, Params], Outcome]) -> Task[[Workspace, Params], Outcome]:
    """A Prefect task that DVC caches, so Prefect neither hashes its arguments nor stores its result."""
    return task(cache_policy=NO_CACHE, persist_result=False)(function)
