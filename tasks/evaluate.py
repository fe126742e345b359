"""Scoring the model on held-out takes, and writing the report."""

from functools import partial
from pathlib import Path

from limbwise.api import Model
from limbwise.atomic import replacing, write_json
from limbwise.errors import LimbwiseError
from limbwise.evaluation import guo
from limbwise.evaluation.assess import assess
from limbwise.evaluation.clips import Clip, clips_of
from limbwise.evaluation.guo_files import load_guo_matcher
from limbwise.evaluation.report import summarise, write_report
from limbwise.evaluation.scoring import load_matcher
from limbwise.model.guo_matcher import GuoMatcher
from limbwise.model.metrics import GROUP
from limbwise.params import Params
from limbwise.tasks.dataset import Dataset
from limbwise.tasks.embed_text import load_text
from limbwise.tasks.stage import Outcome, stage
from limbwise.tasks.train_evaluator import read_clips
from limbwise.workspace import Workspace

TRAINING_STAGES = ("train_vqvae", "train_generator", "train_evaluator")


@stage
def evaluate(workspace: Workspace, params: Params) -> Outcome:
    settings, dataset = params.evaluate, Dataset(workspace.normalised)
    official = check_protocol(workspace, params)
    model = Model.from_folder(workspace.model, settings.device)
    matcher = load_matcher(workspace.evaluator).to(model.device)
    read = partial(read_clips, dataset)
    assessment = assess(model, matcher, load_text(workspace), clips_of(dataset.captions), read, settings)
    tables = [assessment.table]
    if official:
        guo_matcher, clips = official
        guo_matcher.networks.to(model.device)
        tables.insert(0, guo.run_protocol(model, guo_matcher, list(read(clips)), settings.guo_repeats, settings.seed))

    folder, metrics_file = workspace.reports / "evaluation", workspace.reports / "metrics.json"
    curves = {name: workspace.curve(name) for name in TRAINING_STAGES}
    with replacing(folder) as draft:
        write_report(draft, assessment, tables, curves, model.codec, read, settings.samples)
    figures = {name: value for table in tables for name, value in table.flat().items()}
    clip_count = len(assessment.pairs.clips) if assessment.held_out else 0
    figures = {"split": settings.split, "clips": clip_count} | figures
    write_json(metrics_file, figures)
    page = folder / "index.html"
    return Outcome(
        "\n".join([*map(summarise, tables), f"Report: {page}"]),
        {name: value for name, value in figures.items() if not isinstance(value, str)},
        (metrics_file, page, folder / "sample.gif"),
    )


def check_protocol(workspace: Workspace, params: Params) -> tuple[GuoMatcher, list[Clip]] | None:
    """The official matcher and its clips, where the protocol is `guo`. Call it before training, so as to fail early."""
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
