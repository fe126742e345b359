"""A glTF file with all that it names gathered into one buffer. Nothing is decoded, so any extension passes through."""

import json
import mimetypes

from pydantic import ValidationError

from limbwise.errors import LimbwiseError
from limbwise.formats.gltf_draft import Draft, Json
from limbwise.formats.gltf_file import GltfFile
from limbwise.formats.gltf_schema import Span
from limbwise.formats.limits import MAX_BYTES

_SIGNATURES = {b"\x89PNG": "image/png", b"\xff\xd8": "image/jpeg", b"RIFF": "image/webp", b"\xabKTX": "image/ktx2"}


def packed(file: GltfFile) -> Draft:
    """Nodes, accessors, views and images keep their numbers, and no `uri` is left in a buffer or an image."""
    try:
        draft = Draft(json.loads(json.dumps(file.stored, allow_nan=False)))
    except ValueError:
        raise file.damaged("it holds NaN (not a number) or an infinite value") from None
    size = 0

    def counted(data: bytes) -> bytes:
        nonlocal size
        if (size := size + len(data)) > MAX_BYTES:
            raise LimbwiseError(f"with its textures it is over the limit of {MAX_BYTES >> 20:,} MB.", file.path)
        return data

    buffers, draft.document["buffers"] = draft.document.get("buffers", []), [{}]
    places = []
    for number, (stored, buffer) in enumerate(zip(buffers, file.document.buffers, strict=True)):
        if buffer.uri is None and "meshopt" in str(stored.get("extensions")):  # room to unpack into, with no data
            places.append((draft.append("buffers", stored), 0))
        else:
            places.append((0, draft.store(counted(file.buffer(number)[: buffer.byte_length]))))
    for view in draft.document.get("bufferViews", ()):
        for span in view, *(part for name, part in view.get("extensions", {}).items() if "meshopt" in name):
            _move(span, places, file)

    for stored, image in zip(draft.document.get("images", ()), file.document.images, strict=True):
        if image.uri is not None:
            data = counted(file.resource(image.uri))
            kind = next((kind for start, kind in _SIGNATURES.items() if data.startswith(start)), None)
            kind = kind or stored.get("mimeType") or mimetypes.guess_type(image.uri)[0]
            stored |= {"bufferView": draft.view(data), "mimeType": kind or "application/octet-stream"}
        stored.pop("uri", None)
    return draft


def _move(stored: Json, places: list[tuple[int, int]], file: GltfFile) -> None:
    try:
        span = Span.model_validate(stored)
    except ValidationError:
        raise file.damaged("a compressed buffer view does not say where its data is") from None
    buffer, start = file.item(places, span.buffer, "buffer")
    if span.byte_offset + span.byte_length > file.document.buffers[span.buffer].byte_length:
        raise file.damaged(f"a view reaches past the end of buffer {span.buffer}")
    stored["buffer"] = buffer
    if start:
        stored["byteOffset"] = span.byte_offset + start
