"""The versions of a workspace's model in MLflow's registry."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit
from urllib.request import url2pathname

from limbwise.atomic import replacing
from limbwise.digests import digest_file
from limbwise.errors import LimbwiseError
from limbwise.model.config import Training
from limbwise.params.loading import load_params
from limbwise.registry import CHALLENGER, CHAMPION
from limbwise.registry.decision import Decision
from limbwise.registry.tracking import Tracking, put, receipt, unless
from limbwise.workspace import Workspace

if TYPE_CHECKING:
    from mlflow.entities.model_registry import RegisteredModel

URI = re.compile(r"models:/+(?P<name>[^/@]+)[/@](?P<ref>[^/@]+)/?")
LEDGER = "limbwise.moves"
"""The registered model's tag that names the run in which the champion's moves are recorded."""


@dataclass(frozen=True)
class Version:
    name: str
    number: int
    aliases: tuple[str, ...]
    created: datetime
    source: str
    tags: Mapping[str, str]
    run_id: str | None = None

    @property
    def decision(self) -> Decision | None:
        return Decision.loads(self.tags["gate"]) if "gate" in self.tags else None


def digest(folder: Path) -> str:
    """Of a model folder's weights and their descriptions, without what only tells how they were trained."""
    total, training = hashlib.sha256(), {field.name for field in fields(Training)}
    for path in sorted(folder.glob("*.safetensors")):
        total.update(path.name.encode() + digest_file(path))
        description = json.loads(path.with_suffix(".json").read_bytes())
        config = {key: value for key, value in description.get("config", {}).items() if key not in training}
        total.update(json.dumps(description | {"config": config}, sort_keys=True).encode())
    return total.hexdigest()


@dataclass(frozen=True)
class Registry:
    tracking: Tracking

    @classmethod
    def of(cls, workspace: Workspace) -> "Registry":
        return cls(Tracking(workspace, load_params(workspace.params).register))

    @property
    def name(self) -> str:
        return self.tracking.settings.name

    def versions(self, name: str | None = None) -> list[Version]:
        """Oldest first."""
        name = name or self.name
        if (model := self.model(name)) is None:
            return []
        with self.tracking.reaching():
            client, aliases = self.tracking.client, _aliases(model)
            # A filter cannot quote every name. The wildcard can only match more, and the rest is dropped below.
            pattern = re.sub(r"[^\w .-]", "_", name)
            page = client.search_model_versions(f"name LIKE '{pattern}'")
            found = list(page)
            while page.token:
                page = client.search_model_versions(f"name LIKE '{pattern}'", page_token=page.token)
                found += page
        versions = [
            Version(
                name=name,
                number=int(each.version),
                aliases=tuple(sorted(alias for alias, number in aliases.items() if number == int(each.version))),
                created=datetime.fromtimestamp(each.creation_timestamp // 1000, UTC),
                source=str(each.source),
                tags=each.tags,
                run_id=each.run_id or None,
            )
            for each in found
            if each.name == name
        ]
        return sorted(versions, key=lambda version: version.number)

    def find(self, ref: str) -> Version:
        """By number, alias, `latest` or `models:/` URI."""
        name = self.name
        if ref.startswith("models:"):
            if not (match := URI.fullmatch(ref)):
                raise LimbwiseError(f"`{ref}` is not a model's URI. Write models:/NAME/VERSION or models:/NAME@ALIAS.")
            name, ref = match["name"], match["ref"]
        versions = self.versions(name)
        if not versions and name != self.name:
            raise LimbwiseError(f"The registry has no model `{name}`. This workspace's is `{self.name}`.")
        if not versions:
            receipt(self.tracking.workspace).unlink(missing_ok=True)  # it is untrue, and keeps DVC from registering
            raise LimbwiseError("no model is registered yet. Run `dvc repro` there.", self.tracking.workspace.root)
        for version in versions:
            if ref in version.aliases or ref.lower().removeprefix("v") == str(version.number):
                return version
        if ref == "latest":
            return versions[-1]
        if ref == CHAMPION:
            raise LimbwiseError(f"`{name}` has no champion. Choose one: limbwise models promote {versions[-1].number}")
        raise LimbwiseError(f"`{name}` has no version or alias `{ref}`. `limbwise models list` shows what it has.")

    def describe(self, version: Version) -> str:
        text = f"{version.name} version {version.number}"
        if version.aliases:
            text += f" ({', '.join(version.aliases)})"
        if CHAMPION in version.aliases:
            for other in self.versions(version.name):
                if CHALLENGER in other.aliases and other.number > version.number:
                    text += f"; the newer version {other.number} waits"
                    if other.decision and other.decision.outcome in ("rejected", "inconclusive"):
                        text += f" ({other.decision.outcome}): limbwise models show {other.number}"
                    else:
                        text += f": limbwise models promote {other.number}"
        return text

    def folder(self, version: Version) -> Path:
        """The version's model folder on this machine. One from a team's server is downloaded once."""
        if not self.tracking.team_uri:
            folder = Path(url2pathname(urlsplit(version.source).path))
            if not folder.is_dir():
                raise LimbwiseError(f"the files of version {version.number} are gone. Use another version.", folder)
            return folder
        key = hashlib.sha256(f"{self.tracking.team_uri} {version.source}".encode()).hexdigest()[:16]
        folder = self.tracking.workspace.state / "models" / key
        if not folder.is_dir():
            with self.tracking.reaching(), replacing(folder) as draft:
                from mlflow.artifacts import download_artifacts

                scratch = str(draft.with_name("download"))
                uri = self.tracking.team_uri
                Path(download_artifacts(version.source, dst_path=scratch, tracking_uri=uri)).rename(draft)
        return folder

    def holding(self, weights: str) -> Version | None:
        """The version with this `digest`."""
        return next((version for version in self.versions() if version.tags.get("digest") == weights), None)

    def add(self, folder: Path, run_id: str | None, tags: Mapping[str, str], description: str) -> Version:
        """A version that holds this folder, whose `digest` is among the tags."""
        with self.tracking.changing() as client:
            if run_id is None:
                run_id = client.create_run(self.tracking.experiment(), run_name="register").info.run_id
                client.set_terminated(run_id)
            client.log_artifacts(run_id, str(folder), "model")
            if self.model() is None:
                self.open_ledger()
            source = f"{client.get_run(run_id).info.artifact_uri}/model"
            made = client.create_model_version(self.name, source, run_id, dict(tags), description=description)
            first = self.holding(tags["digest"])
            assert first is not None
            if first.number != int(made.version):  # another machine registered the same weights meanwhile
                client.delete_model_version(self.name, made.version)
        return first

    def open_ledger(self) -> None:
        """See that the registered model exists, and names a run in which the champion's moves can be recorded."""
        with self.tracking.changing() as client:
            model, experiment = self.model(), self.tracking.experiment(f"{self.name}: promotions")
            if model is not None and LEDGER in model.tags:
                with unless("RESOURCE_DOES_NOT_EXIST"):
                    return client.restore_run(model.tags[LEDGER])
            run = client.create_run(experiment, run_name="moves of the champion").info.run_id
            client.set_terminated(run)
            if model is not None:
                return client.set_registered_model_tag(self.name, LEDGER, run)
            with unless("RESOURCE_ALREADY_EXISTS"):  # another machine was quicker, and its run counts
                client.create_registered_model(self.name, {LEDGER: run})
        return None

    def challenge(self, version: Version) -> None:
        with self.tracking.changing() as client:
            put(partial(client.set_registered_model_alias, version.name, CHALLENGER, str(version.number)))

    def record(self, decision: Decision) -> None:
        with self.tracking.changing() as client:
            for key, value in (("gate", decision.dumps()), ("outcome", decision.outcome)):
                put(partial(client.set_model_version_tag, self.name, str(decision.version), key, value))

    def aliases(self) -> dict[str, int]:
        """Each alias's version, in one query: cheap enough to poll."""
        return _aliases(self.model())

    def model(self, name: str | None = None) -> "RegisteredModel | None":
        if self.tracking.team_uri or self.tracking.database.exists():
            with self.tracking.reaching(), unless("RESOURCE_DOES_NOT_EXIST"):
                return self.tracking.client.get_registered_model(name or self.name)
        return None


def _aliases(model: "RegisteredModel | None") -> dict[str, int]:
    return {} if model is None else {alias: int(number) for alias, number in model.aliases.items()}
