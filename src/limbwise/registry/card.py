"""A version's model card, in Markdown."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from limbwise.lineage import Lineage

EXAMPLES = 5
FIGURES = {"top1": "Text match (top 1 among 32)", "fid": "FID", "foot_slide": "Foot slide, leg lengths a second"}
CARD = """\
# {name}

Turns an English sentence into the motion of one character, on the rig of the library that it trained on.

{facts}

`lineage.json` lists those takes, `origin.json` every parameter, and `dvc.lock` the hashes of the data.

## Some captions that it was taught

{captions}

## Evaluation

On {clips} clips of the {split} split, with 95% intervals. Text match and FID come from this version's own matcher, and
cannot be compared with another version's.

| | Generated | Real |
|---|---|---|
{figures}

## Limits

It knows the actions of its library and no others, on a flat floor, without fingers, faces or props. It can come close
to takes that it trained on, so the library's licence and its performers' consent bear on its use.
"""


def model_card(model: Path, origin: Mapping[str, Any], metrics: Mapping[str, Any]) -> str:
    """It stays under the 5,000 characters of a description in MLflow."""
    rig = json.loads((model / "tokeniser.json").read_bytes())["codec"]["rig"]
    captions = json.loads((model / "captions.json").read_bytes())["captions"]
    lineage, encoder, commit = Lineage.read(model), origin["text_encoder"], origin["commit"] or "none"
    facts = {
        "Rig": f"{len(rig['skeleton']['names'])} joints from {_code(rig['skeleton']['names'][0])}, {rig['fps']:g} fps",
        "Library": _code(origin["params"]["normalise"]["library"]),
        "Preset": _code(origin["preset"]),
        "Commit": commit if origin["params_committed"] else f"{commit}, with `params.yaml` changed",
        "Text encoder": f"{_code(encoder['name'])}, revision {encoder['revision'] or 'unknown'}",
        "Limbwise": origin["limbwise"],
        "Trained from": f"the model with the digest {lineage.parents[0]}" if lineage.parents else "scratch",
        "Takes that it or an ancestor trained on": f"{len(lineage.takes):,}{'' if lineage.complete else ' or more'}",
    }
    return CARD.format(
        name=_code(origin["name"]),
        facts="\n".join(f"- {label}: {text}" for label, text in facts.items()),
        captions="\n".join(f"- {_code(text)}" for text in captions[:: max(1, len(captions) // EXAMPLES)][:EXAMPLES]),
        clips=metrics.get("clips", 0),
        split=metrics.get("split", "test"),
        figures="\n".join(
            f"| {label} | {_figure(metrics, f'generated.{name}')} | {_figure(metrics, f'real.{name}')} |"
            for name, label in FIGURES.items()
        ),
    )


def _figure(metrics: Mapping[str, Any], name: str) -> str:
    if name not in metrics:
        return str(metrics.get(f"{name}_missing", "-"))
    return f"{metrics[name]:.3f}" + (f" ± {metrics[f'{name}_ci']:.3f}" if f"{name}_ci" in metrics else "")


def _code(text: str) -> str:
    """A user's text as a code span, in which nothing is markup."""
    shown = "".join(letter if letter.isprintable() else " " for letter in text[:200])
    return "`" + shown.replace("`", "'") + "`"
