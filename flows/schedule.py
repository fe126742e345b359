"""Starting the retraining flow: now, on a schedule that this process keeps, or through a team's work pool."""

import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from zoneinfo import available_timezones

from filelock import FileLock, Timeout

from limbwise.errors import LimbwiseError
from limbwise.flows import unfinished
from limbwise.flows.faults import explaining, retrying
from limbwise.flows.importing import importing
from limbwise.flows.server import Role, check_server, connected, team_url
from limbwise.params.loading import load_params
from limbwise.privacy import SILENCE
from limbwise.registry.tracking import Tracking
from limbwise.workspace import Workspace

if TYPE_CHECKING:
    from prefect.client.schemas.objects import State
    from prefect.deployments.runner import RunnerDeployment


@dataclass(frozen=True)
class Retraining:
    workspace: Workspace
    synchronise: bool
    retries: int
    cron: str | None = None
    timezone: str = "UTC"

    def __post_init__(self) -> None:
        if self.timezone != "UTC" and self.timezone not in available_timezones():
            raise LimbwiseError(f"There is no time zone `{self.timezone}`. Name one like Europe/London or Asia/Tokyo.")

    def once(self) -> "State[Any]":
        with self._connected("api"):
            with importing():
                from limbwise.flows.retrain import retrain

            return retrain(self.synchronise, self.retries, return_state=True)

    def serve(self, port: int) -> None:
        """Until interrupted. The schedule is then paused, so that no runs pile up."""
        try:
            lock = FileLock(self.workspace.state / "schedule.lock").acquire(timeout=0)
        except Timeout as error:
            raise LimbwiseError("already has a schedule running. Stop that one first.", self.workspace.root) from error
        with lock, self._connected("scheduler", port) as dashboard:
            from prefect import serve

            deployment = self._deployment()
            # A run that was killed with the last schedule would still hold the one slot.
            unfinished.sweep(Tracking(self.workspace, load_params(self.workspace.params).register))
            print(f"Retraining at `{self.cron}` ({self.timezone}) until Ctrl-C. Prefect: {dashboard}", flush=True)
            serve(deployment, print_starting_message=False)

    def deploy(self, pool: str) -> str:
        """Leave the schedule to the pool's workers. Returns the deployment's name."""
        if not team_url(load_params(self.workspace.params).register):
            raise LimbwiseError("A work pool needs a team's Prefect server. Set `register.prefect_url` to its API.")
        with self._connected("api"):
            from prefect.client.orchestration import get_client
            from prefect.exceptions import ObjectNotFound

            with get_client(sync_client=True) as client:
                try:
                    client.read_work_pool(pool)
                except ObjectNotFound as error:
                    mend = f"prefect work-pool create --type process {shlex.quote(pool)}"
                    raise LimbwiseError(f"The Prefect server has no work pool `{pool}`. Make it: {mend}") from error
            # With a command of its own, a worker fetches no code and installs nothing.
            command = shlex.join([sys.executable, "-P", "-m", "prefect.engine"])
            job = {"working_dir": str(self.workspace.root), "command": command, "env": SILENCE}
            deployment = self._deployment(work_pool_name=pool, job_variables=job)
            deployment.apply()
            return deployment.full_name

    @contextmanager
    def _connected(self, role: Role, port: int = 0) -> Iterator[str]:
        settings = load_params(self.workspace.params).register
        with chdir(self.workspace.root), explaining(), connected(self.workspace, settings, role, port) as dashboard:
            retrying(check_server, self.retries)
            yield dashboard

    def _deployment(self, **options: Any) -> "RunnerDeployment":
        from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
        from prefect.deployments.runner import RunnerDeployment
        from prefect.schedules import Cron
        from prefect.types.entrypoint import EntrypointType

        from limbwise.flows.retrain import retrain

        try:
            schedule = Cron(self.cron, timezone=self.timezone, active=True) if self.cron else None
        except ValueError as error:
            mend = 'Give minute, hour, day, month and weekday: "0 2 * * 1" is Mondays at 02:00.'
            raise LimbwiseError(f"`{self.cron}` is not a cron expression. {mend}") from error
        name = load_params(self.workspace.params).register.name
        return RunnerDeployment.from_flow(
            retrain,
            name=re.sub(r"[^\w -]", "-", name),  # Prefect bans some characters, and cuts a name at `.py`
            schedule=schedule,
            paused=False,
            parameters={"synchronise": self.synchronise, "retries": self.retries},
            # A tick that falls during a run is dropped: queued, the ticks would build a backlog.
            concurrency_limit=ConcurrencyLimitConfig(limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW),
            entrypoint_type=EntrypointType.MODULE_PATH,
            **options,
        )
