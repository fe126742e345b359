"""Faults that pass, such as a server that is down, and those that do not, such as bad data."""

import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from limbwise.atomic import write_json
from limbwise.errors import LimbwiseError
from limbwise.privacy import without_credentials
from limbwise.workspace import Workspace

Result = TypeVar("Result")

FIRST_DELAY, LONGEST_DELAY = 10, 900
"""Seconds. Each wait is three times the last."""

# By name, because the libraries share no base class, and importing them all would take seconds.
PASSING = {
    "PassingError",
    "ConnectionError",  # Python, requests, botocore
    "TimeoutError",
    "Timeout",  # requests
    "RetryError",  # requests, after 429 or 5xx
    "ChunkedEncodingError",  # requests, when a download breaks off
    "TransportError",  # httpx
    "HTTPClientError",  # botocore
    "ClientConnectionError",  # aiohttp
    "OperationalError",  # databases
    "FileTransferError",  # DVC
}


class PassingError(LimbwiseError):
    """The same command may well succeed later."""


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """The error, then whatever led to it."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def passes(error: BaseException) -> bool:
    for cause in causes(error):
        status = getattr(getattr(cause, "response", None), "status_code", 0)
        if PASSING & {kind.__name__ for kind in type(cause).__mro__} or status in (408, 429, 500, 502, 503, 504):
            return True
    return False


@contextmanager
def explaining() -> Iterator[None]:
    """A library's failure to reach a server becomes a message, in place of a traceback."""
    try:
        yield
    except Exception as error:
        if isinstance(error, LimbwiseError | BrokenPipeError) or not passes(error):
            raise
        cause = without_credentials(str(error).partition("\n")[0] or type(error).__name__).rstrip(".")
        raise PassingError(f"A server does not answer: {cause}. Check it, and run the same command again.") from error


def retrying(attempt: Callable[[], Result], retries: int) -> Result:
    """Not Prefect's own retries, because its server is among those that can be down."""
    for number in range(retries):
        try:
            with explaining():
                return attempt()
        except LimbwiseError as error:
            if not passes(error):
                raise
            delay = min(FIRST_DELAY * 3**number, LONGEST_DELAY)
            print(f"{error}\nTrying again in {delay} s (retry {number + 1} of {retries}).", file=sys.stderr)
            time.sleep(delay)
    with explaining():
        return attempt()


def leave_failure(workspace: Workspace, stage: str, error: BaseException) -> None:
    """DVC learns only a stage's exit status. This tells `retrain` the rest."""
    reason = f"The stage `{stage}` stopped: {str(error) or type(error).__name__}"
    write_json(_failure(workspace), {"reason": reason, "passes": passes(error)})


def take_failure(workspace: Workspace) -> LimbwiseError | None:
    """What `leave_failure` left since the last call."""
    path = _failure(workspace)
    if not path.is_file():
        return None
    failure = json.loads(path.read_bytes())
    path.unlink()
    return (PassingError if failure["passes"] else LimbwiseError)(failure["reason"])


def _failure(workspace: Workspace) -> Path:
    return workspace.state / "failure.json"
