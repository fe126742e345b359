"""The work done on each file, kept for as long as the file, the rig, the settings and the code stay the same."""

import hashlib
import json
import shutil
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import scipy
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from limbwise.atomic import replacing
from limbwise.digests import digest_files
from limbwise.library.scan import Source
from limbwise.library.take import Take
from limbwise.motion.arrays import Floats


@dataclass(frozen=True)
class Cache:
    """A safetensors file for each source: its takes' features, with their measures in the header."""

    folder: Path

    @classmethod
    def within(cls, root: Path, settings: Any) -> Self:
        """The cache for those settings (anything that JSON can hold) and this version of the code."""
        package = Path(__file__).parents[1]
        modules = sorted(path for part in ("motion", "formats", "library") for path in (package / part).rglob("*.py"))
        context = json.dumps([settings, digest_files(modules), np.__version__, scipy.__version__])
        return cls(root / hashlib.sha256(context.encode()).hexdigest()[:16])

    def takes(self, source: Source) -> list[Take] | None:
        try:
            with safe_open(self._entry(source), "numpy") as entry:
                return [Take(**take) for take in json.loads(entry.metadata()["takes"])]
        except (OSError, SafetensorError):  # absent, or cut short by a power failure
            return None

    def features(self, source: Source, index: int) -> Floats:
        """[frames, width] of the source's take with that index."""
        with safe_open(self._entry(source), "numpy") as entry:
            features: Floats = entry.get_tensor(str(index))
        return features

    def store(self, source: Source, takes: Sequence[tuple[Take, Floats | None]]) -> None:
        tensors = {str(index): features for index, (_, features) in enumerate(takes) if features is not None}
        header = {"takes": json.dumps([vars(take) for take, _ in takes])}
        with replacing(self._entry(source)) as draft:
            draft.write_bytes(save(tensors, header))

    def prune(self, sources: Collection[Source]) -> None:
        """Delete what belongs to other files, other settings and interrupted runs."""
        wanted = {self.folder, *map(self._entry, sources)}
        for path in [*self.folder.parent.glob("*"), *self.folder.glob("*")]:
            if path in wanted:
                continue
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()

    def _entry(self, source: Source) -> Path:
        # The extension chooses the reader, so the same bytes can give another result under another one.
        return self.folder / f"{source.digest}{source.path.suffix.lower()}.safetensors"
