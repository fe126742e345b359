"""Captions from the names of files and clips."""

import posixpath
import re
from collections.abc import Iterator

from limbwise.captions.matching import split_take
from limbwise.captions.records import tidy

_BOOKKEEPING = re.compile(
    "actions?|actor|anims?|animations?|armature|base|baselayer|bip|bvh|cam|capture|char|character|cleaned|clip|com|"
    "copy|data|dataset|day|default|edit|edited|export|exported|file|final|layer|main|mixamo|mocap|motions?|new|nla|"
    "nlatrack|output|performer|poses|raw|rec|record|recording|retarget|retargeted|rig|root|sample|scene|seq|sequence|"
    "session|skeleton|stageii|subj|subject|take|temp|test|track|trial|unnamed|unreal|untitled|ver|version"
)
"""Words of the recording, not of the movement."""
_NUMBERED = re.compile("male|female|man|woman|person|player|user|participant|shot|set|part|slate")
"""Bookkeeping when a number follows."""
_SHORT = {"l": "left", "r": "right", "fwd": "forward", "bwd": "backward", "cw": "clockwise", "ccw": "counterclockwise"}
_SHORT |= {"lft": "left", "rgt": "right", "rght": "right", "fw": "forward", "bw": "backward", "bck": "back"}
_JOINING = re.compile("a|to|up|in|on|of|at|by|go|no")
_ANGLE = re.compile(
    r"(left|right|(counter|anti)?clockwise|around|(turn|spin|rotat|pivot)\w*) (30|45|60|90|120|135|180|270|360|540|720)"
)
_COUNT = re.compile(r"[1-9]\d{0,2} (steps|times|deg|degrees|jumps|hops|laps|hands|handed|feet|legs)")


def caption_from_name(take: str) -> str:
    """What a take's clip name says, or else its file name; empty if neither says anything."""
    file, clip = split_take(take)
    stem = posixpath.splitext(posixpath.basename(file))[0]
    # Blender writes `Armature|Walk|BaseLayer`, and Unity's files are `Character@Walk`.
    return _say(clip.split("|", 1)[-1]) or _say(stem.rsplit("@", 1)[-1])


def _say(name: str) -> str:
    name = re.sub(r"(?i)(?<![^\W_])(?=[a-f]*\d)[\da-f]{8,}(?:-[\da-f]{4,})*(?![^\W_])", " ", tidy(name))  # hashes
    name = re.sub(r"^A_(?=[A-Z])(?!Pose|POSE)", "", name)  # Unreal's mark of an animation
    name = re.sub(r"([LR])t(?![a-z])", r"\1_", name)  # in any other case, `rt` may be "root" or "retargeted"
    tokens = [_SHORT.get(token, token) for token in _tokens(name)]
    words: list[str] = []
    for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
        if token.isdecimal():
            keep = bool(_ANGLE.fullmatch(f"{before} {token}") or _COUNT.fullmatch(f"{token} {after}"))
        elif _BOOKKEEPING.fullmatch(token) or (_NUMBERED.fullmatch(token) and after.isdecimal()):
            keep = False
        elif token in ("t", "a"):
            keep = after == "pose" or (token == "a" and after.isalpha() and len(after) > 2)
        else:  # initials and codes are short, or have no vowel
            keep = bool(not token.isascii() or _JOINING.fullmatch(token) or re.match(r"(?=.*[aeiouy]).{3}", token))
        if keep:
            words.append(token)
    telling = any(word.isalpha() and not (_JOINING.fullmatch(word) or _NUMBERED.fullmatch(word)) for word in words)
    return " ".join(words) if telling else ""


def _tokens(name: str) -> Iterator[str]:
    """Lower-case words and numbers, cut at punctuation, digits and the humps of camel case."""
    for code, run in re.findall(r"(?<![^\W_])([A-Za-z]\d+)(?![^\W_])|([^\W\d_]+|\d+)", name):
        if code and not re.fullmatch(r"[LR](45|90|135|180|360)", code):
            continue  # `B10`, `v2`, `R3`
        yield from re.sub(r"(?<=[^\WA-Z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]|\d)", " ", code or run).lower().split()
