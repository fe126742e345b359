"""The `validate` stage: Great Expectations over what `normalise` measured. Training waits for it."""

from limbwise.atomic import write_json
from limbwise.errors import LimbwiseError
from limbwise.library.judging import by_great_expectations
from limbwise.library.reading import joint_map_of, locate
from limbwise.library.report import PAGE, write_report
from limbwise.library.survey import Survey
from limbwise.library.verdict import Verdict
from limbwise.params import Params
from limbwise.tasks.dataset import Dataset
from limbwise.tasks.stage import Outcome, stage
from limbwise.workspace import Workspace


@stage
def validate(workspace: Workspace, params: Params) -> Outcome:
    seal, folder = workspace.validated, workspace.reports / "validation"
    for stale in seal, folder / "captions.csv":
        stale.unlink(missing_ok=True)
    survey = Survey.read(workspace.survey, Dataset(workspace.normalised).codec)
    verdict = Verdict.of(survey, by_great_expectations)
    library = locate(params.normalise.library, workspace.root)
    joint_map = joint_map_of(params.normalise, workspace.root)
    report = write_report(verdict, params.validate.max_bad_share, library, joint_map, folder)

    summary = f"{verdict.summary()}\nReport: {folder / PAGE}"
    if report["failure"]:
        raise LimbwiseError(f"The run stops before training. {report['failure']}\n{summary}")
    if params.evaluate.protocol == "guo":
        from limbwise.tasks.protocol import check_protocol  # it loads torch, which validation otherwise does without

        check_protocol(workspace, params)
    write_json(seal, {"passed": True})  # always the same bytes, so that a new report alone retrains nothing
    metrics = {
        "bad_share": verdict.bad_share,
        "set_aside": verdict.counts["set_aside"],
        "warnings": verdict.counts["kept"],
    }
    return Outcome(summary, metrics, (folder,))
