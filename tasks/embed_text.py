"""CLIP's word and sentence features, once for each distinct caption."""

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
    encoder = TextEncoder(params.embed_text.encoder, pick_device("auto"))
    bank = encoder.encode(captions, bulk=True)
    with replacing(workspace.text) as draft:
        save_part(draft, "text", {"encoder": params.embed_text.encoder, "captions": bank.texts}, bank.tensors())
    summary = f"{len(captions)} distinct captions"
    if cut := [caption for caption in captions if encoder.count(caption) > encoder.limit]:
        summary += f'; {len(cut)} are cut at CLIP\'s {encoder.limit} tokens, such as "{cut[0][:50]}..."'
    return Outcome(summary, {"captions": len(captions), "captions_cut": len(cut)})


def load_text(workspace: Workspace) -> TextBank:
    with open_part(workspace.text, "text") as (description, tensors):
        return TextBank.from_tensors(description["captions"], tensors)
