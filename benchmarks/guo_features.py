"""Frames a second from joints to HumanML3D features, on one core, clip by clip.

    python benchmarks/guo_features.py [FOLDER]

FOLDER holds `.npy` files of joints [frames, 22, 3], as `new_joints` does. Without it the clips are synthetic, 140
frames each, which is the data set's mean length. Reading files is not timed.
"""

import argparse
import time
from pathlib import Path

import numpy as np

from limbwise.motion.arrays import Floats
from limbwise.motion.guo_features import HUMANML3D, joints_to_features, standard_joints
from limbwise.motion.motion import Motion
from limbwise.motion.rotations import from_vectors
from limbwise.motion.smpl import smpl_skeleton


def synthetic(seed: int) -> Floats:
    steps = np.random.default_rng(seed).normal(0, 0.03, (140, 23, 3)).cumsum(axis=0)
    return Motion.rigid(smpl_skeleton(), from_vectors(steps[:, 1:]), steps[:, 0], 20).positions.astype(np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path)
    folder = parser.parse_args().folder
    clips = [np.load(path) for path in sorted(folder.glob("*.npy"))[:500]] if folder else [*map(synthetic, range(200))]
    lengths = np.linalg.norm(smpl_skeleton().offsets[1:], axis=-1)
    rates = []
    for _ in range(5):
        start = time.process_time()
        for joints in clips:
            joints_to_features(standard_joints(joints, lengths, HUMANML3D), HUMANML3D)
        rates.append(sum(map(len, clips)) / (time.process_time() - start))
    print(f"{np.median(rates):,.0f} frames/s of CPU time (median of 5 passes; {min(rates):,.0f} to {max(rates):,.0f})")


if __name__ == "__main__":
    main()
