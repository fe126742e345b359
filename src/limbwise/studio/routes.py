"""The HTTP API. No parameter is a path: motions and characters go by ids that the server made."""

import mimetypes
import random
from collections.abc import Sequence
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response

from limbwise.studio import files
from limbwise.studio.files import CHARACTER_FORMATS, FORMATS, SLOW_FORMATS
from limbwise.studio.schema import LIMITS, About, Made, MotionInfo, Order, Refusal, Uploaded
from limbwise.studio.service import Service

EXAMPLES = 4
BINARY = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
A_FILE: dict[int | str, dict[str, Any]] = {200: {"description": "The file", "content": BINARY}}

router = APIRouter(prefix="/api", responses={"4XX": {"model": Refusal, "description": "Refused, with the reason"}})


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Studio = Annotated[Service, Depends(_service)]
Format = Annotated[str, Query(json_schema_extra={"enum": FORMATS})]
CharacterId = Annotated[str | None, Query(description="The id of an uploaded character, to perform the motion.")]


@router.get("/studio", summary="Models, examples, formats and limits")
async def about(studio: Studio) -> About:
    current = studio.models.current
    captions = current["default"].model.repertoire.captions
    return About(
        models={role: served.info for role, served in current.items()},
        examples=random.sample(captions, min(EXAMPLES, len(captions))),
        formats=FORMATS,
        character_formats=CHARACTER_FORMATS,
        limits=LIMITS,
    )


@router.post("/generate", summary="Make a motion and get its file", response_class=Response, responses=A_FILE)
async def generate(studio: Studio, order: Order, format: Format = "bvh", character: CharacterId = None) -> Response:
    """Several variations come as a ZIP. The server keeps nothing.

    The headers `Limbwise-Seed` and `Limbwise-Model-Version` say what made it. `Limbwise-Unfamiliar` counts the prompts
    that are far from the library's captions.
    """
    slow = _one_of(format, FORMATS) in SLOW_FORMATS
    actor = None if character is None else studio.characters.get(character)
    with studio.admitted(slow=slow):
        model, takes, unfamiliar = await studio.generate(order)
        file = await studio.aside(lambda: files.export(takes, format, actor), slow=slow)
    facts = {"Seed": takes[0].seed, "Model": model.name, "Model-Version": model.version, "Unfamiliar": len(unfamiliar)}
    return _attachment(file, {f"Limbwise-{key}": quote(str(fact)) for key, fact in facts.items() if fact is not None})


@router.post("/motions", summary="Make motions and keep them")
async def make(studio: Studio, order: Order) -> Made:
    """Each can then be fetched in any format and on any character, until newer ones take its place."""
    with studio.admitted():
        model, takes, unfamiliar = await studio.generate(order)
    motions = [
        MotionInfo(
            id=studio.takes.put(take, take.motion.rotations.nbytes + take.motion.translations.nbytes),
            seed=take.seed,
            frames=len(take.motion),
            fps=take.motion.fps,
        )
        for take in takes
    ]
    return Made(model=model, motions=motions, unfamiliar=unfamiliar)


@router.get("/motions/{id}", summary="Get a kept motion's file", response_class=Response, responses=A_FILE)
async def download(studio: Studio, id: str, format: Format = "bvh", character: CharacterId = None) -> Response:
    slow = _one_of(format, FORMATS) in SLOW_FORMATS
    take, actor = studio.takes.get(id), None if character is None else studio.characters.get(character)
    with studio.admitted(slow=slow):
        return _attachment(await studio.aside(lambda: files.export([take], format, actor), slow=slow), {})


@router.post(
    "/characters", summary="Upload a character", openapi_extra={"requestBody": {"required": True, "content": BINARY}}
)
async def upload(
    studio: Studio,
    request: Request,
    format: Annotated[str, Query(json_schema_extra={"enum": CHARACTER_FORMATS})] = "glb",
) -> Uploaded:
    """The body is the file itself, with all its data inside it. It is kept until newer ones take its place."""
    _one_of(format, CHARACTER_FORMATS)
    with studio.admitted(slow=True):
        data = await request.body()
        character = await studio.aside(lambda: files.read_character(data, format), slow=True)
    character.check(studio.models.current["default"].model.codec.rig)
    return Uploaded(id=studio.characters.put(character, len(data)))


def _one_of(format: str, known: Sequence[str]) -> str:
    if format not in known:
        raise HTTPException(422, f"the format must be one of {', '.join(known)}, not {format[:20]!r}")
    return format


def _attachment(file: files.File, headers: dict[str, str]) -> Response:
    kind = mimetypes.guess_type(file.name)[0] or "application/octet-stream"
    return Response(file.data, 200, headers | {"Content-Disposition": f'attachment; filename="{file.name}"'}, kind)
