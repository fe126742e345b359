"""The versions of a workspace's model in MLflow's registry."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from limbwise.atomic import replacing
from limbwise.errors import LimbwiseError
from limbwise.params.loading import load_params
from limbwise.registry import CHALLENGER, CHAMPION
from limbwise.registry.tracking import Tracking, receipt
from limbwise.workspace import Workspace

URI = re.compile(r"models:/+(?P<name>[^/@]+)[/@](?P<ref>[^/@]+)/?")


@dataclass(frozen=True)
class Version:
    name: str
    number: int
    aliases: tuple[str, ...]
    created: datetime
    source: str
    tags: Mapping[str, str]


def digest(folder: Path) -> str:
    """Of a model folder's names and contents."""
    total = hashlib.sha256()
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        with path.open("rb") as file:
            total.update(path.relative_to(folder).as_posix().encode() + hashlib.file_digest(file, "sha256").digest())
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
        if not self.tracking.team_uri and not self.tracking.database.exists():
            return []
        with self.tracking.reaching():
            client = self.tracking.client
            aliases = self._aliases(name)
            if aliases is None:
                return []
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
                    text += f"; the newer version {other.number} waits: limbwise models promote {other.number}"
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

    def add(self, folder: Path, run_id: str | None, tags: Mapping[str, str]) -> tuple[Version, bool]:
        """The version that holds this model folder, and whether it had to be made."""
        weights = digest(folder)
        for version in self.versions():
            if version.tags.get("digest") == weights:
                return version, False
        with self.tracking.reaching():
            client = self.tracking.client
            if run_id is None:
                run_id = client.create_run(self.tracking.experiment(), run_name="register").info.run_id
                client.set_terminated(run_id)
            client.log_artifacts(run_id, str(folder), "model")
            if self._aliases(self.name) is None:
                client.create_registered_model(self.name)
            source = f"{client.get_run(run_id).info.artifact_uri}/model"
            made = client.create_model_version(self.name, source, run_id, tags={**tags, "digest": weights})
        return self.find(str(made.version)), True

    def set_alias(self, alias: str, version: Version) -> None:
        with self.tracking.reaching():
            self.tracking.client.set_registered_model_alias(version.name, alias, str(version.number))

    def promote(self, version: Version) -> None:
        if self.tracking.team_uri and version.tags.get("preset") == "smoke":
            raise LimbwiseError(f"Version {version.number} is a smoke model, which a team's registry never promotes.")
        self.set_alias(CHAMPION, version)

    def _aliases(self, name: str) -> dict[str, int] | None:
        """None when the registry has no such model."""
        from mlflow.exceptions import MlflowException

        try:
            model = self.tracking.client.get_registered_model(name)
        except MlflowException as error:
            if error.error_code == "RESOURCE_DOES_NOT_EXIST":
                return None
            raise
        return {alias: int(number) for alias, number in model.aliases.items()}
