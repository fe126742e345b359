"""Where a workspace keeps what."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Workspace:
    root: Path

    @property
    def params(self) -> Path:
        return self.root / "params.yaml"

    @property
    def starter(self) -> Path:
        return self.root / "data/starter"

    @property
    def normalised(self) -> Path:
        return self.root / "data/normalised"

    @property
    def survey(self) -> Path:
        """Measures of every file, usable or not. Apart from the data set, so that a new bad file retrains nothing."""
        return self.root / "data/survey"

    @property
    def validated(self) -> Path:
        """Exists once the library has passed validation."""
        return self.root / "data/validated.json"

    @property
    def limb_mask(self) -> Path:
        return self.root / "data/limb_mask"

    @property
    def parent(self) -> Path:
        """A copy of the model that training starts from, if there is one."""
        return self.root / "data/parent"

    @property
    def tokeniser(self) -> Path:
        return self.root / "data/tokeniser"

    @property
    def pairs(self) -> Path:
        return self.root / "data/pairs"

    @property
    def text(self) -> Path:
        return self.root / "data/text"

    @property
    def model(self) -> Path:
        """The whole model folder: what `train_generator` makes and `register` registers."""
        return self.root / "data/model"

    @property
    def evaluator(self) -> Path:
        return self.root / "data/evaluator"

    @property
    def reports(self) -> Path:
        return self.root / "reports"

    @property
    def state(self) -> Path:
        """Caches, checkpoints and server state: ignored by git and unknown to DVC."""
        return self.root / ".limbwise"

    def uses_starter(self, library: str) -> bool:
        """Whether that value of `normalise.library` names the synthetic library."""
        return (self.root / library).resolve() == self.starter.resolve()

    def curve(self, stage: str) -> Path:
        """A training stage's loss curve: CSV with the columns `step`, `loss` and `val_loss`, among others."""
        return self.reports / "curves" / f"{stage}.csv"
