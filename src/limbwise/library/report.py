"""The validation report: a page for people, and JSON beside it."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from limbwise.atomic import write_json, write_text
from limbwise.captions import Caption, draft_csv
from limbwise.captions.records import SPLITS
from limbwise.library import pictures
from limbwise.library.verdict import Verdict
from limbwise.motion.joint_map import JointMap
from limbwise.motion.rig import Rig, signature
from limbwise.pages import render

PAGE = "index.html"
LENGTHS = (1, 2, 4, 8, 16, 32)
"""Seconds at which the bars of take lengths divide."""


def write_report(
    verdict: Verdict, max_bad_share: float, library: Path, joint_map: JointMap | None, folder: Path
) -> dict[str, Any]:
    """Write the page, the JSON (which is returned) and, where captions come from names, a draft `captions.csv`."""
    survey, failure = verdict.survey, verdict.failure(max_bad_share)
    rig = survey.codec and survey.codec.rig
    counts = Counter(finding.rule for finding in verdict.findings)
    report: dict[str, Any] = {
        "library": library.resolve().name.encode(errors="backslashreplace").decode(),
        "passed": failure is None,
        "failure": failure,
        "bad_share": verdict.bad_share,
        "max_bad_share": max_bad_share,
        "counts": {effect: verdict.counts[effect] for effect in ("set_aside", "skipped", "dropped", "kept")},
        "captions_from": survey.origin,
        "checks": [
            {
                "rule": rule.name,
                "title": rule.title,
                "effect": rule.effect,
                "mend": rule.mend,
                "found": counts[rule.name],
            }
            for rule in survey.rules
        ],
        "findings": [asdict(finding) for finding in verdict.findings],
        "statistics": _statistics(verdict),
        "skeleton": rig and _skeleton(rig),
    }
    write_json(folder / "report.json", report)
    render(
        "validation.html.j2",
        folder / PAGE,
        **{**report, "findings": verdict.findings},
        views=rig and pictures.skeleton_views(rig),
        colours=rig and pictures.segment_colours(rig),
        suspects=pictures.suspects(verdict, library if library.is_dir() else library.parent, joint_map),
    )
    draft = folder / "captions.csv"
    if survey.origin == "names" and not draft.exists():  # one that is there may hold the user's edits
        said = dict(zip(verdict.captions["take"], verdict.captions["caption"], strict=True))
        write_text(draft, draft_csv(Caption(take, said.get(take, "")) for take in verdict.takes["take"]))
    return report


def _statistics(verdict: Verdict) -> dict[str, Any]:
    takes, captions, codec = verdict.takes, verdict.captions, verdict.survey.codec
    lengths = np.bincount(np.digitize(takes["seconds"], LENGTHS), minlength=len(LENGTHS) + 1)
    labels = [f"{low} to {high} s" for low, high in zip((0, *LENGTHS), LENGTHS, strict=False)] + [f"{LENGTHS[-1]} s up"]
    return {
        "takes": len(takes),
        "seconds": round(float(takes["seconds"].sum()), 2),
        "captions": len(captions),
        "distinct_captions": int(captions["caption"].nunique()),
        "fps": codec and codec.fps,
        "splits": {
            split: {
                "takes": len(part := takes[takes["split"] == split]),
                "seconds": round(float(part["seconds"].sum()), 2),
                "captions": int(captions["take"].isin(part["take"]).sum()),
            }
            for split in SPLITS
        },
        "lengths": dict(zip(labels, lengths.tolist(), strict=True)),
        "rigs": [
            {
                "takes": len(part),
                "joints": int(part["joints"].iloc[0]),
                "fps": sorted(set(part["source_fps"].round(1))),
                "example": part["take"].iloc[0],
                "retargeted": codec is not None and name != signature(codec.rig.skeleton),
            }
            for name, part in sorted(takes.groupby("rig"), key=lambda group: -len(group[1]))
        ],
        "calibration_poses": int((takes["seconds"] * takes["source_fps"] < takes["source_frames"] - 0.5).sum()),
    }


def _skeleton(rig: Rig) -> dict[str, Any]:
    names = rig.body.names
    return {
        "humanoid": rig.humanoid,
        "symmetric": rig.symmetric,
        "unit": rig.skeleton.unit,
        "up": rig.skeleton.up,
        "extent": round(rig.body.size, 2),
        "joints": list(names),
        "left_out": [name for name in rig.skeleton.names if name not in names],
        "segments": {segment: [names[joint] for joint in joints] for segment, joints in rig.anatomy.segments.items()},
        "feet": [names[joint] for joint in rig.anatomy.contacts],
    }
