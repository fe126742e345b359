"""Captions for actions, from templates.

A caption states every field of its actions but a normal speed and a count of one. "Left", "right" and "clockwise" are
used in no other sense, so a caption stays true when its take is mirrored and those words are swapped.
"""

import re
from collections.abc import Sequence

import numpy as np

from limbwise.starter.actions import CHOICES, Action

# `[a|b]` is a choice. A template starts with its verb, or with "=" where it is a noun phrase.
_TEMPLATES = {
    "walk": "walk {way}; walk {way}; [walk|move|go|pace] {way}; take [a few|some] steps {way}; ={a} walk {way}",
    "walk left": "[walk|step|move|shuffle] [sideways |]{way}; sidestep {way}; ={a} [sidestep|walk] {way}",
    "run": "run; run [forward|forwards|ahead|straight ahead|in a straight line]; ={a} run[ forward|]",
    "run slow": "[run|jog][| forward| ahead| in a straight line]; ={a} [run|jog][ forward|]",
    "run quick": "[run|run|sprint|dash][| forward| ahead| in a straight line]; ={a} [run|sprint][ forward|]",
    "turn aside": "turn {side}; [turn|rotate|pivot] to [the|{his}] {side}[| on the spot| in place];"
    " turn to face {side}; make a [quarter |]turn to the {side}; ={a} [{side} turn|quarter turn to the {side}]",
    "turn around": "turn [around|round] to [the|{his}] {side}; [turn|rotate] 180 degrees to the {side};"
    " turn {side} to face the other way; make a half turn to the {side}; ={a} half turn to the {side}",
    "circle": "walk in a circle {round}; walk {round} in a circle; [walk|go|move|pace] in {a_round} [circle|loop];"
    " walk [around|round] in a [full |]circle[,|] {round}; walk {a_round} circle; circle {round};"
    " ={a} walk in {a_round} circle",
    "lap": "[run|jog] in a circle {round}; [run|jog] {round} in a circle; [run|jog] in {a_round} [circle|loop];"
    " run {a_round} lap; ={a} [run|jog] in {a_round} circle",
    "jump up": "[jump|jump|hop|leap] [up|in place|on the spot|straight up|into the air]; jump;"
    " ={a} jump{s}[| in place]",
    "jump": "[jump|jump|hop|leap] {way}; ={a} [jump|hop]{s} {way}",
    "crouch": "[crouch|squat][| down]; [crouch|squat] down and back up; bend {his} knees into a [crouch|squat];"
    " ={a} [|deep ]squat{s}",
    "kick forward": "kick [|forward |ahead ]with {leg}; kick {leg} [forward|out in front];"
    " ={a} [front |]kick{s} with {leg}",
    "kick sideways": "kick [sideways|to the side] with {leg}; kick {leg} [sideways|out to the side];"
    " ={a} side kick{s} with {leg}",
    "punch": "[punch|punch|jab|strike] [|forward |the air ]with {fist}; throw a punch with {fist};"
    " ={a} [punch{es} with {fist}|{side}-handed punch{es}]",
    "wave": "wave with {hand}; wave with {hand}; wave {hand}; wave [hello|goodbye|to someone] with {hand};"
    " greet someone by waving {hand}; ={a} wave [of|with] {hand}",
    "raise": "[raise|raise|lift] {arm}[| up| overhead| high| in the air]; [put|stretch] {arm} up; reach up with {arm};"
    " ={a} [raise|lift] of {arm}",
}
_SLOTS = {
    "hand": ("{his} {side} [hand|hand|hand|arm]", "[both|both|two] [hands|hands|arms]"),
    "arm": ("{his} {side} [arm|arm|hand]", "both [arms|arms|hands]"),
    "leg": ("{his} {side} [leg|foot]", ""),
    "fist": ("{his} {side} [hand|fist|arm]", ""),
}
"""For one side, and for both."""
_WAYS = {
    "forward": "[forward|forward|forwards|ahead|straight ahead]",
    "backward": "[backward|backwards|backwards|back]",
    "left": "[left|to the left|to {his} left]",
    "right": "[right|to the right|to {his} right]",
    "clockwise": "clockwise",
    "anticlockwise": "[counterclockwise|counterclockwise|anticlockwise|counter-clockwise]",
}
_SPEEDS = {
    "slow": ("[slowly|slowly|slowly|very slowly|unhurriedly]", "[slowly|at a slow pace]", "[slow|slow|leisurely] "),
    "quick": ("[quickly|quickly|quickly|rapidly|swiftly|briskly]", "[quickly|fast|very fast]", "[quick|fast|rapid] "),
}
"""Before the verb, at the end, and as an adjective."""
_TIMES = {1: "[||| once]", 2: " [twice|twice|two times]", 3: " [three times|three times|3 times]"}
_SUBJECTS = (
    ("a person", "[his|her|their|the]"),
    ("[a|the] person", "[his|her|their|the]"),
    ("[someone|somebody|a figure|the character]", "[his|her|their|the]"),
    ("[a man|the man|he]", "[his|his|the]"),
    ("[a woman|the woman|she]", "[her|her|the]"),
)
_DOUBLING = frozenset({"run", "jog", "step", "sidestep", "hop", "squat", "jab", "put"})
_HELD_OUT = r"a person (quickly waves with his (left|right) hand|walks? in a circle \S*clockwise)"
"""The method's showcase prompts and their mirrors, which are there to test a model and so must not teach it."""


def captions(actions: Sequence[Action], rng: np.random.Generator) -> list[str]:
    """Different captions of `actions` done in order: four of one action, two of two."""
    found: list[str] = []
    while len(found) < 4 // len(actions):
        text = _caption(actions, rng)
        if text not in found and not re.fullmatch(_HELD_OUT, text):
            found.append(text)
    return found


def _caption(actions: Sequence[Action], rng: np.random.Generator) -> str:
    form = _expand("[does|does|does|does|does|does|is|do|do|doing|noun]", rng)
    subject, his = _SUBJECTS[rng.integers(len(_SUBJECTS))]
    opening = {"does": f"{subject} ", "is": f"{subject} is "}.get(form, "")
    his = {"does": his, "is": his, "do": "[your|the]"}.get(form, "the")
    joint = _expand("[, then |, then | and then |, and after that ]", rng)
    text = opening + joint.join(_clause(action, form, rng) for action in actions)
    return _expand(text.replace("{his}", _expand(his, rng)), rng)


def _clause(action: Action, form: str, rng: np.random.Generator) -> str:
    keys = (f"{action.kind} {action.direction.replace('right', 'left')}", f"{action.kind} {action.speed}", action.kind)
    templates = next(_TEMPLATES[key] for key in keys if key in _TEMPLATES).split("; ")
    fitting = [template for template in templates if template.startswith("=") == (form == "noun")]
    before, after, adjective = _SPEEDS.get(action.speed, ("", "", ""))
    way, many = _expand(_WAYS.get(action.direction, ""), rng), action.count > 1
    slots = {name: options[action.side == "both"].replace("{side}", action.side) for name, options in _SLOTS.items()}
    text = fitting[rng.integers(len(fitting))].format(
        **slots,
        side=action.side,
        his="{his}",
        way=way,
        round=way,
        a_round=f"an {way}" if way.startswith("a") else f"a {way}",
        a=f"{('a', 'two', 'three')[action.count - 1]} {adjective}".strip(),
        s="s" * many,
        es="es" * many,
    )
    text = _expand(text, rng)
    if form == "noun":
        return text.removeprefix("=")
    verb, space, rest = text.partition(" ")
    text = _inflect(verb, form) + space + rest
    if "count" in CHOICES[action.kind]:
        return text + _TIMES[action.count]
    if action.speed == "normal":
        return text
    return f"{before} {text}" if rng.random() < 0.5 else f"{text} {after}"


def _inflect(verb: str, form: str) -> str:
    if form == "do":
        return verb
    if form == "does":
        return verb + ("es" if verb.endswith(("ch", "sh", "o")) else "s")
    return (verb + verb[-1] if verb in _DOUBLING else verb.removesuffix("e")) + "ing"


def _expand(text: str, rng: np.random.Generator) -> str:
    """`text` with each `[a|b]` replaced by one of its options, innermost first."""

    def choose(match: re.Match[str]) -> str:
        options = match[1].split("|")
        return options[rng.integers(len(options))]

    while "[" in text:
        text = re.sub(r"\[([^][]*)\]", choose, text)
    return text
