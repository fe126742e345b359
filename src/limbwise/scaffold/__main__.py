"""`python -m limbwise.scaffold`, in a checkout, writes the checkout's own workspace files again."""

from pathlib import Path

from limbwise.atomic import write_text
from limbwise.params.loading import preset_params
from limbwise.scaffold import workspace_files

if __name__ == "__main__":
    if not Path("src/limbwise").is_dir():
        raise SystemExit("Run this in the root of a Limbwise checkout. `limbwise init` makes a workspace.")
    for path, text in workspace_files(preset_params("cpu")).items():
        write_text(Path(path), text)
