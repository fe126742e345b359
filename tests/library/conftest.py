from itertools import islice

import pytest

from limbwise.formats import write
from limbwise.params import Params
from limbwise.params.library import NormaliseParams, ValidateParams
from limbwise.starter.takes import takes
from limbwise.tasks.dataset import Dataset
from limbwise.tasks.normalise import normalise
from limbwise.tasks.validate import validate
from limbwise.workspace import Workspace


@pytest.fixture(scope="session")
def motions():
    """Short synthetic takes, all different."""
    return [take.motion[: int(1.5 * take.motion.fps) + index] for index, take in enumerate(islice(takes(0), 24))]


class Project:
    """A workspace with a library beside it."""

    def __init__(self, root):
        self.library = root / "library"
        self.library.mkdir()
        self.workspace = Workspace(root / "workspace")

    def add(self, name, motion):
        write(motion, self.library / name)
        return self.library / name

    def fill(self, motions):
        names = [f"walk_{index:02}.bvh" for index in range(len(motions))]
        for name, motion in zip(names, motions, strict=True):
            self.add(name, motion)
        return names

    def caption(self, *rows, header="file,caption"):
        (self.library / "captions.csv").write_text("\n".join([header, *rows]) + "\n")

    def params(self, max_bad_share=0.05, **settings):
        normalising = NormaliseParams(**{"library": str(self.library), **settings})
        return Params(normalise=normalising, validate=ValidateParams(max_bad_share=max_bad_share))

    def normalise(self, **settings):
        self.outcome = normalise.fn(self.workspace, self.params(**settings))
        return Dataset(self.workspace.normalised)

    def validate(self, **settings):
        return validate.fn(self.workspace, self.params(**settings))

    def splits(self, **settings):
        return dict(self.normalise(**settings).takes[["take", "split"]].to_numpy())


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(scope="module")
def module_project(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("project"))


@pytest.fixture(scope="session")
def contents():
    def read(folder):
        return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    return read
