"""What the papers' protocol needs. It is checked before training starts, and again when it is run."""

from pathlib import Path

from limbwise.errors import LimbwiseError
from limbwise.evaluation import guo
from limbwise.evaluation.clips import Clip, clips_of
from limbwise.evaluation.guo_files import load_guo_matcher
from limbwise.model.guo_matcher import GuoMatcher
from limbwise.model.metrics import GROUP
from limbwise.params import Params
from limbwise.tasks.dataset import Dataset
from limbwise.workspace import Workspace


def check_protocol(workspace: Workspace, params: Params) -> tuple[GuoMatcher, list[Clip]] | None:
    """The official matcher and its clips, where the protocol is `guo`."""
    settings = params.evaluate
    if settings.protocol != "guo":
        return None
    dataset = Dataset(workspace.normalised)
    mend = "Set `evaluate.protocol` to `default`."
    if dataset.codec.kind != "guo":
        reason = "the official matcher reads only HumanML3D and KIT-ML as published, and this library is neither"
        raise LimbwiseError(f"{reason}. {mend}", workspace.params)
    folder = workspace.root / Path(settings.guo_folder or "").expanduser()
    matcher, width = load_guo_matcher(folder), dataset.codec.layout.width
    if matcher.networks.width != width:
        reason = f"this matcher reads {matcher.networks.width} features, and the library has {width}"
        raise LimbwiseError(f"{reason}. Use the `t2m` files for HumanML3D and the `kit` files for KIT-ML.", folder)

    frames = dict(zip(dataset.takes["take"], dataset.takes["frames"], strict=True))
    clips = guo.eligible([clip for clip in clips_of(dataset.captions) if clip.split == settings.split], frames, width)
    if len(clips) < GROUP:
        reason = (
            f"the `guo` protocol needs {GROUP} {settings.split} clips of {guo.SHORTEST[width]} to {guo.LONGEST} frames"
        )
        raise LimbwiseError(f"{reason}, and the library has {len(clips)}. {mend}", workspace.params)
    if untagged := next((clip for clip in clips if not all(clip.tagged)), None):
        reason = f"the official matcher reads `word/POS` tokens, and a caption of {untagged.take} has none"
        raise LimbwiseError(f"{reason}. Restore the data set's own `texts` folder.", workspace.params)
    return matcher, clips
