"""What the HTTP API takes and gives, and its limits."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from limbwise.errors import LimbwiseError
from limbwise.request import MAX_CHARACTERS, Request, seeds_for

Role = Literal["default", "challenger"]


class Limits(BaseModel, frozen=True):
    prompt_characters: int = MAX_CHARACTERS
    parts: int = Field(default=40, description="Prompts in a timeline.")
    seconds: int = Field(default=300, description="Of one motion, all its parts together.")
    count: int = 16
    fps: int = 240
    frames: int = Field(default=20_000, description="Of one request, all its variations together.")
    poses: int = Field(default=4_000_000, description="A motion's frames times the joints of its character.")
    body_bytes: int = 2**17
    upload_bytes: int = 100 * 2**20
    download_bytes: int = 256 * 2**20
    queue: int = Field(default=128, description="Requests that wait or are at work.")
    slow_queue: int = Field(default=8, description="Of those, the uploads and the GIF, MP4 and FBX files.")


LIMITS = Limits()
UNSTATED_SECONDS = 10
"""What a part counts for when the model chooses its length."""

Prompt = Annotated[str, Field(max_length=LIMITS.prompt_characters)]
Seconds = Annotated[float, Field(gt=0, le=LIMITS.seconds)]


class Order(BaseModel):
    """The motions to make. The options are those of `limbwise generate`."""

    model_config = ConfigDict(
        extra="forbid",
        allow_inf_nan=False,
        strict=True,
        json_schema_extra={"examples": [{"prompt": "a person walks forward", "seconds": 3, "seed": 0}]},
    )

    prompt: Prompt
    then: list[Prompt] = Field([], max_length=LIMITS.parts - 1, description="Prompts that follow, as one motion.")
    seconds: Seconds | Annotated[list[Seconds], Field(min_length=1)] | None = Field(
        None, description="Each part's length: once, or once for each. By default the model decides."
    )
    seed: int | None = Field(None, ge=0, le=10**15, description="By default a random one.")
    count: int = Field(1, ge=1, le=LIMITS.count, description="Variations, with the seeds `seed`, `seed + 1`, ...")
    loop: bool = Field(False, description="Close the motion into a cycle.")
    in_place: bool = Field(False, description="Remove the root's travel.")
    greedy: bool = Field(False, description="Take the likeliest motion instead of sampling one.")
    guidance: float | None = Field(None, description="Higher follows the text more closely; 1 is none.")
    fps: float | None = Field(None, ge=1, le=LIMITS.fps, description="By default the library's frame rate.")
    model: Role = Field("default", description="`default` is the one that the server was started with.")

    @property
    def prompts(self) -> list[str]:
        return [self.prompt, *self.then]

    @property
    def length(self) -> float:
        """Seconds of each variation."""
        if isinstance(self.seconds, list):
            return sum(self.seconds) * (len(self.prompts) if len(self.seconds) == 1 else 1)
        return (self.seconds or UNSTATED_SECONDS) * len(self.prompts)

    def requests(self, frames: int) -> list[Request]:
        """One for each variation, if they and their `frames` are within the limits."""
        if self.length > LIMITS.seconds:
            raise LimbwiseError(
                f"the parts come to {self.length:g} s, over the limit of {LIMITS.seconds} s; shorten them "
                f"(a part without `seconds` counts for {UNSTATED_SECONDS} s)"
            )
        if frames > LIMITS.frames:
            raise LimbwiseError(
                f"this comes to {frames:,} frames, over the limit of {LIMITS.frames:,} for a request; "
                "lower count, seconds or fps"
            )
        first = Request(
            self.prompt,
            seeds_for([self.prompt], self.seed)[0],
            tuple(self.seconds) if isinstance(self.seconds, list) else self.seconds,
            then=tuple(self.then),
            **self.model_dump(include={"greedy", "guidance", "loop", "in_place"}),
        )
        return first.variations(self.count)


class ModelInfo(BaseModel):
    name: str
    version: int | None = Field(description="In the registry; null for a model folder.")
    aliases: list[str]
    fps: float
    guidance: float


class MotionInfo(BaseModel):
    id: str
    seed: int
    frames: int
    fps: float


class Unfamiliar(BaseModel):
    """A prompt that is far from every caption of the library. Its motion is made all the same."""

    prompt: str
    nearest: list[str]


class Made(BaseModel):
    model: ModelInfo
    motions: list[MotionInfo]
    unfamiliar: list[Unfamiliar]


class Uploaded(BaseModel):
    id: str


class About(BaseModel):
    models: dict[Role, ModelInfo]
    examples: list[str] = Field(description="Captions from the default model's library, drawn afresh each time.")
    formats: list[str]
    character_formats: list[str]
    limits: Limits


class Health(BaseModel):
    status: Literal["ok"] = "ok"
    queue: int = Field(description="Requests that wait or are at work.")
    batches: int = Field(description="Batches since the start.")
    motions: int = Field(description="Motions in those batches.")


class Refusal(BaseModel):
    detail: str = Field(description="The cause, and how to mend it.")
