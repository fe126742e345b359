"""Two real processes under torchrun and gloo, against one process on the same batches."""

import json
import os
import socket
import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors.torch import load_file


@pytest.fixture(scope="module")
def ended(trainings, tmp_path_factory):
    """`ended(name, rank)` is the weights and the curve that a rank ended a training with."""
    folder = tmp_path_factory.mktemp("ranks")
    options = ["--nproc-per-node=2", "--rdzv-backend=c10d", "--rdzv-conf=store_type=file", "--rdzv-endpoint=machines"]
    private = {"TORCH_DISABLE_SHARE_RDZV_TCP_STORE": "1", "GLOO_SOCKET_IFNAME": socket.if_indextoname(1)}
    command = [sys.executable, "-m", "torch.distributed.run", *options, trainings.__file__, folder]
    done = subprocess.run(command, cwd=folder, env=os.environ | private, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr[-4000:]
    assert "tokeniser: resuming after step 22" in done.stdout

    def read(name, rank=0):
        return load_file(folder / f"{name}-{rank}.safetensors"), json.loads(
            (folder / f"{name}-{rank}.json").read_text()
        )

    return read


@pytest.mark.parametrize("name", ["tokeniser", "generator"])
def test_ranks_end_with_the_same_weights_and_a_loss_like_one_processs(ended, trainings, name):
    (weights, curve), (others, _) = ended(name, 0), ended(name, 1)
    torch.testing.assert_close(weights, others, rtol=0, atol=0)
    alone = getattr(trainings, name)()[1]
    for loss in ("loss", "val_loss"):
        together, single = (np.mean([point[loss] for point in points[-5:]]) for points in (curve, alone))
        assert together == pytest.approx(single, rel=0.1)
        assert together < 0.8 * curve[0][loss]


def test_without_noise_they_take_one_processs_steps_however_a_batch_divides(ended, trainings):
    (weights, curve), (network, alone) = ended("line"), trainings.line()
    torch.testing.assert_close(weights, network.state_dict())
    assert [point["loss"] for point in curve] == pytest.approx([point["loss"] for point in alone], rel=1e-5)


def test_a_codebook_follows_the_whole_batch_and_restarts_from_every_rank(ended, trainings):
    (ours, vectors), alone = ended("codebook"), trainings.codebook()[0]
    torch.testing.assert_close(ours, ended("codebook", 1)[0], rtol=0, atol=0)
    torch.testing.assert_close(ours["usage"], alone.usage)
    torch.testing.assert_close(ours["codebooks"][0, :6], alone.codebooks[0, :6])
    assert [vectors.index(entry) % 2 for entry in ours["codebooks"][0, 6:].tolist()] == [0, 1]


def test_ranks_resume_to_the_weights_of_their_unbroken_run(ended):
    for rank in (0, 1):
        torch.testing.assert_close(ended("resumed", rank)[0], ended("tokeniser")[0], rtol=0, atol=0)
        assert ended("resumed", rank)[1] == ended("tokeniser")[1]
