"""`limbwise validate`"""

import json
import tempfile
from pathlib import Path

import click

from limbwise.cli.options import json_option
from limbwise.errors import LimbwiseError


@click.command()
@click.argument("path", type=click.Path(path_type=Path))
@click.option(
    "--report",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for index.html and report.json, outside the library. By default a temporary one.",
)
@click.option("--skeleton", metavar="FILE|NAME", help="The rig to train on. By default the library's commonest.")
@click.option("--joint-map", metavar="FILE", help="A YAML file that overrides what is detected of a rig.")
@click.option(
    "--max-bad-share",
    type=click.FloatRange(0, 1),
    help="Fail when more of the takes than this are set aside. By default 0.05.",
)
@json_option
def validate(
    path: Path,
    folder: Path | None,
    skeleton: str | None,
    joint_map: str | None,
    max_bad_share: float | None,
    as_json: bool,
) -> None:
    """Check a motion file or a library, without training."""
    from limbwise.library.judging import by_great_expectations
    from limbwise.library.lock import Lock
    from limbwise.library.reading import joint_map_of, read_library
    from limbwise.library.report import PAGE, write_report
    from limbwise.library.verdict import Verdict
    from limbwise.params.library import NormaliseParams, ValidateParams

    if folder and folder.resolve().is_relative_to(path.resolve()):
        raise LimbwiseError("a library is never written to; give --report a folder outside it", folder)
    settings, here = NormaliseParams(library=str(path), skeleton=skeleton, joint_map=joint_map), Path()
    verdict = Verdict.of(read_library(settings, here, Lock()).survey, by_great_expectations)
    folder = folder or Path(tempfile.mkdtemp(prefix="limbwise-report-"))
    limit = ValidateParams.max_bad_share if max_bad_share is None else max_bad_share
    report = write_report(verdict, limit, path, joint_map_of(settings, here), folder)

    if as_json:
        click.echo(json.dumps({**report, "report": str(folder / PAGE)}, indent=1))
    else:
        click.echo(f"Failed. {report['failure']}" if report["failure"] else "Passed.", err=not report["passed"])
        click.echo(f"{verdict.summary()}\nReport: {folder / PAGE}", err=not report["passed"])
    if not report["passed"]:
        raise click.exceptions.Exit(1)
