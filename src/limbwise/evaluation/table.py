"""A table of results: each cell is a number with its interval, or the reason why there is none."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ParamSpec

from limbwise.model.metrics import TOPS, Estimate, TooFewError

P = ParamSpec("P")

SOURCES = {
    "generated": "Generated",
    "unlocked": "Without foot locking",
    "reconstruction": "Reconstruction",
    "real": "Real",
    "training": "Training takes",
}
"""The columns."""

METRICS = {
    **{f"top{top}": f"R-precision, top {top} ↑" for top in TOPS},
    **{f"unseen_top{top}": f"Top {top}, captions that training never saw ↑" for top in TOPS},
    "shuffled_top1": "Top 1 with shuffled captions (chance is 0.031)",
    "fid": "FID ↓",
    "mm_dist": "MM-Dist ↓",
    "diversity": "Diversity",
    "mmodality": "MModality",
    "nearest_take_mm": "Distance to the nearest training take, mm",
    "foot_slide": "Foot slide, leg lengths a second ↓",
    "penetration_mm": "Floor penetration, mm ↓",
    "jitter": "Jitter, m/s³",
    "seconds": "Length, s",
    "joint_error_mm": "Joint error around the hips, mm ↓",
    "world_error_mm": "Joint error with root travel, mm ↓",
    "bits_per_second": "Bits a second",
    "codebook_use": "Share of the first codebook in use",
}
"""The rows."""


@dataclass(frozen=True)
class Table:
    """Figures from one matcher. Those of another go in a table of their own."""

    title: str
    prefix: str = ""
    """Keeps this table's names apart from another's in `metrics.json`."""
    cells: dict[tuple[str, str], Estimate | str] = field(default_factory=dict)

    def measure(self, source: str, metric: str, how: Callable[P, Estimate], *args: P.args, **kwargs: P.kwargs) -> None:
        """Fill a cell with `how(*args)`, or with what it lacks."""
        try:
            self.cells[source, metric] = how(*args, **kwargs)
        except TooFewError as lack:
            self.cells[source, metric] = str(lack)

    def value(self, source: str, metric: str) -> float | None:
        cell = self.cells.get((source, metric))
        return cell.value if isinstance(cell, Estimate) else None

    @property
    def sources(self) -> dict[str, str]:
        used = {source for source, _ in self.cells}
        return {source: label for source, label in SOURCES.items() if source in used}

    @property
    def metrics(self) -> dict[str, str]:
        used = {metric for _, metric in self.cells}
        return {metric: label for metric, label in METRICS.items() if metric in used}

    def flat(self) -> dict[str, Any]:
        """`source.metric` and its interval `source.metric_ci`; for a gap, `source.metric_missing` and the reason."""
        flat: dict[str, Any] = {}
        for (source, metric), cell in sorted(self.cells.items()):
            name = f"{self.prefix}{source}.{metric}"
            if isinstance(cell, str):
                flat[f"{name}_missing"] = cell
                continue
            flat[name] = float(f"{cell.value:.5g}")
            if cell.margin is not None:
                flat[f"{name}_ci"] = float(f"{cell.margin:.3g}")
        return flat
