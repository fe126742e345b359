"""Every move of the alias `champion`: who made it and why, and no two at once.

MLflow can set an alias, but not only if it is unchanged. A run's parameter, though, can be written just once. So move
`n` is parameter `n` of one run, and of those who saw the same `n - 1` moves only one gets to make it.
"""

import getpass
import json
import socket
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import Literal

from limbwise.errors import LimbwiseError
from limbwise.registry import CHAMPION
from limbwise.registry.store import LEDGER, Registry, Version
from limbwise.registry.tracking import put, unless

MAX_REASON = 1000
Kind = Literal["gate", "promote", "rollback"]


@dataclass(frozen=True)
class Move:
    kind: Kind
    version: int
    previous: int | None
    who: str
    why: str
    time: str
    newest: int
    """The highest version at the time."""
    best: Mapping[str, int] = field(default_factory=dict)
    """For each metric, the version that later ones must not fall behind, where that is not this one."""


@dataclass(frozen=True)
class History:
    """The moves at one moment, oldest first. A further move succeeds only if these are still all."""

    registry: Registry
    run: str | None
    moves: tuple[Move, ...]
    champion: int | None

    @classmethod
    def read(cls, registry: Registry) -> "History":
        """Changes nothing."""
        return cls._read(registry)[0]

    @classmethod
    def settled(cls, registry: Registry) -> "History":
        """After finishing a move whose process died, and recording one that was made in MLflow itself."""
        while True:
            history, finished = cls._read(registry)
            last = history.moves[-1].version if history.moves else None
            if history.run is None:
                registry.open_ledger()
            elif not finished:
                history._finish()
            elif history.champion not in (None, last):
                assert history.champion is not None
                why = "The alias was set outside Limbwise."
                history._claim(Move("promote", history.champion, last, "unknown", why, _now(), history.champion))
            else:
                return history

    @property
    def hold(self) -> Move | None:
        """The rollback that no person has promoted since."""
        return self.moves[-1] if self.moves and self.moves[-1].kind == "rollback" else None

    @property
    def line(self) -> list[Move]:
        """The promotions that no rollback has undone."""
        line: list[Move] = []
        for move in self.moves:
            while move.kind == "rollback" and line and line[-1].version != move.version:
                line.pop()
            if move.kind != "rollback":
                line.append(move)
        return line

    def move(self, kind: Kind, version: Version, why: str, best: Mapping[str, int] | None = None) -> Move | None:
        """Make `version` the champion. None if someone else has moved since this history was read."""
        if self.registry.tracking.team_uri and version.tags.get("preset") == "smoke":
            raise LimbwiseError(f"Version {version.number} is a smoke model, which a team's registry never promotes.")
        if len(why) > MAX_REASON:
            raise LimbwiseError(f"The reason is too long. Keep it to {MAX_REASON} characters.")
        why = " ".join("".join(letter if letter.isprintable() else " " for letter in why).split())
        who, newest = f"{getpass.getuser()}@{socket.gethostname()}", self.registry.versions(version.name)[-1].number
        move = Move(kind, version.number, self.champion, who, why, _now(), newest, best or {})
        if History.settled(self.registry) != self or not self._claim(move):
            return None
        History.settled(self.registry)
        return move

    @classmethod
    def _read(cls, registry: Registry) -> tuple["History", bool]:
        """Also whether the last move has reached the alias."""
        run, moves, finished = None, [], True
        with registry.tracking.reaching():
            if (model := registry.model()) is not None and LEDGER in model.tags:
                with unless("RESOURCE_DOES_NOT_EXIST"):
                    found = registry.tracking.client.get_run(model.tags[LEDGER])
                    moves = [Move(**json.loads(text)) for _, text in sorted(found.data.params.items())]
                    finished = not moves or _key(len(moves)) in found.data.tags
                    run = found.info.run_id if found.info.lifecycle_stage == "active" else None
        # The alias is read last: if it is newer than the moves, a claim that rests on them fails.
        return cls(registry, run, tuple(moves), registry.aliases().get(CHAMPION)), finished

    def _claim(self, move: Move) -> bool:
        assert self.run is not None
        key, text = _key(len(self.moves) + 1), json.dumps(asdict(move), ensure_ascii=False)
        with self.registry.tracking.changing() as client:
            try:
                client.log_param(self.run, key, text, synchronous=True)
            except Exception:  # stores word the refusal differently, so see whose move it is
                if (winner := client.get_run(self.run).data.params.get(key)) is None:
                    raise
                return bool(winner == text)
        return True

    def _finish(self) -> None:
        """Set the alias to the last move. A process that was slow at it may undo a later move, so it looks again."""
        history, done = self, 0
        while done < len(history.moves):
            assert history.run is not None
            done, last = len(history.moves), history.moves[-1]
            with self.registry.tracking.changing() as client:
                if any(version.number == last.version for version in self.registry.versions()):
                    put(partial(client.set_registered_model_alias, self.registry.name, CHAMPION, str(last.version)))
                put(partial(client.set_tag, history.run, _key(done), "done", synchronous=True))
            history = History.read(self.registry)


def promote(registry: Registry, version: Version, why: str) -> Move:
    """A person's choice. It lifts a hold, and later versions are measured from it."""
    if version.name != registry.name:
        raise LimbwiseError(f"`{version.name}` is not this workspace's model, which is `{registry.name}`.")
    return _made(History.settled(registry).move("promote", version, why))


def rollback(registry: Registry, why: str) -> Move:
    """To the champion before this one, and each further time to the one before that."""
    versions = {version.number: version for version in registry.versions()}
    if not versions:
        raise LimbwiseError("no model is registered yet. Run `dvc repro` there.", registry.tracking.workspace.root)
    history = History.settled(registry)
    earlier = [move.version for move in history.line if move.version in versions and move.version != history.champion]
    if not earlier:
        raise LimbwiseError(f"`{registry.name}` has no earlier champion. `limbwise models promote` takes any version.")
    return _made(history.move("rollback", versions[earlier[-1]], why))


def _made(move: Move | None) -> Move:
    if move is None:
        raise LimbwiseError("Someone else has just moved the champion. See `limbwise models history`, and try again.")
    return move


def _key(number: int) -> str:
    return f"move.{number:06}"


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
