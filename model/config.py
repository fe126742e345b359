"""Sizes and training settings of the networks. The defaults are the `cpu` preset."""

import math
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal


def setting(default: Any, **limits: float) -> Any:
    """A field with bounds (`gt`, `ge`, `lt`, `le`), which are enforced when `params.yaml` is read."""
    return field(default=default, metadata=limits)


@dataclass(frozen=True, kw_only=True)
class Training:
    steps: int = setting(4000, ge=1)
    """Optimiser steps."""
    max_epochs: int | None = setting(None, ge=1)
    """A small library stops sooner: after this many passes over it."""
    min_steps: int = setting(1, ge=1)
    """However small the library, `max_epochs` leaves this many steps."""
    batch: int = setting(32, ge=1)
    """Examples in a step."""
    learning_rate: float = setting(2e-3, gt=0)
    """At its peak, after the warm-up."""
    weight_decay: float = setting(0.0, ge=0)
    optimiser: Literal["adamw", "muon"] = "adamw"
    """`muon` makes the updates of weight matrices orthogonal, and leaves the other weights to AdamW."""
    best_after: float = setting(0.0, ge=0, lt=1)
    """The best checkpoint by validation is chosen among those after this share of the steps."""
    seed: int = setting(0, ge=0)
    device: str = "auto"
    """`auto` (CUDA when present), `cpu`, `cuda` or `cuda:N`."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    """`auto` takes bfloat16 where the hardware has it."""

    def steps_for(self, examples: int) -> int:
        if self.max_epochs is None:
            return self.steps
        return min(self.steps, max(self.min_steps, self.max_epochs * math.ceil(examples / self.batch)))

    def may_keep(self, step: float, steps: float) -> bool:
        """Whether the weights after `step` of `steps` can be chosen as the best."""
        return step > self.best_after * steps


def _check_heads(width: int, heads: int, names: str) -> None:
    if width % heads:
        raise ValueError(f"{names}: {width} is not a multiple of {heads}")


@dataclass(frozen=True, kw_only=True)
class TokeniserConfig(Training):
    INHERITED: ClassVar = (
        *("limb_mask", "spatial_layers", "spatial_width", "spatial_heads", "spatial_feed_forward", "segments_ask"),
        *("width", "strides", "blocks", "dilation_growth", "codes", "code_width", "codebooks"),
    )
    """The settings that weights are bound to, which fine-tuning therefore takes from the parent."""

    steps: int = setting(4200, ge=1)
    max_epochs: int | None = setting(58, ge=1)
    min_steps: int = setting(1000, ge=1)
    learning_rate: float = setting(3e-3, gt=0)
    optimiser: Literal["adamw", "muon"] = "muon"
    fine_tune_rate: float = setting(0.1, ge=0)
    """With a `parent.model`, the learning rate is multiplied by this. 0 keeps the parent's tokeniser as it is."""
    window: int = setting(48, ge=4)
    """Frames in a training example."""
    limb_mask: bool = True
    """Points attend only within their limb segments."""
    spatial_layers: int = setting(1, ge=1)
    spatial_width: int = setting(16, ge=4)
    spatial_heads: int = setting(1, ge=1)
    spatial_feed_forward: int = setting(32, ge=4)
    segments_ask: bool = True
    """In the last spatial layer only the segments ask, not every point."""
    width: int = setting(256, ge=8)
    """Of the temporal convolutions."""
    strides: tuple[int, ...] = (4,)
    """Each shortens time by its factor; their product is the frames in a token."""
    blocks: int = setting(2, ge=1)
    """Residual blocks after each stride."""
    dilation_growth: int = setting(3, ge=1)
    smooth: bool = True
    """Decoded motion is filtered over five frames, which hides the seams between tokens."""
    codes: int = setting(512, ge=2, le=32767)
    """Entries in each codebook."""
    code_width: int = setting(48, ge=2)
    codebooks: int = setting(6, ge=1)
    """Each after the first quantises what those before it left over."""
    codebook_dropout: float = setting(0.5, ge=0, le=1)
    """The share of examples that are rebuilt from only the first few codebooks."""
    codebook_decay: float = setting(0.99, gt=0, lt=1)
    commitment_weight: float = setting(0.02, ge=0)
    velocity_weight: float = setting(0.5, ge=0)
    smooth_l1_beta: float = setting(0.5, gt=0)
    root_weight: float = setting(5.0, gt=0)
    """Of the root's turn, velocity and height in the feature loss."""
    pose_weight: float = setting(1.5, ge=0)
    """Of the loss on joint positions after forward kinematics."""
    path_weight: float = setting(0.3, ge=0)
    """Of the loss on the root's travel and heading, summed over the window."""
    acceleration_weight: float = setting(1.0, ge=0)
    """Of the loss on the features' acceleration, without which motion trembles at the rate of the tokens."""
    planted_weight: float = setting(0.0, ge=0)
    """Of the loss on the speed of planted feet."""

    def __post_init__(self) -> None:
        _check_heads(self.spatial_width, self.spatial_heads, "spatial_width and spatial_heads")
        if not self.strides or min(self.strides) < 1 or self.window % self.frames_per_token:
            raise ValueError("strides must be positive, and their product must divide window")

    @property
    def frames_per_token(self) -> int:
        return math.prod(self.strides)


@dataclass(frozen=True, kw_only=True)
class TokeniseConfig:
    shifts: int = setting(4, ge=1)
    """Training takes are tokenised from this many first frames; each gives other indices for the same motion."""


@dataclass(frozen=True, kw_only=True)
class TextConfig:
    encoder: str = "ViT-B-32-quickgelu/openai"
    """An open_clip architecture and its pretrained tag, such as ViT-B-16-quickgelu/openai."""
    words_alone: bool = True
    """Each word is encoded as a text of its own, so that its feature is the same in any wording."""


@dataclass(frozen=True, kw_only=True)
class GeneratorConfig(Training):
    INHERITED: ClassVar = (
        *("width", "feed_forward", "local_layers", "global_layers", "generative_layers", "heads", "local_heads"),
        *("adapter_layers", "residual_width", "residual_blocks"),
        *("outline_weight", "duration_share"),  # at 0 their weights do not exist
        *("word_noise", "sentence_noise"),  # they scale the text that the weights read
    )

    steps: int = setting(3000, ge=1)
    max_epochs: int | None = setting(5, ge=1)
    min_steps: int = setting(1200, ge=1)
    learning_rate: float = setting(4e-3, gt=0)
    weight_decay: float = setting(0.1, ge=0)
    optimiser: Literal["adamw", "muon"] = "muon"
    fine_tune_rate: float = setting(0.25, gt=0)
    """With a `parent.model`, the learning rate is multiplied by this."""
    best_after: float = setting(0.8, ge=0, lt=1)
    """On a small library the validation loss rises early, as the model grows sure of itself; its motion gets better."""
    width: int = setting(128, ge=8)
    feed_forward: int = setting(384, ge=8)
    local_layers: int = setting(1, ge=0)
    """T1: motion tokens ask, the words answer."""
    global_layers: int = setting(1, ge=1)
    """T2: causal attention over the sentence and T1's output."""
    generative_layers: int = setting(2, ge=1)
    """T3: causal attention before the next index is chosen."""
    heads: int = setting(4, ge=1)
    local_heads: int = setting(4, ge=1)
    max_tokens: int = setting(49, ge=4)
    """The longest sequence; longer takes are trained on in windows."""
    corruption: float = setting(0.15, ge=0, lt=1)
    """The share of input indices that training replaces at random."""
    adapter_layers: int = setting(1, ge=0)
    """Trained attention layers over the text encoder's features."""
    outline_weight: float = setting(1.0, ge=0)
    """Of a loss on foretelling, from the text alone, which indices each quarter of the motion holds."""
    word_dropout: float = setting(0.15, ge=0, lt=1)
    """The share of words that training hides."""
    word_blur: float = setting(0.6, ge=0, le=1)
    """Training blends each word with an unrelated one by up to this share, as a synonym differs from it."""
    stray_words: int = setting(2, ge=0)
    """Training adds up to this many unrelated words to a caption."""
    word_noise: float = setting(0.5, ge=0)
    """Noise on word features in training, in standard deviations of those features."""
    sentence_noise: float = setting(4.0, ge=0)
    """The same on the sentence feature, which changes with the wording far more than the words do."""
    text_dropout: float = setting(0.1, ge=0, lt=1)
    """The share of examples trained without text, which guidance needs."""
    duration_share: float = setting(0.3, ge=0, lt=1)
    """The share of examples that are told how long they last."""
    residual_width: int = setting(160, ge=8)
    """Of the head that fills in the further codebooks, where the tokeniser has any."""
    residual_blocks: int = setting(3, ge=1)
    residual_passes: int = setting(6, ge=1)
    """That head gives the further codebooks' mean in one pass, and draws their detail in more."""
    guidance: float = setting(3.0, ge=0)
    """The default weight of classifier-free guidance; 1 is none."""
    temperature: float = setting(1.0, gt=0)
    min_p: float = setting(0.05, ge=0, le=1)
    """Sampling skips indices that, before guidance, are less likely than this share of the likeliest."""
    least_likeness: float = setting(0.89, ge=-1, le=1)
    """A prompt whose sentence feature has a lower cosine than this with every caption gets a warning."""
    lock_feet: bool = True
    """Hold planted feet still in generated motion."""

    def __post_init__(self) -> None:
        _check_heads(self.width, self.heads, "width and heads")
        _check_heads(self.width, self.local_heads, "width and local_heads")
        if self.guidance != 1 and not self.text_dropout:
            raise ValueError("guidance must be 1 when text_dropout is 0")
