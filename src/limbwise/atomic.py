"""Writes that either happen whole or leave the target as it was."""

import errno
import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from limbwise.errors import LimbwiseError

NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a path to make a file or a folder at; it takes the place of `target` if the block ends without error."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".partial-") as scratch:
            draft = Path(scratch, target.name)
            yield draft
            if draft.is_dir() and target.is_dir():
                target.rename(Path(scratch, f"{target.name}.old"))  # a rename cannot replace a folder that holds files
            draft.replace(target)
    except Exception as error:
        for cause in map(os.strerror, NO_ROOM):
            if cause in str(error):  # safetensors gives only the text, in an error of its own
                reason = f"there is no room to write this ({cause}). Free some space, and run the same command again."
                raise LimbwiseError(reason, target) from error
        raise


def write_text(target: Path, text: str) -> None:
    with replacing(target) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def write_json(target: Path, value: Any) -> None:
    write_text(target, json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False) + "\n")
