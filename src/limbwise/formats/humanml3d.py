"""HumanML3D and KIT-ML: their folders as published, and single `.npy` files of their features or joints."""

from functools import cached_property
from pathlib import Path
from tokenize import TokenError

import numpy as np

from limbwise.atomic import replacing
from limbwise.errors import LimbwiseError
from limbwise.formats.limits import MAX_VALUE, check_file, check_frames
from limbwise.motion.arrays import Floats
from limbwise.motion.guo import GuoCodec, feature_pose
from limbwise.motion.guo_features import CONVENTIONS, HUMANML3D, Convention, joints_to_features, standard_joints
from limbwise.motion.guo_rig import hinges, measure_rig
from limbwise.motion.inverse_kinematics import fit_motion
from limbwise.motion.motion import Motion
from limbwise.motion.smpl import smpl_skeleton

FOLDERS = "new_joint_vecs", "new_joints"
"""Features, and the joints that they decode to."""
MEASURED_TAKES = 24
"""How many takes of a folder the rig is measured from."""


def is_dataset(folder: Path) -> bool:
    return any((folder / name).is_dir() for name in FOLDERS)


class Published:
    """A folder in the layout of HumanML3D or KIT-ML."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        files = (path for name in reversed(FOLDERS) for path in (folder / name).glob("[!.]*.[nN][pP][yY]"))
        self.takes = dict(sorted({path.stem: path for path in files}.items()))
        """Each take's file, by its id: features where there are any, or else joints."""
        if not self.takes:
            raise LimbwiseError(f"{' and '.join(FOLDERS)} hold no .npy files. Build or unpack the data set.", folder)

    @cached_property
    def codec(self) -> GuoCodec:
        poses: dict[Convention, list[Floats]] = {}
        faults = []
        for path in self.takes.values():
            try:
                values, convention = load(path)
                poses.setdefault(convention, []).append(_checked_pose(values, convention, path))
            except LimbwiseError as error:
                faults.append(error)
            if sum(map(len, poses.values())) == MEASURED_TAKES:
                break
        if not any(poses.values()):
            raise LimbwiseError(f"no take in the folder can be used. The first is {faults[0]}", self.folder)
        convention = max(poses, key=lambda convention: len(poses[convention]))
        spread = [pose[:: len(pose) // 20 + 1] for pose in poses[convention]]
        return GuoCodec(measure_rig(np.concatenate(spread), convention), convention.fps)

    def features(self, take: str) -> Floats:
        """[frames, width], as published, NaN included; made from the take's joints where only those exist."""
        path, codec = self.takes[take], self.codec
        values, convention = load(path)
        if convention is not codec.convention:
            reason = f"this take is in {convention.name}'s layout, and the others in {codec.convention.name}'s."
            raise LimbwiseError(f"{reason} Keep each data set in its own folder.", path)
        if values.ndim == 2:
            return np.array(values, dtype=np.float32)
        _check_finite(values, path)
        lengths = np.linalg.norm(codec.rig.body.offsets[1:], axis=-1) / convention.unit
        return joints_to_features(standard_joints(values, lengths, convention), convention)


def read(path: Path) -> Motion:
    """One file of features or joints, on a rig with its own bone lengths."""
    values, convention = load(path)
    pose = _checked_pose(values, convention, path)
    rig = measure_rig(pose, convention)
    if values.ndim == 2:
        return GuoCodec(rig, convention.fps).decode(np.asarray(values))
    return fit_motion(rig.body, pose, convention.fps, hinges(convention))


def write(motion: Motion, path: Path) -> None:
    """Features: KIT-ML's for a motion on that rig, and HumanML3D's for any other humanoid."""
    convention = CONVENTIONS.get(len(motion.skeleton), HUMANML3D)
    own = motion.skeleton.parents == convention.parents
    if not (own and motion.skeleton.names == measure_rig(motion.positions[:1], convention).body.names):
        convention = HUMANML3D
        motion = measure_rig(smpl_skeleton().rest_positions[None], convention).adopt(motion)
    joints = motion.resample(convention.fps).positions / convention.unit
    with replacing(path) as draft, draft.open("wb") as file:
        np.save(file, joints_to_features(joints - (0, joints[..., 1].min(), 0), convention))


def load(path: Path) -> tuple[Floats, Convention]:
    """Features [frames, width] or joints [frames, joints, 3], mapped from the file, and whose they are."""
    check_file(path)
    try:
        values = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, TypeError, OverflowError, SyntaxError, TokenError) as error:
        reason = "the file is cut short, or is not a plain NumPy array (pickled objects are never loaded)."
        raise LimbwiseError(f"{reason} Copy it again, or save only the numbers.", path) from error
    for convention in CONVENTIONS.values():
        for frame in (convention.layout.width,), (convention.layout.joints, 3):
            # A batch of one has an axis more, and the data sets save a single frame of joints with one fewer.
            lead = values.shape[: -len(frame)]
            if (
                values.shape[len(lead) :] == frame
                and set(lead[:-1]) <= {1}
                and values.size
                and values.dtype.kind == "f"
            ):
                check_frames(max(lead, default=1), convention.layout.joints, path)
                return values.reshape(-1, *frame), convention
    raise LimbwiseError(
        f"the array is {values.dtype.name} {list(values.shape)}. Save one take as floats: [frames, 263] or "
        "[frames, 22, 3] for HumanML3D, [frames, 251] or [frames, 21, 3] for KIT-ML.",
        path,
    )


def _check_finite(values: Floats, path: Path) -> None:
    usable = (np.abs(values, dtype=float) < MAX_VALUE).reshape(len(values), -1).all(axis=1)
    if not usable.all():
        fault = "NaN (not a number)" if np.isnan(values[usable.argmin()]).any() else "not a usable number"
        raise LimbwiseError(f"a value in frame {usable.argmin()} is {fault}. Make the file again, or remove it.", path)


def _checked_pose(values: Floats, convention: Convention, path: Path) -> Floats:
    """Joints [frames, joints, 3] in metres that make a body; those of features are without its travel."""
    _check_finite(values, path)
    values = np.array(values, dtype=float)
    pose: Floats = feature_pose(values, convention) if values.ndim == 2 else values * convention.unit
    bones = np.linalg.norm(convention.bones(pose), axis=-1)
    legs = bones[:, [joint - 1 for leg in convention.legs for joint in leg[1:3]]]
    # Thighs and shins are all about as long as each other, in every frame.
    if not 0.05 < legs.mean() < 2 or legs.std() > 0.25 * legs.mean():
        unit = "metres" if convention.unit == 1 else "millimetres"
        reason = f"the joints do not make a body of {convention.name}, in its order and in {unit}."
        raise LimbwiseError(f"{reason} If these are normalised features, multiply by Std.npy and add Mean.npy.", path)
    return pose
