import json
from pathlib import Path

import numpy as np
import pytest

from limbwise.params import Params
from limbwise.params.library import NormaliseParams, ValidateParams
from limbwise.tasks.dataset import Dataset
from limbwise.tasks.normalise import normalise
from limbwise.tasks.validate import validate
from limbwise.workspace import Workspace
from tests.published import LAYOUTS, NAN, NO_MOTION, ONE_FRAME, TIME_TAGS, build


@pytest.fixture(scope="module", params=LAYOUTS)
def run(request, tmp_path_factory):
    root = tmp_path_factory.mktemp(request.param)
    library, workspace = build(root / "library", request.param, count=10), Workspace(root / "workspace")
    params = Params(normalise=NormaliseParams(library=str(library)), validate=ValidateParams(max_bad_share=0.3))
    normalise.fn(workspace, params)
    validate.fn(workspace, params)
    return library, workspace


def test_sound_takes_keep_their_splits_and_features(run):
    library, workspace = run
    dataset = Dataset(workspace.normalised)
    for split in "train", "val", "test":
        listed = [take for take in (library / f"{split}.txt").read_text().split() if int(take.lstrip("M")) < 10]
        features = dataset.features([split])
        assert sorted(features) == sorted(listed)
        assert all(np.array_equal(features[t], np.load(library / "new_joint_vecs" / f"{t}.npy")) for t in listed)
    assert not dataset.captions["mirrored"].any()


def test_the_report_names_each_planted_fault(run):
    folder = run[1].reports / "validation"
    findings = json.loads((folder / "report.json").read_text(encoding="utf-8"))["findings"]
    reasons = {Path(finding["file"]).stem: finding["reason"] for finding in findings}
    expected = {
        **dict.fromkeys(NAN, "NaN"),
        **{prefix + take: "no motion" for take in NO_MOTION for prefix in ("", "M")},
        **{prefix + take: "pose" for take in ONE_FRAME for prefix in ("", "M")},
        **dict(zip(TIME_TAGS, ["nan", "equal", "swapped", "99 s", "50 to 60 s"], strict=True)),
    }
    assert reasons.keys() == expected.keys()
    effects = {Path(finding["file"]).stem: finding["effect"] for finding in findings}
    assert [effects[take] for take in TIME_TAGS] == ["kept", "dropped", "dropped", "kept", "dropped"]
    page = (folder / "index.html").read_text(encoding="utf-8")
    for take, cause in expected.items():
        assert cause in reasons[take]
        assert take in page
