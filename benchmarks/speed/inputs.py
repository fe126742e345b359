"""What the sections are timed on."""

import csv
import tarfile
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

SAMPLES = Path(__file__).resolve().parents[3] / "shared/mocap/samples.tar.xz"


@dataclass(frozen=True)
class Inputs:
    scratch: Path
    trained: Path | None = None
    library: Path | None = None
    share: float = 1.0

    @property
    def model(self) -> Path:
        return self.trained.resolve() if self.trained else self.untrained("cpu")

    @property
    def samples(self) -> Path | None:
        """Real prompts and files, where they lie beside the checkout."""
        folder = self.scratch / "samples"
        if SAMPLES.exists() and not folder.exists():
            with tarfile.open(SAMPLES) as archive:
                archive.extractall(self.scratch, filter="data")
        return folder if folder.exists() else None

    def untrained(self, preset: str) -> Path:
        from benchmarks.speed.untrained import save_model  # torch would count in the memory of sections without it

        folder = self.scratch / f"untrained-{preset}"
        if not folder.exists():
            save_model(preset, folder)
        return folder

    def prompts(self) -> "cycle[str]":
        """Endless, and with no repeat before all have been given. Those that CLIP might cut are left out."""
        if self.samples:
            lines = (self.samples / "prompts.txt").read_text(encoding="utf-8").splitlines()
        else:
            with Path(__file__).parents[1].joinpath("new_wording.csv").open(encoding="utf-8") as file:
                lines = [row["prompt"] for row in csv.DictReader(file)]
        return cycle(line for line in dict.fromkeys(lines) if 0 < len(line.split()) <= 50)


def some(prompts: "cycle[str]", count: int) -> list[str]:
    return list(islice(prompts, count))
