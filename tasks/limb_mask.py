"""The limb segments and the mask, with a picture of both."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from limbwise.atomic import replacing, write_json
from limbwise.body import point_names, segment_points
from limbwise.model import limb_mask as masks
from limbwise.motion.arrays import Floats
from limbwise.motion.codec import Codec
from limbwise.params import Params
from limbwise.tasks.dataset import Dataset
from limbwise.tasks.stage import Outcome, stage
from limbwise.workspace import Workspace


@stage
def limb_mask(workspace: Workspace, params: Params) -> Outcome:
    codec = Dataset(workspace.normalised).codec
    holds, names = segment_points(codec), point_names(codec)
    mask = masks.limb_mask(holds)
    segments = {
        segment: [names[point] for point in np.flatnonzero(row)]
        for segment, row in zip(codec.rig.anatomy.segments, holds, strict=True)
    }
    with replacing(workspace.limb_mask) as draft:
        write_json(draft / "segments.json", {"points": names, "segments": segments})
        np.save(draft / "mask.npy", mask)
        _draw(codec, mask, draft / "limb_mask.png")
    return Outcome(
        f"{len(names)} control points in {len(segments)} segments: {', '.join(segments)}",
        artifacts=(workspace.limb_mask,),
    )


def _draw(codec: Codec, mask: Floats, target: Path) -> None:
    body, names = codec.rig.body, [_plain(name) for name in point_names(codec)]
    figure = Figure(figsize=(12, 6), layout="constrained")
    rig, matrix = figure.subplots(1, 2)
    flat = body.rest_positions @ np.array([[0.8, 0], [0, 1], [-0.6, -0.15]])  # from the front left, a little above
    for colour, (segment, joints) in enumerate(codec.rig.anatomy.segments.items()):
        bones = np.array([[flat[body.parents[joint]], flat[joint], [np.nan] * 2] for joint in joints if joint])
        rig.plot(*bones.reshape(-1, 2).T, "o-", color=f"C{colour}", label=_plain(segment), linewidth=3, alpha=0.8)
    rig.plot(*flat[0], "ks", label="root")
    rig.set(aspect="equal", title="Limb segments")
    rig.axis("off")
    rig.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    matrix.imshow(mask == 0, cmap="Blues", vmin=0, vmax=1.3)
    matrix.set_title("Limb mask: 0 where filled, -inf elsewhere")
    size = min(8, 260 / len(names))
    matrix.set_xticks(range(len(names)), names, rotation=90, fontsize=size)
    matrix.set_yticks(range(len(names)), names, fontsize=size)
    figure.savefig(target, dpi=90)


def _plain(name: str) -> str:
    """Matplotlib reads text between dollar signs as a formula."""
    return name.replace("$", r"\$")
