"""`retrain --sync`: git and the DVC remote, before and after a run."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from limbwise.errors import LimbwiseError
from limbwise.flows.faults import PassingError
from limbwise.flows.repository import repository
from limbwise.git import commit, git
from limbwise.provenance import locked_stages
from limbwise.workspace import Workspace

RESULTS = ("dvc.lock", "library.lock.json", "reports/metrics.json")
"""What a run writes for git to keep."""
INPUTS = ("params.yaml", "dvc.yaml", "*.dvc")
UPSTREAM = "@{upstream}"


def pull(workspace: Workspace) -> None:
    """Fast-forward the branch and check out its data. Only a run's own results are ever overwritten."""
    root = workspace.root
    if not git(root, "rev-parse", "--verify", "--quiet", UPSTREAM, check=False):
        raise LimbwiseError(
            "--sync needs a branch with an upstream. Set one: git push --set-upstream origin HEAD", root
        )
    if edited := git(root, "status", "--porcelain", "--untracked-files=all", "--", *INPUTS):
        reason = "is not committed, so no other clone could repeat this run. Commit it, or undo the change."
        raise LimbwiseError(reason, edited.splitlines()[0][3:])
    _remotely(root, "fetch")
    if git(root, "rev-list", f"HEAD..{UPSTREAM}"):
        if git(root, "rev-list", f"{UPSTREAM}..HEAD"):
            raise LimbwiseError("this branch and its upstream have diverged. Merge them with `git pull`.", root)
        # Results that were never pushed give way. DVC's run cache keeps their stages from training again.
        for name in git(root, "diff", "--name-only", "--relative", "HEAD", UPSTREAM, "--", *RESULTS).splitlines():
            (root / name).unlink(missing_ok=True)
            git(root, "restore", "--source=HEAD", "--staged", "--worktree", "--", name, check=False)
        git(root, "merge", "--ff-only", UPSTREAM)

    with repository(workspace) as repo:
        if not repo.config["core"].get("remote"):
            raise LimbwiseError("--sync needs a DVC remote. Add one: dvc remote add --default NAME URL", root)
        # Without force: DVC refuses to drop takes that were put in the library and never added.
        for source in [stage for stage in repo.index.stages if stage.is_data_source]:
            repo.fetch(source.addressing)
            try:
                repo.checkout(source.addressing)
            except Exception as error:
                if "unsaved files" not in str(error):
                    raise
                reason = "holds files that DVC has no copy of. Run `dvc add` on it and commit, or move them away."
                raise LimbwiseError(reason, source.outs[0].fs_path) from error
        if (root / "dvc.lock").is_file():
            repo.pull("dvc.yaml", force=True, allow_missing=True)


def push(workspace: Workspace) -> None:
    """The data first, so that no commit names files that the remote lacks."""
    root = workspace.root
    with repository(workspace) as repo:
        repo.push()
    committed = YAML(typ="safe").load(git(root, "show", "HEAD:./dvc.lock", check=False)) or {}
    news = _shared(locked_stages(workspace)) != _shared(committed.get("stages", {}))
    if news:
        sources = git(root, "ls-files", "-z", "--", "*.dvc").split("\0")[:-1]
        commit(root, "Retrain", [*RESULTS, *sources])
    try:
        if git(root, "rev-list", f"{UPSTREAM}..HEAD"):
            _remotely(root, "-c", "push.default=upstream", "push")
    except BaseException:
        if news:  # left in place, the commit would keep the next pull from being a fast-forward
            with suppress(LimbwiseError):
                git(root, "reset", "--soft", "HEAD~")
        raise


def _shared(stages: dict[str, Any]) -> dict[str, Any]:
    """The entry of `register` holds the hash of this clone's own `mlflow.db`, which is no news to any other."""
    return {name: entry for name, entry in stages.items() if name != "register"}


def _remotely(root: Path, *arguments: str) -> None:
    """Git's status is the same whether the remote is down or has moved on. Another attempt mends either."""
    try:
        git(root, *arguments)
    except LimbwiseError as error:
        raise PassingError(f"{error.reason} Check the git remote.", root) from error
