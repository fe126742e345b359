"""What the tokeniser is told about a rig and its features."""

import numpy as np
from numpy.typing import NDArray

from limbwise.model.limb_mask import membership
from limbwise.motion.codec import Codec


def segment_points(codec: Codec) -> NDArray[np.bool_]:
    """[segments, control points]: whether a limb segment holds a point."""
    anatomy = codec.rig.anatomy
    names = list(anatomy.segments)
    feet = [names.index(leg.segment) for leg in anatomy.legs]
    return membership(len(codec.rig.body), list(anatomy.segments.values()), feet)


def point_names(codec: Codec) -> list[str]:
    return [*codec.rig.body.names, *(f"{leg.segment} contact" for leg in codec.rig.anatomy.legs)]
