"""What joint names say, across the naming habits of exporters."""

import re
from collections import Counter
from functools import lru_cache

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_A-Za-z]+")
_SHORT_SIDES = (("l", "r"), ("lf", "rt"), ("lft", "rgt"))

HELPER = re.compile(
    r"\b(ik|fk|pole|target|ctrl|prop|weapon|sword|shield|gun|rifle|socket|attach\w*|footsteps?|armou?r|camera|hair"
    r"|skirt|cloth|cape|coat|breast|pectoral|eyes?|eyelid|jaw|tongue|teeth|ears?|face|facial)\b"
)
"""Joints that are no part of a limb, nor is anything below them."""
MARKER = re.compile(r"\b(end|nub|leaf|tip|site|top|effector)\b")
"""Childless joints that only show where a bone ends."""
ROLL = re.compile(r"roll|twist")
LEG = re.compile(r"leg|thigh|knee|femur|shin|calf|tibia|ankle|foot|\b[lr] ?k$")
ARM = re.compile(r"\barm(?!o|ature)|arm\b|elbow|humerus|radius|wrist|hand|\b[lr] ?e$")
KNEE = re.compile(r"knee|shin|calf|tibia|low(er)? ?leg|leg ?low|fore ?leg|\b[lr] ?k$")
ELBOW = re.compile(r"elbow|fore ?arm|radius|low(er)? ?arm|arm ?low|\b[lr] ?e$")
HAND = re.compile(r"(hand|wrist)( [lr]| left| right)?$")
TOE = re.compile(r"toe|ball")
HEAD = re.compile(r"(?<!fore)head|skull")
NECK = re.compile(r"neck")
TAIL = re.compile(r"tail")
GIRDLE = re.compile(r"pelvis|clav|collar|scapula|shoulder")
ROOT = re.compile(r"root|armature|reference|world|origin")
SIDED = re.compile(r"\b(left|right|l|r)\b")


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """Lower-case words without the namespace: `rig:LeftUpLeg_01` is `left up leg 01`."""
    return " ".join(_WORDS.findall(re.split(r"[:|]", name)[-1])).lower()


@lru_cache(maxsize=64)
def twins(names: tuple[str, ...]) -> dict[int, int]:
    """For each joint named as on the left, the joint of the same name on the right."""
    found: dict[int, int] = {}
    taken: set[int] = set()
    # Some exporters number every node, so that twins differ in a last number too.
    for spelt in (names, tuple(re.sub(r"_\d+$", "", name) for name in names)):
        keys = [plain(name).replace(" ", "") for name in spelt]
        counts = Counter(keys)
        free = {key: joint for joint, key in enumerate(keys) if counts[key] == 1}
        for key, joint in free.items():
            swaps = [key.replace("left", "right"), key.replace("左", "右")]
            for short, other in _SHORT_SIDES:
                swaps += [key[: at.start()] + other + key[at.end() :] for at in re.finditer(short, key)]
            twin = next((free[swap] for swap in swaps if swap != key and swap in free), None)
            if twin is not None and twin not in taken and joint not in found:
                found[joint] = twin
                taken.add(twin)
    return found
