"""The one exception that users are meant to see."""

from pathlib import Path


class LimbwiseError(Exception):
    """A mistake that the user can mend. The message names the cause and the mend; it is shown without a traceback."""

    def __init__(self, reason: str, path: str | Path | None = None, line: int | None = None) -> None:
        super().__init__(reason, path, line)
        self.reason = reason
        self.path = path
        self.line = line

    def __str__(self) -> str:
        if self.path is None:
            return self.reason
        place = self.path if self.line is None else f"{self.path}, line {self.line}"
        return f"{place}: {self.reason}"
