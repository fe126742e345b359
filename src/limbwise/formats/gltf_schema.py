"""The parts of a glTF 2.0 document that motion needs, checked as they are read. Everything else is passed over."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, StringConstraints
from pydantic.alias_generators import to_camel

from limbwise.formats.limits import MAX_VALUE

_Number = Annotated[float, Field(gt=-MAX_VALUE, lt=MAX_VALUE)]
_Vector = tuple[_Number, _Number, _Number]
_ComponentType = Literal[5120, 5121, 5122, 5123, 5125, 5126]


class _Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True, allow_inf_nan=False)


class Buffer(_Part):
    byte_length: NonNegativeInt
    uri: str | None = None


class Span(_Part):
    buffer: NonNegativeInt
    byte_length: NonNegativeInt
    byte_offset: NonNegativeInt = 0


class View(Span):
    byte_stride: Annotated[int, Field(ge=0, le=252)] = 0
    extensions: dict[str, Any] = {}


class Place(_Part):
    buffer_view: NonNegativeInt | None = None
    byte_offset: NonNegativeInt = 0


class SparseIndices(Place):
    component_type: Literal[5121, 5123, 5125]


class Sparse(_Part):
    count: NonNegativeInt
    indices: SparseIndices
    values: Place


class Accessor(Place):
    component_type: _ComponentType
    count: NonNegativeInt
    type: str
    normalized: bool = False
    sparse: Sparse | None = None


class JointSource(_Part):
    """What Limbwise keeps in a joint's `extras`, since glTF has no place for it."""

    tip: _Vector | None = None
    channels: tuple[Annotated[str, StringConstraints(pattern="^[XYZ](position|rotation|scale)$")], ...] | None = None
    unit: Annotated[float, Field(gt=1e-9, lt=1e9)] | None = None
    up: Literal["x", "y", "z", "-x", "-y", "-z"] | None = None


class Extras(_Part):
    limbwise: JointSource = JointSource()


class Node(_Part):
    name: str = ""
    children: list[NonNegativeInt] = []
    translation: _Vector = (0, 0, 0)
    rotation: tuple[_Number, _Number, _Number, _Number] = (0, 0, 0, 1)
    scale: _Vector = (1, 1, 1)
    matrix: Annotated[list[_Number], Field(min_length=16, max_length=16)] | None = None
    mesh: int | None = None
    extras: Annotated[Extras | Any, Field(union_mode="left_to_right")] = None

    @property
    def source(self) -> JointSource:
        return self.extras.limbwise if isinstance(self.extras, Extras) else JointSource()


class Skin(_Part):
    joints: list[NonNegativeInt]
    inverse_bind_matrices: NonNegativeInt | None = None


class Sampler(_Part):
    input: NonNegativeInt
    output: NonNegativeInt
    interpolation: Literal["STEP", "LINEAR", "CUBICSPLINE"] = "LINEAR"


class Target(_Part):
    node: NonNegativeInt | None = None
    path: str


class Channel(_Part):
    sampler: NonNegativeInt
    target: Target


class Animation(_Part):
    name: str = ""
    channels: list[Channel] = []
    samplers: list[Sampler] = []


class Image(_Part):
    uri: str | None = None


class Document(_Part):
    nodes: list[Node] = []
    skins: list[Skin] = []
    animations: list[Animation] = []
    accessors: list[Accessor] = []
    buffer_views: list[View] = []
    buffers: list[Buffer] = []
    images: list[Image] = []
