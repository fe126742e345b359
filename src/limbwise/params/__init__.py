"""`params.yaml`, typed and checked: a section for each stage."""

from dataclasses import dataclass, field

from limbwise.model.config import GeneratorConfig, TextConfig, TokeniseConfig, TokeniserConfig
from limbwise.params.evaluation import EvaluateParams, EvaluatorParams
from limbwise.params.gate import GateParams
from limbwise.params.library import NormaliseParams, ValidateParams
from limbwise.params.register import RegisterParams
from limbwise.params.starter import StarterParams
from limbwise.params.training import ComputeParams, ParentParams


@dataclass(frozen=True, kw_only=True)
class Params:
    starter: StarterParams = field(default_factory=StarterParams)
    normalise: NormaliseParams = field(default_factory=NormaliseParams)
    validate: ValidateParams = field(default_factory=ValidateParams)
    parent: ParentParams = field(default_factory=ParentParams)
    train_vqvae: TokeniserConfig = field(default_factory=TokeniserConfig)
    tokenise: TokeniseConfig = field(default_factory=TokeniseConfig)
    embed_text: TextConfig = field(default_factory=TextConfig)
    train_generator: GeneratorConfig = field(default_factory=GeneratorConfig)
    train_evaluator: EvaluatorParams = field(default_factory=EvaluatorParams)
    compute: ComputeParams = field(default_factory=ComputeParams)
    evaluate: EvaluateParams = field(default_factory=EvaluateParams)
    gate: GateParams = field(default_factory=GateParams)
    register: RegisterParams = field(default_factory=RegisterParams)
