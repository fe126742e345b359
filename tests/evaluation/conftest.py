import pickle

import numpy as np
import pytest
import torch

from limbwise.motion.guo_features import HUMANML3D
from limbwise.motion.guo_rig import measure_rig
from limbwise.motion.motion import Motion
from limbwise.motion.rotations import about
from limbwise.motion.smpl import smpl_skeleton


def reader_shapes(width, hidden, size):
    shapes = {"hidden": (2, 1, hidden)}
    layers = {"input_emb": (hidden, width), "output_net.0": (hidden, 2 * hidden), "output_net.1": (hidden,)}
    shapes |= layer_shapes({**layers, "output_net.3": (size, hidden)})
    for name in ("ih_l0", "hh_l0", "ih_l0_reverse", "hh_l0_reverse"):
        shapes |= {f"gru.weight_{name}": (3 * hidden, hidden), f"gru.bias_{name}": (3 * hidden,)}
    return shapes


def layer_shapes(layers):
    weights = {f"{name}.weight": shape for name, shape in layers.items()}
    return weights | {f"{name}.bias": shape[:1] for name, shape in layers.items()}


def write_guo_folder(folder):
    """The official matcher's files for HumanML3D, with narrow networks and seeded weights."""
    rng = np.random.RandomState(0)  # its stream is frozen across releases
    shapes = {
        "movement_encoder": layer_shapes({"main.0": (6, 259, 4), "main.3": (5, 6, 4), "out_net": (5, 5)}),
        "text_encoder": reader_shapes(10, 7, 3) | layer_shapes({"pos_emb": (10, 15)}),
        "motion_encoder": reader_shapes(5, 8, 3),
    }
    weights = {
        part: {name: torch.tensor(rng.normal(0, 0.4, shape), dtype=torch.float32) for name, shape in tensors.items()}
        for part, tensors in shapes.items()
    }
    for name in ("text_mot_match/model", "meta", "glove"):
        (folder / name).mkdir(parents=True)
    torch.save({**weights, "epoch": 1}, folder / "text_mot_match/model/finest.tar")
    np.save(folder / "meta/mean.npy", rng.normal(size=263))
    np.save(folder / "meta/std.npy", rng.uniform(5, 10, 263))
    words = ["sos", "eos", "unk", "a", "person", "walk", "left", "hand", "ball", "slowly", "and"]
    np.save(folder / "glove/our_vab_data.npy", rng.normal(size=(len(words), 10)))
    (folder / "glove/our_vab_words.pkl").write_bytes(pickle.dumps(words))
    (folder / "glove/our_vab_idx.pkl").write_bytes(pickle.dumps({word: i for i, word in enumerate(reversed(words))}))
    return folder


@pytest.fixture
def guo_folder(tmp_path):
    return write_guo_folder(tmp_path / "t2m")


@pytest.fixture(scope="session")
def rig():
    return measure_rig(smpl_skeleton().rest_positions[None], HUMANML3D)


@pytest.fixture(scope="session")
def glide(rig):
    """`glide(speed, drift, lift)`: a synthetic figure that slides along, in m/s, its left arm raised by radians."""

    def make(speed=0.0, drift=0.0, lift=0.0, frames=40):
        rotations = np.tile(np.eye(3), (frames, len(rig.body), 1, 1))
        rotations[:, rig.body.names.index("left_shoulder")] = about(2, np.array(lift, float))
        root = rig.body.offsets[0] + np.arange(frames)[:, None] / 20 * [drift, 0, speed]
        return Motion.rigid(rig.body, rotations, root, 20.0)

    return make
