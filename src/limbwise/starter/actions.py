"""What a take can be asked to do."""

from dataclasses import dataclass
from itertools import product
from typing import Any


@dataclass(frozen=True)
class Action:
    """One thing that the figure does. A field that does not apply to the kind keeps its default."""

    kind: str
    side: str = ""
    """The limb that acts, or the way that a turn goes."""
    speed: str = "normal"
    direction: str = ""
    count: int = 1


_SPEEDS, _SIDES, _COUNTS = ("slow", "normal", "quick"), ("left", "right"), (1, 2, 3)
_ROUND = ("clockwise", "anticlockwise")  # as seen from above

CHOICES: dict[str, dict[str, tuple[Any, ...]]] = {
    "walk": {"direction": ("forward", "backward", "left", "right"), "speed": _SPEEDS},
    "run": {"speed": _SPEEDS},
    "turn": {"side": _SIDES, "direction": ("aside", "around")},
    "circle": {"direction": _ROUND, "speed": _SPEEDS},
    "lap": {"direction": _ROUND},
    "jump": {"direction": ("up", "forward", "backward"), "count": _COUNTS},
    "crouch": {"count": _COUNTS},
    "kick": {"side": _SIDES, "direction": ("forward", "sideways"), "count": _COUNTS},
    "punch": {"side": _SIDES, "count": _COUNTS},
    "wave": {"side": (*_SIDES, "both"), "speed": _SPEEDS},
    "raise": {"side": (*_SIDES, "both"), "speed": _SPEEDS},
}
"""The values of each kind's fields. A `circle` is walked and a `lap` is run."""

TRAVELS = frozenset({"walk", "run", "circle", "lap"})


def variants(kind: str) -> list[Action]:
    fields = CHOICES[kind]
    return [Action(kind, **dict(zip(fields, values, strict=True))) for values in product(*fields.values())]
