"""The evaluation as files: one offline page, a sample and a table for plots."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from limbwise.atomic import write_text
from limbwise.evaluation.assess import Assessment
from limbwise.evaluation.clips import Reader
from limbwise.evaluation.table import Table
from limbwise.formats import drawing, gif
from limbwise.model.metrics import TOPS
from limbwise.motion.arrays import Floats
from limbwise.motion.codec import Codec
from limbwise.motion.motion import Motion
from limbwise.pages import render

SHOWN_SECONDS = 8
SIZE = (240, 200)
SUSPECTS_SHOWN = 4
SOUND_MATCHER = 0.7
"""Real pairs' top 1, below which the page warns that the matcher is weak."""
PLOT = (300, 130)
HEADLINES = (
    ("top 1", "top1", "generated", "real", "{:.2f}"),
    ("FID", "fid", "generated", "training", "{:.3f}"),
    ("foot slide", "foot_slide", "generated", "real", "{:.3f}"),
    ("joint error", "joint_error_mm", "reconstruction", "real", "{:.1f} mm"),
)
"""A name, the metric, its source, the source to set beside it and the number's format."""


@dataclass(frozen=True)
class Comparison:
    caption: str
    take: str
    distance: float
    generated: bytes
    real: bytes


@dataclass(frozen=True)
class Curve:
    """A stage's losses on a logarithmic scale, as SVG points within `PLOT`."""

    lines: dict[str, str]
    low: float
    high: float
    steps: int


def read_curve(path: Path) -> Curve | None:
    """None where the stage left no curve with a positive loss."""
    if not path.is_file():
        return None
    table = pd.read_csv(path, index_col="step").reindex(columns=["loss", "val_loss"]).astype(float)
    losses = table.where(np.isfinite(table) & (table > 0))
    if losses.isna().all(axis=None):
        return None
    low, high, steps = losses.min().min(), losses.max().max(), int(losses.index.max())
    lines = {}
    for name in losses:
        values = losses[name].dropna()
        xs = PLOT[0] * values.index.to_numpy() / max(steps, 1)
        ys = PLOT[1] * np.log(high / values.to_numpy()) / (np.log(high / low) or 1)
        lines[str(name)] = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True))
    return Curve(lines, low, high, steps)


def summarise(table: Table) -> str:
    """The headline figures in a line, for the terminal."""
    parts = []
    gaps = defaultdict(list)
    for name, metric, source, beside, style in HEADLINES:
        value, yardstick = table.value(source, metric), table.value(beside, metric)
        if value is not None:
            parts.append(
                f"{name} {style.format(value)}" + ("" if yardstick is None else f" (real {style.format(yardstick)})")
            )
        elif lack := table.cells.get((source, metric)):
            gaps[lack].append(name)
    parts += [f"no {' or '.join(names)} ({lack})" for lack, names in gaps.items()]
    return f"{table.title}: {'; '.join(parts)}."


def _r_precision_plot(table: Table) -> str:
    sources = ("generated", "reconstruction", "real")
    columns = {source: [table.value(source, f"top{top}") for top in TOPS] for source in sources}
    return pd.DataFrame({"top": TOPS, **columns}).dropna().to_csv(index=False, float_format="%.4f")


def write_report(
    folder: Path,
    assessment: Assessment,
    tables: Sequence[Table],
    curves: Mapping[str, Path],
    codec: Codec,
    read: Reader,
    samples: int,
) -> None:
    """Write index.html, sample.gif and r_precision.csv. Of `samples` prompts, and as many of the worst, show motion."""
    pairs, generated = assessment.pairs, assessment.generated

    def shown(features: Floats) -> Motion:
        return codec.decode(features[: round(SHOWN_SECONDS * codec.fps)])

    def compare(rows: Sequence[int]) -> list[Comparison]:
        distinct: dict[str, int] = {}
        for row in rows:
            distinct.setdefault(pairs.takes[row], row)
        return [
            Comparison(
                pairs.captions[row],
                str(pairs.takes[row]),
                float(generated.distances[row]),
                drawing.animation(shown(generated.features[row]), SIZE),
                drawing.animation(shown(pairs.features[pairs.owners[row]]), SIZE),
            )
            for row in list(distinct.values())[:samples]
        ]

    # The pairs are in random order, so the first ones are a fair sample.
    gif.write(replace(shown(generated.features[0]), name=pairs.captions[0]), folder / "sample.gif")
    write_text(folder / "r_precision.csv", _r_precision_plot(tables[0]))
    ranked = assessment.table.value("generated", "mm_dist") is not None
    doubted = read(suspect.clip for suspect in assessment.suspects[:SUSPECTS_SHOWN])
    render(
        "evaluation.html.j2",
        folder / "index.html",
        assessment=assessment,
        tables=tables,
        sound_matcher=SOUND_MATCHER,
        plot=PLOT,
        curves={stage: curve for stage, path in curves.items() if (curve := read_curve(path))},
        samples=compare(range(len(pairs))),
        worst=compare(np.argsort(-generated.distances).tolist()) if ranked else [],
        pictures={clip: drawing.animation(shown(features), SIZE) for clip, features in doubted},
    )
