"""The pictures of the validation report."""

import io
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from limbwise.formats import drawing, read_poses
from limbwise.library.intake import FAULTS
from limbwise.library.judging import Finding
from limbwise.library.verdict import Verdict
from limbwise.motion.joint_map import JointMap
from limbwise.motion.rig import Rig

PICTURED = 8
"""Suspect takes in a report."""
COLOURS = ("#8a63d2", "#2b7de0", "#f0782a", "#17a589", "#d6457f", "#b39500", "#3aa6c9", "#8d6e4f", "#6b9e23")


@dataclass(frozen=True)
class Suspect:
    finding: Finding
    span: tuple[float, float]
    """The seconds that are shown."""
    picture: bytes
    """WebP."""


def suspects(verdict: Verdict, folder: Path, joint_map: JointMap | None) -> list[Suspect]:
    """Strips of poses around the faults that can be seen, the worst kinds first and each take once."""
    takes = verdict.survey.tables["takes"].set_index("take")
    visible: dict[str, Finding] = {}
    for finding in verdict.findings:
        if finding.take and (finding.at is not None or finding.rule == "frozen"):
            visible.setdefault(finding.take, finding)
    found = []
    for take, finding in list(visible.items())[:PICTURED]:
        try:
            motion = read_poses(folder / finding.file, joint_map)[int(takes["entry"][take])]
            middle, reach = (len(motion) // 2, len(motion)) if finding.at is None else _near(finding.at, motion.fps)
            first, last = max(middle - reach, 0), min(middle + reach, len(motion))
            strip = drawing.strip(replace(motion[first:last], name=""), 6, (168, 200))
        except (*FAULTS, IndexError):  # it cannot be drawn, or has changed since; it is listed all the same
            continue
        stream = io.BytesIO()
        strip.save(stream, "WEBP", quality=80)
        found.append(Suspect(finding, (first / motion.fps, last / motion.fps), stream.getvalue()))
    return found


def _near(seconds: float, fps: float) -> tuple[int, int]:
    return round(seconds * fps), max(round(0.15 * fps), 3)


def segment_colours(rig: Rig) -> dict[str, str]:
    return {name: COLOURS[index % len(COLOURS)] for index, name in enumerate(rig.anatomy.segments)}


def skeleton_views(rig: Rig) -> dict[str, list[tuple[float, float, float, float, str, str]]]:
    """For each view, the bones of the rest pose in a square of side 100: both ends, the colour and the joint's name."""
    body, colours = rig.body, segment_colours(rig)
    # A joint that a limb shares with the trunk takes the trunk's colour, which comes first.
    colour = {joint: colours[name] for name, joints in reversed(rig.anatomy.segments.items()) for joint in joints}
    points = body.rest_positions - (body.rest_positions.min(axis=0) + body.rest_positions.max(axis=0)) / 2
    points = points * 92 / max(float(np.ptp(points, axis=0).max()), 1e-6)
    flat = {"Front": points[:, [0, 1]] * (1, -1)} if rig.humanoid else {"Above": points[:, [2, 0]] * (1, -1)}
    flat["Side"] = points[:, [2, 1]] * (1, -1)
    views = {}
    for view, places in flat.items():
        x, y = (places + 50).round(1).T.tolist()
        views[view] = [
            (x[parent], y[parent], x[joint], y[joint], colour.get(joint, "gray"), body.names[joint])
            for joint, parent in enumerate(body.parents[1:], 1)
        ]
    return views
