"""Whether a model can go on learning from a data set."""

from pathlib import Path
from typing import Any

from limbwise.api import Model
from limbwise.body import segment_points
from limbwise.errors import LimbwiseError
from limbwise.model.config import TextConfig
from limbwise.motion.codec import Codec
from limbwise.workspace import Workspace


def check_fit(folder: Path, codec: Codec, text: TextConfig, workspace: Workspace) -> None:
    """Bone lengths and joint names may differ, as the features keep their meaning."""
    model = Model.from_folder(folder, "cpu")
    if model.codec.kind != codec.kind:
        reason = "only one of it and the library has HumanML3D's features. Choose a parent of the library's kind."
    elif model.codec.fps != codec.fps:
        reason = f"it runs at {model.codec.fps:g} fps. Set `normalise.fps` to that."
    elif _build(model.codec) != _build(codec):
        reason = (
            f"its rig has other joints or limbs ({len(model.codec.rig.body)} joints, the library's "
            f"{len(codec.rig.body)}). To put the takes on it, set `normalise.skeleton` to the tokeniser.json in its "
            "folder; `limbwise models export` makes a folder of a version."
        )
    elif model.text != text:
        alone = str(model.text.words_alone).lower()
        reason = f"it reads text another way. In `embed_text`, set encoder: {model.text.encoder}, words_alone: {alone}."
    else:
        return
    raise LimbwiseError(f"`parent.model` does not fit: {reason}", workspace.params)


def _build(codec: Codec) -> tuple[Any, ...]:
    return codec.layout, tuple(codec.rig.body.parents), codec.rig.anatomy.sides, segment_points(codec).tolist()
