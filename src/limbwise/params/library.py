"""Settings of the stages that read and check the library."""

from dataclasses import dataclass

from limbwise.model.config import setting


@dataclass(frozen=True, kw_only=True)
class NormaliseParams:
    library: str = "data/starter"
    """The folder of motion files, absolute or relative to the workspace."""
    skeleton: str | None = None
    """The rig to train on: a motion file, or `smpl`. By default the library's commonest."""
    joint_map: str | None = None
    """A YAML file that overrides what is detected of a rig."""
    fps: float = setting(20.0, gt=0)
    """The model's frame rate."""
    mirror: bool = True
    """Also train on mirrored takes, with left and right swapped in their captions."""


@dataclass(frozen=True, kw_only=True)
class ValidateParams:
    max_bad_share: float = setting(0.05, ge=0, le=1)
    """The run stops before training when more of the takes than this are set aside."""
