"""The gate on a workspace's files: its model against earlier champions, on validation takes that none trained on."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from limbwise.api import Model
from limbwise.evaluation import gate
from limbwise.evaluation.clips import Pairs, clips_of, draw_pairs, learnt
from limbwise.evaluation.scoring import load_matcher
from limbwise.evaluation.trial import Trial, same_rig
from limbwise.params import Params
from limbwise.params.gate import GateParams
from limbwise.registry.decision import Decision, Outcome
from limbwise.tasks.dataset import Dataset
from limbwise.tasks.embed_text import load_text
from limbwise.tasks.train_evaluator import read_clips
from limbwise.workspace import Workspace

FIRST_MOTIONS = 128
"""A first model has only the floors to meet, which takes less evidence."""
OUTCOMES: dict[gate.Verdict, Outcome] = {"passed": "promoted", "failed": "rejected", "unclear": "inconclusive"}


def judge(
    workspace: Workspace,
    params: Params,
    version: int,
    champion: int | None,
    rivals: Mapping[int, Path],
    best: Mapping[str, int],
) -> tuple[Decision, dict[str, int]]:
    """`rivals` are the model folders of the champion and of `best`: for each metric, an earlier one that did better.

    Also gives `best` as it would be with this version as the champion.
    """
    model = Model.from_folder(workspace.model, params.evaluate.device)
    others = {number: Model.from_folder(folder, params.evaluate.device) for number, folder in rivals.items()}
    if champion and not same_rig(model.codec, others[champion].codec):
        reason = f"Its rig is not that of version {champion}, and a change of rig needs a person's promotion."
        return Decision("held", version, (reason,), champion=champion), {}

    settings = params.gate if champion else replace(params.gate, motions=min(params.gate.motions, FIRST_MOTIONS))
    pairs = held_out(workspace, settings, [workspace.model, *rivals.values()])
    names = {number: "the champion" if number == champion else f"version {number}" for number in rivals}
    if (takes := len(set(pairs.takes))) < gate.FEWEST_TAKES:
        lack = f"{gate.FEWEST_TAKES} or more validation takes that no model trained on"
        reason = f"Too little evidence: the gate needs {lack}, and has {takes}."
        found, figures = [gate.Check("top1", None, "unclear", reason)], {}
    else:
        trial = trial_of(workspace, settings, pairs, model)
        evidence = trial.evidence(model, {names[number]: other for number, other in others.items()})
        found = gate.checks(evidence, settings)
        figures = {name.removeprefix("the ").replace(" ", "_"): value for name, value in evidence.figures().items()}

    result = gate.verdict(found)
    order = ("failed", "unclear", "passed")
    reasons = tuple(check.reason for check in sorted(found, key=lambda check: order.index(check.verdict)))
    if champion is None and result != "failed":
        return Decision("promoted", version, ("It is the first model.", *reasons), figures), {}
    marks = {metric: best.get(metric, champion) for metric in gate.NAMES} if champion else {}
    return Decision(OUTCOMES[result], version, reasons, figures, champion), unbeaten(found, marks, names)


def unbeaten(found: Iterable[gate.Check], marks: Mapping[str, int], names: Mapping[int, str]) -> dict[str, int]:
    """The marks that stand. One gives way only to a shown gain, so that luck neither lowers nor raises the bar."""
    gains = {(check.metric, check.rival) for check in found if check.bounds and check.bounds.high < 0}
    return {metric: number for metric, number in marks.items() if (metric, names[number]) not in gains}


def held_out(workspace: Workspace, settings: GateParams, models: Iterable[Path]) -> Pairs:
    """From the validation takes that none of these model folders, nor any of their ancestors, trained on."""
    dataset = Dataset(workspace.normalised)
    seen = learnt(dataset.takes, models)
    clips = [clip for clip in clips_of(dataset.captions) if clip.split == "val" and clip.take not in seen]
    return draw_pairs(clips, partial(read_clips, dataset), settings.motions, settings.seed)


def trial_of(workspace: Workspace, settings: GateParams, pairs: Pairs, model: Model) -> Trial:
    """With the matcher and the text features that were made along with `model`, the workspace's own."""
    matcher = load_matcher(workspace.evaluator).to(model.device)
    return Trial(model.codec, matcher, load_text(workspace), model.text, pairs, settings.motions, settings.seed)
