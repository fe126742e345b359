import json
from dataclasses import replace

import numpy as np

from limbwise.motion.survey import at_rest


def test_poses_in_a_library_are_no_faults(project, motions):
    names, take = project.fill(motions[1:6]), motions[0]
    held = at_rest(take.skeleton, take.fps).resample(take.fps, round(2 * take.fps))
    project.add("SK_Hero.bvh", held)
    rotations = np.concatenate([take.rotations, held.rotations])
    translations = np.concatenate([take.translations, take.translations[[-1] * len(held)]])
    project.add("ends.bvh", replace(take, rotations=rotations, translations=translations))
    project.caption(
        *(f"{name},walks,," for name in names),
        f"ends.bvh,walks,0.5,{take.seconds + 2}",
        header="file,caption,start,end",
    )
    project.normalise()
    project.validate()
    report = json.loads((project.workspace.reports / "validation" / "report.json").read_text(encoding="utf-8"))
    assert [(finding["take"], finding["rule"]) for finding in report["findings"]] == [("SK_Hero.bvh", "static_pose")]
    assert report["statistics"]["calibration_poses"] == 1
