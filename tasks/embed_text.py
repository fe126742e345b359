"""CLIP's word and sentence features, once for each distinct caption."""

from torch import Tensor

from limbwise.atomic import replacing
from limbwise.folder import open_part, save_part
from limbwise.model.clip import TextEncoder
from limbwise.model.hardware import pick_device
from limbwise.model.text import TextBank
from limbwise.params import Params
from limbwise.tasks.dataset import Dataset
from limbwise.tasks.stage import Outcome, stage
from limbwise.workspace import Workspace


@stage
def embed_text(workspace: Workspace, params: Params) -> Outcome:
    captions = sorted(set(Dataset(workspace.normalised).captions["caption"]))
    encoder = TextEncoder(params.embed_text, pick_device("auto"))
    bank = encoder.encode(captions, bulk=True)
    everyday = encoder.everyday_words()
    unrelated = encoder.encode(everyday, bulk=True).batch(everyday).words[:, 0].half()
    with replacing(workspace.text) as draft:
        save_part(draft, "text", {"captions": bank.texts}, bank.tensors())
        save_part(draft, "everyday", {"words": everyday}, {"features": unrelated})
    summary = f"{len(captions)} distinct captions"
    if cut := [caption for caption in captions if encoder.count(caption) > encoder.limit]:
        summary += f'; {len(cut)} are cut at CLIP\'s {encoder.limit} tokens, such as "{cut[0][:50]}..."'
    return Outcome(summary, {"captions": len(captions), "captions_cut": len(cut)})


def load_text(workspace: Workspace) -> TextBank:
    with open_part(workspace.text, "text") as (description, tensors):
        return TextBank.from_tensors(description["captions"], tensors)


def load_everyday_words(workspace: Workspace) -> Tensor:
    """Features [words, width] of common words that have nothing to do with the library."""
    with open_part(workspace.text, "everyday") as (_, tensors):
        return tensors["features"].float()
