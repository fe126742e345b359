"""Where runs and models are recorded. Changing these trains nothing again."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class RegisterParams:
    name: str = "limbwise"
    """The name of the model in MLflow's registry, and of its MLflow experiment."""
    preset: str = "cpu"
    """The preset that this file started from. A `smoke` model is always promoted, except in a team's registry."""
    tracking_uri: str | None = None
    """A team's MLflow server, in place of the workspace's `mlflow.db`. MLFLOW_TRACKING_URI overrides it."""
    prefect_url: str | None = None
    """A team's Prefect API, in place of the server that a run starts for itself. PREFECT_API_URL overrides it."""

    def __post_init__(self) -> None:
        if not self.name.strip() or len(self.name) > 200 or set(self.name) & set("/:@"):
            raise ValueError("a model's name must have 1 to 200 characters, and none of / : @")
