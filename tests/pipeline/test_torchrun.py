"""Training stages on two processes, and their faults, through DVC."""

import ipaddress
import socket
import time

import pandas as pd
import psutil
import pytest

from limbwise.workspace import Workspace

pytestmark = pytest.mark.slow


def final_loss(user, stage):
    return pd.read_csv(Workspace(user.root).curve(stage))["loss"].tail(5).mean()


def test_two_processes_stay_on_loopback_die_with_the_stage_and_resume_as_two_machines(copied, smoke):
    copied.set("compute", processes=2, checkpoint_seconds=0)
    for stage in ("train_vqvae", "train_generator"):
        copied.set(stage, device="cpu")  # which also makes DVC run them again
    checkpoints = copied.root / ".limbwise/checkpoints/train_vqvae"
    before = set(checkpoints.glob("*.safetensors"))
    with copied.start("dvc", "repro") as dvc:
        while set(checkpoints.glob("*.safetensors")) == before:
            assert dvc.poll() is None, dvc.stdout.read()
            time.sleep(0.02)
        (stage,) = psutil.Process(dvc.pid).children()
        ranks = [each for each in stage.children(recursive=True) if "limbwise.tasks.torchrun" in each.cmdline()]
        hosts = [port.laddr.ip for each in ranks for port in each.net_connections() if port.status == "LISTEN"]
        stage.kill()
        dvc.communicate()
    assert len(ranks) == 3  # with torchrun
    assert hosts
    assert all(ipaddress.ip_address(host).is_loopback for host in hosts)
    psutil.wait_procs(copied.processes(), timeout=120)
    assert copied.processes() == []

    copied.set("compute", processes=1, nodes=["env"], interface=socket.if_indextoname(1))
    output = copied.run("dvc", "repro")
    assert "tokeniser: resuming after step" in output
    assert output.count("generator: 100%") > 0
    assert len(copied.registry().versions()) == 2
    for stage in ("train_vqvae", "train_generator"):
        assert final_loss(copied, stage) == pytest.approx(final_loss(smoke, stage), rel=0.15)
        assert final_loss(copied, stage) != final_loss(smoke, stage)


@pytest.mark.parametrize(
    ("compute", "words"),
    [
        ({}, "not a number at step"),
        ({"processes": 2}, "not a number at step"),
        ({"processes": 9}, "a batch of 8 cannot be shared among 9 processes"),
        ({"nodes": ["false"], "interface": socket.if_indextoname(1)}, "the machine of `compute.nodes` entry 1"),
    ],
    ids=["nan", "nan on two", "small batch", "lost machine"],
)
def test_a_fault_stops_the_run_in_a_line_and_leaves_the_champion(copied, compute, words):
    copied.set("compute", **compute)
    copied.set("train_generator", learning_rate=1e30)
    output = copied.run("dvc", "repro", status=255)
    assert words in output
    assert "Traceback" not in output
    assert copied.processes() == []
    assert [version.aliases for version in copied.registry().versions()] == [("challenger", "champion")]
