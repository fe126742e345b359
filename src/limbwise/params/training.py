"""Settings that the trainings share."""

from dataclasses import dataclass

from limbwise.model.config import setting


@dataclass(frozen=True, kw_only=True)
class ParentParams:
    model: int | str | None = None
    """A model to fine-tune: a version, an alias, a models:/ URI or a folder. Its sizes replace those set here."""


@dataclass(frozen=True, kw_only=True)
class ComputeParams:
    processes: int = setting(1, ge=1, le=256)
    """On each machine, for the tokeniser and the generator: one for each GPU. They share out each batch."""
    nodes: tuple[str, ...] = ()
    """For each further machine, a command that runs a program there, such as `ssh gpu2`."""
    interface: str | None = None
    """The network interface between the machines, such as eth0. With no `nodes`, it is loopback."""
    checkpoint_seconds: float = setting(30.0, ge=0)
    """The time between checkpoints, which is the most that a killed training loses."""

    @property
    def ranks(self) -> int:
        return self.processes * (1 + len(self.nodes))
