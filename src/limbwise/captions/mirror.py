"""The caption of a take's mirror image."""

import re

_TURN = r"(?:(?:counter|anti)[-\N{HYPHEN}\N{EN DASH} ]?)?clock[- ]?wise|c?cw"
_PARTS = r"wards?|most|hand(?:ed)?|foot(?:ed)?|side|arm|leg"
_SIDED = re.compile(rf"(?<![^\W\d_])(?:(?P<turn>{_TURN})|(?P<side>left|right)(?P<part>{_PARTS})?)(?![^\W\d_])", re.I)


def _before(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?:{pattern})[- ]+$")


def _after(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"[- ]+(?:{pattern})(?![\w-])")


_OWNED = _before(
    r"\b(?:the|his|her|their|its|your|my|our|to|towards?|or|far|stage|screen|hard|sharp(?:ly)?|slightly|diagonally)|'s"
)
_STEERED = _before(
    r"\b(?:turn|veer|lean|look|fac|sidestep|step|straf|pivot|spin|rotat|twist|curv|bend|shuffl|dodg|sway|tilt|circl)"
    r"[a-z]?(?:e|s|es|ed|ing)?|\bleft,? (?:and|then|and then)"
)
"""After these words, `right` is a direction whatever follows: "turns right after a jump"."""

_POSSESSED = _before(r"\b(?:his|her|their|its)")
_RIGHT_AS_ADJECTIVE = _after(r"angle[ds]?|(?:side|way)[- ]up|(?:him|her|it|them|one)sel(?:f|ves)|amount|time|moment")
_AT_ONCE = _after(r"now|away(?! from)")
_ALL_RIGHT = _before(r"\b(?:all|just|(?:stands?|standing|stood|sits?|sitting|sat) up)")
_CLAUSE_END = re.compile(r"\s*(?:$|[^\w\s-])|\s+(?:and|again|now|but|then|with|after)\b")
_RIGHT_AS_ADVERB = _after(
    r"after(?:wards?)?|before|back(?! (?:leg|foot|paw|pocket))|here|there|where|when|next to|beside|"
    r"in front|in the middle|behind|above|below|under(?:neath)?|through|past|ahead|up to|on top"
)
_LEFT_AS_VERB_BEFORE = _before(r"\b(?:has|have|had|having|who|they|he|she|was|were|been|being)")
_LEFT_AS_VERB_AFTER = _after(r"off|behind|alone|standing|hanging|lying|the (?:room|stage|scene|ground|floor|area)")

_OTHER_SIDES = (
    r"[lr][hft]?|lft|rgt|(?:link|recht)(?:s|e[mnrs]?|er\w+)|uhrzeiger\w+|gauches?|droite?s?|"
    r"(?:anti)?h?or[aá]i?r(?:e|io)|(?:lew|praw)[oaąey]j?|"
    r"(?:izquierd|derech|esquerd|direit)[oa]s?|(?:sinistr|destr)[oaie]|v[äæe]nst\w+|h[öø][gjy]\w+"
)
_UNSWAPPED = re.compile(
    rf"(?<![^\W\d_]|['\N{{RIGHT SINGLE QUOTATION MARK}}])(?:{_OTHER_SIDES})(?![^\W\d_])|[^\W\d_a-zÀ-ɏ]", re.I
)
"""A side as an abbreviation or in another language, or any letter of another script."""


def can_mirror(text: str) -> bool:
    """False where `mirror_caption` might leave a side as it is, and so teach the wrong one."""
    return not _UNSWAPPED.search(text)


def mirror_caption(text: str) -> str:
    """Swap left with right and clockwise with counter-clockwise, wherever they name a side or a way round."""
    return _SIDED.sub(_swap, text)


def _swap(match: re.Match[str]) -> str:
    word = match[0]
    if turn := match["turn"]:
        plain = {"cw": "ccw", "ccw": "cw"}.get(turn.lower())
        return _cased(plain or ("counterclockwise" if turn[:2].lower() == "cl" else "clockwise"), word)
    side = match["side"].lower()
    before = match.string[max(0, match.start() - 40) : match.start()].lower()
    after = match.string[match.end() : match.end() + 40].lower()
    if not match["part"] and not _names_a_side(side, before, after):
        return word
    return _cased("right" if side == "left" else "left", match["side"]) + (match["part"] or "")


def _names_a_side(side: str, before: str, after: str) -> bool:
    owned, steered = _OWNED.search(before), _STEERED.search(before)
    if side == "left":
        perfect = _LEFT_AS_VERB_BEFORE.search(before) and re.match(r"\W*$|\W+(?:the|an?|his|her|their|it|and)\b", after)
        return bool(owned or steered) or not (perfect or _LEFT_AS_VERB_AFTER.match(after))
    if _RIGHT_AS_ADJECTIVE.match(after):
        return bool(_POSSESSED.search(before))  # "turns his right side up"
    if _AT_ONCE.match(after):
        return bool(owned)
    if _ALL_RIGHT.search(before) and _CLAUSE_END.match(after):
        return False
    return bool(owned or steered) or not _RIGHT_AS_ADVERB.match(after)


def _cased(word: str, like: str) -> str:
    return word.upper() if like.isupper() else word.capitalize() if like[0].isupper() else word
