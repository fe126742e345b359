"""The library's takes: which actions each holds, its motion and its captions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import count, cycle

import numpy as np

from limbwise.motion.motion import Motion
from limbwise.starter import gaits, gestures
from limbwise.starter.actions import CHOICES, TRAVELS, Action, variants
from limbwise.starter.figure import FPS
from limbwise.starter.puppet import Controls, perform
from limbwise.starter.wording import captions

MAX_SECONDS = 9.5
"""Under the longest motion that the generator makes."""

_MAKERS = {
    "walk": gaits.walk,
    "run": gaits.run,
    "turn": gaits.turn,
    "circle": gaits.circle,
    "lap": gaits.circle,
    "jump": gestures.jump,
    "crouch": gestures.crouch,
    "kick": gestures.kick,
    "punch": gestures.punch,
    "wave": gestures.wave,
    "raise": gestures.raise_arm,
}
_DECK = (*CHOICES, "walk", "circle", "wave", "kick", "wave")
"""The kinds in the order that they are dealt; those with many variants come again."""


@dataclass(frozen=True)
class Take:
    name: str
    actions: tuple[Action, ...]
    motion: Motion
    captions: list[str]


def takes(seed: int) -> Iterator[Take]:
    """Takes without end, the same for the same seed. Every second has two actions; the first 21 cover every kind."""
    rng = np.random.default_rng(seed)
    hands = {kind: variants(kind) for kind in CHOICES}
    dealers = {kind: cycle([hand[i] for i in rng.permutation(len(hand))]) for kind, hand in hands.items()}
    kinds = cycle(_DECK)
    for number in count():
        if number % 2:
            actions, controls = _sequence(rng)
        else:
            actions = (next(dealers[next(kinds)]),)
            controls = _controls(actions, rng)
        name = f"{number:04}_{'_'.join(action.kind for action in actions)}"
        yield Take(name, actions, perform(controls, rng), captions(actions, rng))


def act(actions: Sequence[Action], rng: np.random.Generator) -> Motion:
    """The figure doing `actions`, one after another."""
    return perform(_controls(actions, rng), rng)


def _controls(actions: Sequence[Action], rng: np.random.Generator) -> Controls:
    return reduce(Controls.then, (_MAKERS[action.kind](action, rng) for action in actions))


def _sequence(rng: np.random.Generator) -> tuple[tuple[Action, ...], Controls]:
    """Two actions of different kinds that fit in one take, and of which one at most travels."""
    while True:
        kinds = [_DECK[index] for index in rng.integers(len(_DECK), size=2)]
        if kinds[0] == kinds[1] or TRAVELS.issuperset(kinds):
            continue
        actions = tuple(hand[rng.integers(len(hand))] for hand in map(variants, kinds))
        controls = _controls(actions, rng)
        if len(controls.hips) <= MAX_SECONDS * FPS:
            return actions, controls
