"""A codec as JSON, and back."""

from typing import Any

from limbwise.motion.codec import Codec
from limbwise.motion.features import RotationCodec
from limbwise.motion.guo import GuoCodec
from limbwise.motion.rig import Rig

KINDS: dict[str, type[Codec]] = {RotationCodec.kind: RotationCodec, GuoCodec.kind: GuoCodec}


def codec_to_dict(codec: Codec) -> dict[str, Any]:
    return {"kind": codec.kind, "fps": codec.fps, "rig": codec.rig.to_dict()}


def codec_from_dict(stored: dict[str, Any]) -> Codec:
    return KINDS[stored["kind"]](Rig.from_dict(stored["rig"]), stored["fps"])
