"""The glTF and GLB containers: the document, its buffers and the arrays in them."""

import base64
import binascii
import io
import os
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO, TypeVar
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError
from pydantic_core import from_json

from limbwise.errors import LimbwiseError
from limbwise.formats.gltf_schema import Document, Place
from limbwise.formats.limits import MAX_POSES, MAX_VALUE, check_file
from limbwise.formats.text import read_text
from limbwise.motion.arrays import Floats

_Item = TypeVar("_Item")
_DTYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC3": 3, "VEC4": 4, "MAT4": 16}


class GltfFile:
    def __init__(self, path: Path, content: bytes | None = None, *, self_contained: bool = False) -> None:
        """`content` is a GLB that stands for the file. A self-contained file may name no other."""
        self.path = path
        self._content, self._self_contained = content, self_contained
        self._buffers: dict[int, bytes] = {}
        self._arrays: dict[tuple[int, int], Floats] = {}
        self._held = 0
        text, self._binary_start = self._open()
        try:
            stored = from_json(text)
        except ValueError as error:
            cut = "EOF" in str(error)
            raise self.damaged(f"it is {'cut short' if cut else 'not glTF'} ({error})") from None
        self.stored: dict[str, Any] = stored
        if isinstance(stored, dict) and isinstance(stored.get("nodes"), dict):
            raise LimbwiseError("this is glTF 1.0. Export it as glTF 2.0.", path)
        try:
            self.document = Document.model_validate(stored)
        except ValidationError as error:
            first = error.errors()[0]
            raise self.damaged(f"{'/'.join(map(str, first['loc']))}: {first['msg'].lower()}") from None

    def damaged(self, fault: str) -> LimbwiseError:
        return LimbwiseError(f"the file is damaged: {fault}. Copy or export it again.", self.path)

    def item(self, items: Sequence[_Item], index: int, kind: str) -> _Item:
        if index >= len(items):
            raise self.damaged(f"it refers to {kind} {index}, which it lacks")
        return items[index]

    def side_file(self, uri: str) -> Path:
        """A file may name only what lies in or below its own folder, or it could have any file on the disk read."""
        if self._self_contained:
            reason = f"it needs another file ({uri[:80]!r}). Export it as one GLB, with its textures inside."
            raise LimbwiseError(reason, self.path)
        name = os.path.normpath(unquote(uri).replace("\\", "/"))
        if ":" in name or "\0" in name or name.startswith(("/", "\\")) or Path(name).parts[:1] == ("..",):
            reason = f"its data ({uri[:80]!r}) lies outside its folder. Export it as GLB, or with its files beside it."
            raise LimbwiseError(reason, self.path)
        return self.path.parent / name

    def array(self, index: int, width: int) -> Floats:
        """An accessor's finite values, [count, width]."""
        if (index, width) not in self._arrays:
            self._arrays[index, width] = self._array(index, width)
        return self._arrays[index, width]

    def _open(self) -> tuple[str | bytes, int | None]:
        """The JSON, and where the binary chunk of a GLB starts."""
        size = self.path.stat().st_size if self._content is None else len(self._content)
        with self._stream() as file:
            head = file.read(20)
            if not b"glTF".startswith(head[:4]):
                if self.path.suffix.lower() == ".glb" and not head.lstrip().startswith(b"{"):
                    raise self.damaged("it is not GLB, which starts with the letters glTF")
                return read_text(self.path), None
            version, declared, length, _ = struct.unpack("<4I", head[4:].ljust(16, b"\0"))
            if size < max(declared, 20 + length):
                raise self.damaged(f"it is cut short, at {size:,} of {max(declared, 20 + length):,} bytes")
            if version != 2:
                raise LimbwiseError(f"this is glTF {version}. Export it as glTF 2.0.", self.path)
            return file.read(length).rstrip(b"\0").removeprefix(b"\xef\xbb\xbf"), 28 + length

    def _stream(self) -> BinaryIO:
        return self.path.open("rb") if self._content is None else io.BytesIO(self._content)

    def resource(self, uri: str) -> bytes:
        """What a buffer or an image names."""
        if uri.startswith("data:"):
            try:
                return base64.b64decode(uri.partition(",")[2])
            except (binascii.Error, ValueError):
                raise self.damaged("its embedded data is not base64") from None
        side = self.side_file(uri)
        if not side.exists():
            raise LimbwiseError(f"its data file {side.name} is missing. Put it at {side}.", self.path)
        check_file(side)
        return side.read_bytes()

    def buffer(self, index: int) -> bytes:
        if index not in self._buffers:
            buffer = self.item(self.document.buffers, index, "buffer")
            if buffer.uri is None:
                with self._stream() as file:
                    file.seek(self._binary_start or 0)
                    data = file.read() if self._binary_start and index == 0 else b""
            else:
                data = self.resource(buffer.uri)
            if len(data) < buffer.byte_length:
                raise self.damaged(f"its data is cut short, at {len(data):,} of {buffer.byte_length:,} bytes")
            self._hold(len(data) // 32)
            self._buffers[index] = data
        return self._buffers[index]

    def _hold(self, values: int) -> None:
        """Accessors may overlap or have no data at all, so the file's size does not bound what they come to."""
        self._held += values
        if self._held > 12 * MAX_POSES:
            raise LimbwiseError("its animation data is over the limit. Export fewer clips in each file.", self.path)

    def _array(self, index: int, width: int) -> Floats:
        accessor = self.item(self.document.accessors, index, "accessor")
        if _WIDTHS.get(accessor.type) != width or not accessor.count:
            raise self.damaged(f"accessor {index} is empty or of the wrong type")
        if accessor.count > MAX_POSES:
            raise self.damaged(f"accessor {index} declares {accessor.count:,} keys, over the limit of {MAX_POSES:,}")
        self._hold(accessor.count * width)
        dtype = np.dtype(_DTYPES[accessor.component_type])
        with np.errstate(invalid="ignore"):
            values = self._elements(accessor, dtype, accessor.count, width).astype(float)
            if sparse := accessor.sparse:
                rows = self._elements(sparse.indices, np.dtype(_DTYPES[sparse.indices.component_type]), sparse.count, 1)
                if rows.max(initial=0) >= len(values):
                    raise self.damaged(f"accessor {index} has sparse values past its end")
                values[rows[:, 0]] = self._elements(sparse.values, dtype, sparse.count, width)
        if not np.abs(values).max() < MAX_VALUE:
            raise self.damaged(f"accessor {index} holds NaN (not a number) or an infinite value")
        return np.maximum(values / np.iinfo(dtype).max, -1) if accessor.normalized and dtype.kind != "f" else values

    def _elements(self, place: Place, dtype: np.dtype[Any], count: int, width: int) -> NDArray[Any]:
        if count > MAX_POSES:
            raise self.damaged(f"an accessor declares {count:,} sparse values")
        if place.buffer_view is None or not count:
            return np.broadcast_to(dtype.type(0), (count, width))
        view = self.item(self.document.buffer_views, place.buffer_view, "buffer view")
        if any("meshopt" in name for name in view.extensions):
            raise LimbwiseError("its animation is packed with meshopt. Export it without compression.", self.path)
        data = memoryview(self.buffer(view.buffer))[view.byte_offset : view.byte_offset + view.byte_length]
        stride = view.byte_stride or dtype.itemsize * width
        if place.byte_offset + stride * (count - 1) + dtype.itemsize * width > len(data):
            raise self.damaged(f"buffer view {place.buffer_view} is too short for its {count:,} values")
        return np.ndarray((count, width), dtype, data, place.byte_offset, (stride, dtype.itemsize))
