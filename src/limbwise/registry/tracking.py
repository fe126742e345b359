"""Opening MLflow: the workspace's own database, or a team's server."""

import logging
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from filelock import FileLock

from limbwise.atomic import replacing
from limbwise.errors import LimbwiseError
from limbwise.params.register import RegisterParams
from limbwise.privacy import silence_telemetry, without_credentials
from limbwise.workspace import Workspace

if TYPE_CHECKING:
    from mlflow import MlflowClient

# Where MLflow stores absolute locations.
LOCATIONS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


def receipt(workspace: Workspace) -> Path:
    """The output of `register`. When it is missing or has changed, DVC runs that stage again."""
    return workspace.state / "registry/registered.json"


@contextmanager
def unless(code: str) -> Iterator[None]:
    """Like `suppress`, for MLflow's faults of one code."""
    from mlflow.exceptions import MlflowException

    try:
        yield
    except MlflowException as error:
        if error.error_code != code:
            raise


def put(setter: Callable[[], object]) -> None:
    """Set a tag or an alias. MLflow looks and then inserts, so if two set a new one at once, one must try again."""
    from mlflow.exceptions import MlflowException

    try:
        setter()
    except MlflowException:
        setter()


@dataclass(frozen=True)
class Tracking:
    workspace: Workspace
    settings: RegisterParams

    @property
    def team_uri(self) -> str | None:
        return os.environ.get("MLFLOW_TRACKING_URI") or self.settings.tracking_uri

    @property
    def database(self) -> Path:
        return self.workspace.root / "mlflow.db"

    @property
    def artifacts(self) -> Path:
        return self.workspace.root / "mlruns"

    @cached_property
    def client(self) -> "MlflowClient":
        silence_telemetry()
        os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
        os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")  # the default takes minutes to give up
        from mlflow import MlflowClient

        for chatty in ("mlflow", "urllib3"):
            logging.getLogger(chatty).setLevel(logging.ERROR)
        if self.team_uri:
            return MlflowClient(self.team_uri)
        with FileLock(self.workspace.state / "mlflow.lock"):  # two processes must not create the tables at once
            if not self.database.exists():
                receipt(self.workspace).unlink(missing_ok=True)
                with replacing(self.database) as draft:  # MLflow cannot open what a kill leaves half made
                    MlflowClient(sqlite_uri(draft))
            client = MlflowClient(sqlite_uri(self.database), sqlite_uri(self.database))
            self._follow_move()
        return client

    @contextmanager
    def reaching(self) -> Iterator[None]:
        """Turns MLflow's faults into a message that names the store."""
        silence_telemetry()
        from mlflow.exceptions import MlflowException
        from sqlalchemy.exc import SQLAlchemyError

        try:
            yield
        except (MlflowException, SQLAlchemyError, sqlite3.Error) as error:
            cause = str(error).splitlines()[0].partition(" with exception")[0]
            if self.team_uri:
                reason = f"MLflow at {self.team_uri}: {cause}. Check the server, and `register.tracking_uri`."
                raise LimbwiseError(without_credentials(reason)) from error
            raise LimbwiseError(
                f"MLflow failed: {cause}. If the file is damaged, restore it.", self.database
            ) from error

    @contextmanager
    def changing(self) -> Iterator["MlflowClient"]:
        """`reaching`, with the client at hand."""
        with self.reaching():
            yield self.client

    def experiment(self, name: str | None = None) -> str:
        """The id of an experiment, by default the model's, which is made if need be."""
        name = name or self.settings.name
        if (found := self.client.get_experiment_by_name(name)) is None:
            with unless("RESOURCE_ALREADY_EXISTS"):  # another machine was quicker
                self.client.create_experiment(name, None if self.team_uri else self.artifacts.as_uri())
            found = self.client.get_experiment_by_name(name)
            assert found is not None
        if found.lifecycle_stage == "deleted":
            self.client.restore_experiment(found.experiment_id)
        return str(found.experiment_id)

    def _follow_move(self) -> None:
        """After the workspace is moved or copied, point MLflow's stored locations at the new place."""
        here = self.artifacts.as_uri()
        with closing(sqlite3.connect(self.database, timeout=60)) as database, database:
            query = "SELECT DISTINCT artifact_location FROM experiments WHERE artifact_location LIKE 'file:%/mlruns'"
            for (old,) in database.execute(f"{query} AND artifact_location != ?", (here,)).fetchall():
                for table, column in LOCATIONS:
                    database.execute(f"UPDATE {table} SET {column} = replace({column}, ?, ?)", (old, here))


def sqlite_uri(database: Path) -> str:
    return f"sqlite:///{quote(database.as_posix())}"
