"""What was decided about a version, as it is stored on it."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Literal, Self

Outcome = Literal["promoted", "champion", "rejected", "inconclusive", "held"]


@dataclass(frozen=True)
class Decision:
    outcome: Outcome
    """`champion`: it already was. `held`: a rule keeps it back, whatever it is worth."""
    version: int
    reasons: tuple[str, ...] = ()
    metrics: Mapping[str, float] = field(default_factory=dict)
    champion: int | None = None
    """The one that it faced."""
    basis: str = ""
    """A digest of the rivals, matcher, data and settings that it was scored with."""
    repeated: bool = False
    """It was read from the version, because nothing that it rests on has changed."""

    @classmethod
    def loads(cls, text: str) -> Self:
        stored = json.loads(text)
        return cls(**stored | {"reasons": tuple(stored["reasons"])})

    def dumps(self) -> str:
        return json.dumps(asdict(self), ensure_ascii=False)

    def __str__(self) -> str:
        if self.outcome == "champion":
            return "It is the champion."
        reasons = [f"  {reason}" for reason in self.reasons]
        if self.outcome == "promoted":
            return "\n".join(["It is now the champion.", *reasons])
        stays = f"version {self.champion} stays the champion" if self.champion else "there is no champion"
        mend = f"To use this one by default: limbwise models promote {self.version}"
        return "\n".join([f"{self.outcome.capitalize()}: {stays}.", *reasons, mend])
