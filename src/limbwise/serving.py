"""A model as an MLflow pyfunc: a table of prompts and options in, a table of BVH text or arrays out."""

import tempfile
import threading
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import ModelSignature
from mlflow.pyfunc.model import PythonModel
from mlflow.types import ColSpec, DataType, ParamSchema, ParamSpec, Schema
from mlflow.types.schema import AnyType, Array
from pydantic import BaseModel, ConfigDict, Field, ValidationError

import limbwise
from limbwise.errors import LimbwiseError
from limbwise.request import Request, seeds_for

if TYPE_CHECKING:
    from limbwise.api import Model
    from limbwise.motion.motion import Motion
    from limbwise.repertoire import UnfamiliarPromptWarning

MAX_MOTIONS = 1000
MAX_FRAMES = 500_000
MAX_SECONDS = 20_000
"""In one call. A part of no stated length counts as `USUAL_SECONDS`."""
USUAL_SECONDS = 10
MAX_CLIP = 20_000_000
"""Characters of a clip to start from."""

OPTIONS = {
    "seed": DataType.long,
    "count": DataType.long,
    "seconds": DataType.double,
    "greedy": DataType.boolean,
    "guidance": DataType.double,
    "fps": DataType.double,
    "then": DataType.string,
    "start_from": DataType.string,
    "loop": DataType.boolean,
    "in_place": DataType.boolean,
    "format": DataType.string,
}


class Row(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    prompt: str
    seed: int | None = None
    count: int = Field(1, ge=1, le=MAX_MOTIONS)
    seconds: float | list[float] | None = None
    greedy: bool = False
    guidance: float | None = None
    fps: float | None = Field(None, ge=1, le=1000)
    then: str | list[str] = []
    start_from: str | None = Field(None, max_length=MAX_CLIP)
    """The text of a BVH file, and never its path."""
    loop: bool = False
    in_place: bool = False
    format: Literal["bvh", "arrays"] = "bvh"


def signature() -> ModelSignature:
    """Each option is a parameter, for all rows, and a column, for one."""
    # MLflow refuses whole numbers in a column of doubles, and gaps in a column of lists: `Row` checks those instead.
    loose = dict.fromkeys(("seconds", "guidance", "fps", "then"), AnyType())  # type: ignore[no-untyped-call]
    columns = [ColSpec(loose.get(name, kind), name, required=False) for name, kind in OPTIONS.items()]
    params = [ParamSpec(name, kind, None) for name, kind in OPTIONS.items() if name != "then"]
    points = Array(Array(Array(DataType.double)))
    always = {"prompt": DataType.string, "seed": DataType.long, "frames": DataType.long, "fps": DataType.double}
    arrays = {"joints": Array(DataType.string), "parents": Array(DataType.long)}
    arrays |= {"positions": points, "rotations": Array(points)}
    outputs = [
        *(ColSpec(kind, name) for name, kind in always.items()),
        ColSpec(DataType.string, "note"),
        ColSpec(DataType.string, "bvh", required=False),
        *(ColSpec(kind, name, required=False) for name, kind in arrays.items()),
    ]
    return ModelSignature(
        Schema([ColSpec(DataType.string, "prompt"), *columns]),
        Schema([*outputs]),
        ParamSchema([*params, ParamSpec("then", DataType.string, [], (-1,))]),
    )


class ServedModel(PythonModel):
    model: "Model"

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.busy = threading.Lock()  # MLflow's server calls from several threads, and one call fills the cores

    def load_context(self, context: object) -> None:
        self.model = limbwise.Model.from_folder(self.folder)
        self.model.check(Request("a person", 0))  # loads CLIP, so that a server without it fails at its start

    def predict(self, context: object, model_input: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        try:
            rows = _rows(model_input.explode("prompt"), _given(params or {}))
            with self.busy:
                results = self._results(rows)
        except LimbwiseError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from None
        table = pd.DataFrame(results)
        if len({row.format for row in rows}) > 1:  # each format leaves gaps in the other's columns, and JSON has no NaN
            table = table.astype(object).where(table.notna(), None)
        return table

    def _results(self, rows: list[Row]) -> list[dict[str, Any]]:
        jobs = list(_jobs(rows))
        rates = [row.fps or self.model.codec.rig.fps for row, _ in jobs]
        lengths = [_seconds(request) for _, request in jobs]
        if sum(lengths) > MAX_SECONDS or np.dot(rates, lengths) > MAX_FRAMES:
            raise LimbwiseError(f"a call may make {MAX_SECONDS:,} seconds and {MAX_FRAMES:,} frames; split it")
        results: dict[int, dict[str, Any]] = {}
        for fps in dict.fromkeys(rates):
            places = [place for place, rate in enumerate(rates) if rate == fps]
            far: list[UnfamiliarPromptWarning] = []
            motions = self.model.animate([jobs[place][1] for place in places], fps, far.append)
            for place, motion in zip(places, motions, strict=True):
                row, request = jobs[place]
                note = " ".join(str(each) for each in far if each.prompt in request.prompts)
                facts = {"prompt": row.prompt, "seed": request.seed, "frames": len(motion), "fps": float(motion.fps)}
                results[place] = facts | {"note": note} | _content(motion, row.format)
        return [results[place] for place in range(len(jobs))]


def _given(cells: Mapping[Any, Any]) -> dict[str, Any]:
    """As plain Python values, without the gaps."""
    plain = {name: cell.tolist() if isinstance(cell, np.ndarray | np.generic) else cell for name, cell in cells.items()}
    return {name: cell for name, cell in plain.items() if not (pd.api.types.is_scalar(cell) and pd.isna(cell))}


def _rows(table: pd.DataFrame, params: Mapping[str, Any]) -> list[Row]:
    """A row's own cells override the parameters. Seeds follow `Model.generate`."""
    if len(table) > MAX_MOTIONS:
        raise LimbwiseError(f"a call may make {MAX_MOTIONS:,} motions; split it")
    cells, rows = [_given(record) for record in table.to_dict("records")], []
    for number, own in enumerate(cells, 1):
        try:
            rows.append(Row(**{**params, **own}))
        except ValidationError as error:
            first = error.errors()[0]
            raise LimbwiseError(f"row {number}, `{first['loc'][0]}`: {first['msg']}") from error
    if sum(row.count for row in rows) > MAX_MOTIONS:
        raise LimbwiseError(f"a call may make {MAX_MOTIONS:,} motions; split it")
    seeds = seeds_for([row.prompt for row in rows], params.get("seed"), max((row.count for row in rows), default=1))
    for row, own, seed in zip(rows, cells, seeds, strict=True):
        row.seed = row.seed if "seed" in own else seed
    return rows


def _jobs(rows: list[Row]) -> Iterator[tuple[Row, Request]]:
    read = cache(_clip)
    for number, row in enumerate(rows, 1):
        options = row.model_dump(exclude={"count", "fps", "format", "start_from"})
        try:
            request = Request(**options, start_from=read(row.start_from) if row.start_from else None)
        except LimbwiseError as error:
            raise LimbwiseError(f"row {number}: {error}") from error
        yield from ((row, each) for each in request.variations(row.count))


def _seconds(request: Request) -> float:
    lead = 0 if request.start_from is None else request.start_from.seconds
    return lead + (request.length or USUAL_SECONDS * len(request.prompts))


def _clip(text: str) -> "Motion":
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "clip.bvh")
        path.write_text(text, encoding="utf-8", errors="replace")
        try:
            return limbwise.read(path)
        except LimbwiseError as error:
            raise LimbwiseError(error.reason, "`start_from` (the text of a BVH file)", error.line) from error


def _content(motion: "Motion", kind: str) -> dict[str, Any]:
    from limbwise.formats.bvh import dumps

    if kind == "bvh":
        return {"bvh": dumps(motion)}
    return {
        "joints": list(motion.skeleton.names),
        "parents": [int(parent) for parent in motion.skeleton.parents],
        "positions": motion.positions,
        "rotations": motion.rotations,
    }
