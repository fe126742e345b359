import resource
from itertools import count

import pytest
import torch

from limbwise.errors import LimbwiseError
from limbwise.model.checkpoint import Checkpoint
from limbwise.model.config import Training
from limbwise.model.training import fit


def assert_same(result, other):
    torch.testing.assert_close(result[0].state_dict(), other[0].state_dict(), rtol=0, atol=0)
    assert result[1] == other[1]


@pytest.mark.parametrize("name", ["tokeniser", "generator", "matcher"])
def test_an_interrupted_training_ends_as_an_unbroken_one(trainings, name, tmp_path, capsys):
    train, path = getattr(trainings, name), tmp_path / "checkpoint"
    for step in (1, 21, 43):  # before the first validation, at one, and between two
        with pytest.raises(KeyboardInterrupt):
            train(trainings.Interrupted(path, step))
    unbroken = train()
    assert_same(train(Checkpoint(path)), unbroken)
    assert "resuming after step 43 of 45" in capsys.readouterr().out

    written = path.stat().st_mtime_ns
    assert_same(train(Checkpoint(path)), unbroken)  # once it is finished, it is only read
    assert path.stat().st_mtime_ns == written


def test_a_checkpoint_that_is_cut_short_is_not_used(trainings, tmp_path):
    path = tmp_path / "checkpoint"
    with pytest.raises(KeyboardInterrupt):
        trainings.line(trainings.Interrupted(path, 5))
    path.write_bytes(path.read_bytes()[:-20])
    assert_same(trainings.line(Checkpoint(path)), trainings.line())


@pytest.mark.parametrize("broken", [lambda x: x * torch.nan, lambda x: (0 * x).sqrt()], ids=["loss", "gradient"])
def test_training_stops_at_the_step_that_gives_no_number_and_does_not_store_it(broken, tmp_path):
    network, path = torch.nn.Linear(1, 1), tmp_path / "checkpoint"

    def losses(batch):
        return {"loss": broken(network.weight.sum()) if batch == [7] else network.weight.sum()}

    with pytest.raises(LimbwiseError, match=r"not a number at step 7\. Lower its learning_rate"):
        fit(network, Training(), 1000, ([step] for step in count(1)), losses, None, "", Checkpoint(path, 0))
    fit(network, Training(), 6, iter([]), losses, None, "", Checkpoint(path))
    assert network.weight.isfinite().all()


def test_with_no_room_for_a_checkpoint_training_stops_and_keeps_the_last(trainings, tmp_path, capsys):
    # `capsys` keeps the output in memory, where the limit on files does not reach it.
    path, limits = tmp_path / "checkpoint", resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(KeyboardInterrupt):
        trainings.line(trainings.Interrupted(path, 5))
    before = path.read_bytes()
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))
    try:
        with pytest.raises(LimbwiseError, match=r"no room to write .* Free some space") as caught:
            trainings.line(Checkpoint(path, 0))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert caught.value.path == path
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == before
    assert_same(trainings.line(Checkpoint(path)), trainings.line())
