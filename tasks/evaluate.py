"""Scoring the model on held-out takes, and writing the report."""

from functools import partial

from limbwise.api import Model
from limbwise.atomic import replacing, write_json
from limbwise.errors import LimbwiseError
from limbwise.evaluation import guo
from limbwise.evaluation.assess import assess
from limbwise.evaluation.clips import clips_of, learnt
from limbwise.evaluation.report import summarise, write_report
from limbwise.evaluation.scoring import load_matcher
from limbwise.lineage import Lineage
from limbwise.params import Params
from limbwise.tasks.dataset import Dataset
from limbwise.tasks.embed_text import load_text
from limbwise.tasks.protocol import check_protocol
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
    seen = learnt(dataset.takes, [workspace.model])  # a parent's library may have trained on what this one holds out
    fair = [clip for clip in clips_of(dataset.captions) if clip.split == "train" or clip.take not in seen]
    assessment = assess(model, matcher, load_text(workspace), fair, read, settings)
    tables = [assessment.table]
    if official:
        guo_matcher, clips = official
        # Copies across the published splits are part of that protocol; a parent's knowledge is not.
        if Lineage.read(workspace.model).parents and any(clip.take in seen for clip in clips):
            reason = f"an ancestor of this model trained on {settings.split} takes, which the `guo` protocol must score"
            raise LimbwiseError(f"{reason}. Use another `parent.model`, or the `default` protocol.", workspace.params)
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
