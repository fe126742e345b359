"""A glTF document that is being written: its JSON, and the one buffer that it grows."""

import base64
import json
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from limbwise.motion.arrays import Floats
from limbwise.motion.motion import Motion
from limbwise.motion.rotations import to_quaternions

_COMPONENTS = {"<f4": 5126, "<u2": 5123, "<u4": 5125}
_TYPES = {1: "SCALAR", 3: "VEC3", 4: "VEC4", 16: "MAT4"}

Json = dict[str, Any]


class Curve(NamedTuple):
    node: int
    property: str
    values: Floats
    """[frames, 3 or 4], or a single row that holds throughout."""


class Draft:
    def __init__(self, document: Json, data: bytes = b"") -> None:
        """The document's lists are copied, and their items shared: replace an item rather than change it."""
        self.document = {key: list(part) if isinstance(part, list) else part for key, part in document.items()}
        self._pieces: list[bytes] = []
        self._length = 0
        self.store(data)

    def append(self, kind: str, item: Json) -> int:
        self.document.setdefault(kind, []).append(item)
        return len(self.document[kind]) - 1

    def store(self, data: bytes) -> int:
        """Where in the buffer the data now starts."""
        start = self._length
        self._pieces += data, bytes(-len(data) % 4)
        self._length += len(data) + -len(data) % 4
        return start

    def view(self, data: bytes, **more: int) -> int:
        return self.append(
            "bufferViews", {"buffer": 0, "byteOffset": self.store(data), "byteLength": len(data), **more}
        )

    def array(self, values: NDArray[Any], dtype: str = "<f4", *, bounds: bool = False, **view: int) -> int:
        rows = values.reshape(len(values), -1).astype(dtype)
        accessor = {"componentType": _COMPONENTS[dtype], "count": len(rows), "type": _TYPES[rows.shape[1]]}
        limits = {"min": rows.min(axis=0).tolist(), "max": rows.max(axis=0).tolist()} if bounds else {}
        return self.append("accessors", {"bufferView": self.view(rows.tobytes(), **view), **accessor, **limits})

    def animate(self, clip: Motion, curves: Sequence[Curve]) -> None:
        """Add a clip, under a name that no other has."""
        taken = {str(animation.get("name")) for animation in self.document.get("animations", ())}
        names = (f"{clip.name}.{number:03d}" if number else clip.name for number in range(len(taken) + 1))
        name = next(name for name in names if name not in taken)
        frames = np.arange(len(clip)) / clip.fps
        # The first curve has every frame, even if it is still: that is all that states a clip's rate.
        every = self.array(frames, bounds=True)
        ends = self.array(np.unique(frames[[0, -1]]), bounds=True)
        samplers = []
        for place, (_, _, values) in enumerate(curves):
            times, count = (every, len(clip)) if len(values) > 1 or not place else (ends, min(len(clip), 2))
            samplers.append({"input": times, "output": self.array(np.broadcast_to(values, (count, values.shape[1])))})
        channels = [
            {"sampler": place, "target": {"node": curve.node, "path": curve.property}}
            for place, curve in enumerate(curves)
        ]
        self.append("animations", ({"name": name} if name else {}) | {"samplers": samplers, "channels": channels})

    @property
    def data(self) -> bytes:
        return b"".join(self._pieces)

    def dumps(self, *, binary: bool = True) -> bytes:
        """A GLB, or a glTF with its data inside it."""
        first, *others = self.document.get("buffers", [{}])
        own = first | {"byteLength": self._length}
        if not binary:
            own["uri"] = f"data:application/octet-stream;base64,{base64.b64encode(self.data).decode()}"
        text = json.dumps(self.document | {"buffers": [own, *others]}, separators=(",", ":"), allow_nan=False).encode()
        if not binary:
            return text
        text += b" " * (-len(text) % 4)
        head = struct.pack("<4sIII4s", b"glTF", 2, 28 + len(text) + self._length, len(text), b"JSON")
        return b"".join([head, text, struct.pack("<I4s", self._length, b"BIN"), *self._pieces])


def quaternion_keys(rotations: Floats) -> Floats:
    """[frames, joints, 3, 3] to [frames, joints, 4], without flips of sign, as some players blend components."""
    keys = to_quaternions(rotations)
    keys[1:] *= np.where((keys[1:] * keys[:-1]).sum(-1, keepdims=True) < 0, -1, 1).cumprod(axis=0)
    return keys
