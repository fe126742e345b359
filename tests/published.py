"""Small synthetic folders in the layouts of HumanML3D and KIT-ML: `from tests.published import build`."""

import numpy as np

from limbwise.motion.guo_features import HUMANML3D, KIT_ML, joints_to_features
from limbwise.motion.guo_rig import measure_rig
from limbwise.motion.motion import Motion
from limbwise.motion.rotations import about
from limbwise.motion.skeleton import unrotated
from limbwise.motion.smpl import smpl_skeleton

LAYOUTS = {"humanml3d": HUMANML3D, "kit": KIT_ML}
ACTIONS = "walks forward", "walks and turns left", "waves the left hand", "kicks with the left leg"

NAN, NO_MOTION, ONE_FRAME = ("007975", "M007975"), ("009707", "011059"), ("000990", "005836")
TIME_TAGS = {"000001": "nan#nan", "000002": "1.5#1.5", "000003": "2.0#1.0", "000004": "1.0#99.0", "000005": "50#60"}
"""The faulty tags on line 2 of these takes' captions."""


def body(layout):
    """A made-up figure with that data set's joints, facing +Z with its left at +X."""
    if layout == "humanml3d":
        return measure_rig(smpl_skeleton().rest_positions[None], HUMANML3D).body
    joints = np.zeros((21, 3))
    joints[:5, 1] = 0.92, 1.05, 1.25, 1.42, 1.55
    joints[8:11] = (0.19, 1.42, 0), (0.48, 1.42, 0), (0.73, 1.42, 0)
    joints[16:] = (0.09, 0.92, 0), (0.09, 0.5, 0), (0.09, 0.07, 0), (0.09, 0, 0.07), (0.09, 0, 0.15)
    joints[5:8], joints[11:16] = joints[8:11] * (-1, 1, 1), joints[16:] * (-1, 1, 1)
    return measure_rig(joints[None], KIT_ML).body


def motion(layout, number, mirrored=False):
    """Take `number` does `ACTIONS[number % 4]` for about four seconds, in a manner of its own."""
    skeleton, fps, action = body(layout), LAYOUTS[layout].fps, number % len(ACTIONS)
    seconds, pace, reach, lean, phase = np.random.default_rng(number).uniform((3.5, 4, 0.3, 0, 0), (5, 7, 0.6, 0.3, 6))
    time = np.arange(int(seconds * fps)) / fps
    swing, walking = np.sin(pace * time + phase), action < 2
    rotations = unrotated(len(time), len(skeleton))
    heading = time * reach * (action == 1) * (-1 if mirrored else 1)

    def turn(name, axis, angles):
        rotations[:, skeleton.names.index(name)] @= about(axis, angles + 0 * time)

    turn("pelvis", 1, heading)
    turn("spine1", 0, lean)
    for side, sign in ("left", 1), ("right", -1):
        acts = (side == "left") != mirrored
        stride = reach * swing * (1 if acts else -1) * (walking or (action == 3 and acts) * 2)
        waves = action == 2 and acts
        turn(f"{side}_hip", 0, stride)
        turn(f"{side}_knee", 0, 0.3 + np.abs(stride) / 2)
        turn(f"{side}_shoulder", 2, sign * (0.4 if waves else -1.2))
        turn(f"{side}_elbow", 1, -sign * (0.9 + reach * swing * (1 if waves else 0.2)))
    steps = np.stack([np.sin(heading), 0 * time, np.cos(heading)], axis=-1) * walking * pace * reach / 2 / fps
    root = np.cumsum(steps, axis=0)
    root[:, 1] = -Motion.rigid(skeleton, rotations, root, fps).positions[..., 1].min(axis=1)
    return Motion.rigid(skeleton, rotations, root, fps)


def build(folder, layout="humanml3d", *, count=64, faults=True, stored="new_joint_vecs"):
    """Write `count` takes and their mirrors into `folder`, as features or as `new_joints`. Returns `folder`.

    The faults are those of the published HumanML3D, under the same ids. At the default count, the takes that they
    spoil are under 5% of all.
    """
    convention, splits = LAYOUTS[layout], {"train": [], "val": [], "test": []}
    for name in stored, "texts":
        (folder / name).mkdir(parents=True, exist_ok=True)
    planted = [int(take) for take in (NAN[0], *NO_MOTION, *ONE_FRAME)] if faults else []
    for number in [*range(count), *planted]:
        original = f"{number:06}"
        split = "test" if original in NAN else {8: "val", 9: "test"}.get(number % 10, "train")
        for take in original, f"M{original}":
            values = motion(layout, number, take != original).positions / convention.unit
            if stored == "new_joint_vecs":
                values = joints_to_features(values, convention)
            if faults and take in NAN:
                values[5:9] = np.nan
            if not (faults and original in NO_MOTION):
                values = values[:1] if faults and original in ONE_FRAME else values
                np.save(folder / stored / f"{take}.npy", values.astype(np.float32))
            action = ACTIONS[number % len(ACTIONS)].replace("left", "left" if take == original else "right")
            tags = TIME_TAGS[take] if faults and take in TIME_TAGS else "0.5#3.0"
            lines = _line(f"a person {action}", "0.0#0.0"), _line(f"someone {action}", tags)
            (folder / "texts" / f"{take}.txt").write_text("".join(lines))
            splits[split].append(take)
    for split, takes in splits.items():
        (folder / f"{split}.txt").write_text("".join(f"{take}\n" for take in takes))
    return folder


def _line(text, tags):
    return f"{text}.#{' '.join(f'{word}/OTHER' for word in text.split())}#{tags}\n"
