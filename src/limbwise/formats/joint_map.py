"""The joint-map file: a small YAML file that overrides what is detected of a rig."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from limbwise.errors import LimbwiseError
from limbwise.formats.limits import MAX_FPS
from limbwise.formats.text import number_or_nan, read_text
from limbwise.motion.joint_map import AXES, ROLES, UNITS, JointMap, suggestion

MAX_BYTES = 1 << 18
MAX_NAMES = 100_000
"""Aliases let a short file repeat a list many times over."""


def read_joint_map(path: str | Path) -> JointMap:
    """The file's settings, checked. Joint names are checked later, against the rig that they are used on."""
    path = Path(path)
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise LimbwiseError("this is larger than 256 KB, which no joint map is. Check the path.", path)
    try:
        # Nodes keep their lines, and keep a joint named `01` or `no` as the text that it is.
        root = YAML(typ="base", pure=True).compose(read_text(path, allow_empty=True))
    except MarkedYAMLError as error:
        reason = f"this is not valid YAML: {error.problem}. Mend that line, and indent with spaces."
        raise LimbwiseError(reason, path, error.problem_mark.line + 1) from error
    except (YAMLError, RecursionError) as error:
        raise LimbwiseError(f"this is not valid YAML: {str(error).splitlines()[0]}.", path) from error
    return JointMap(path=path) if root is None else _Reader(path).settings(root, nested=False)


class _Reader:
    def __init__(self, path: Path) -> None:
        self.path, self.names_read = path, 0

    def fault(self, node: Node, reason: str) -> LimbwiseError:
        return LimbwiseError(reason, self.path, node.start_mark.line + 1)

    def settings(self, node: Node, nested: bool) -> JointMap:
        readers: dict[str, Callable[[Node, str], Any]] = {
            "unit": self.unit,
            "up": lambda node, key: self.choice(node, self.text(node, key).lstrip("+"), AXES, "an axis"),
            "fps": lambda node, key: self.number(
                node, key, f"a number of frames a second, 1 to {MAX_FPS:,}", 1, MAX_FPS
            ),
            "joints": lambda node, key: {r: self.text(n, r) for r, n in self.entries(node, key, ROLES).items()},
            "ignore": self.names,
            "segments": lambda node, key: {s: self.names(n, s) for s, n in self.entries(node, key).items()},
            "feet": self.names,
            "pairs": self.pairs,
        }
        readers |= {"has": self.names} if nested else {"rigs": self.rigs}
        entries = self.entries(node, "rigs" if nested else "the joint map", readers)
        settings = JointMap(**{key: readers[key](value, key) for key, value in entries.items()}, path=self.path)
        if nested and not settings.has:
            raise self.fault(node, "each entry of `rigs` needs `has`: a joint or two by which its rig is known.")
        if len(set(settings.joints.values())) < len(settings.joints):
            raise self.fault(entries["joints"], "under `joints`, one joint has two roles. Give each role its own.")
        return settings

    def entries(self, node: Node, key: str, known: Collection[str] | None = None) -> dict[str, Node]:
        """A mapping's entries, without those that are left empty."""
        if not isinstance(node, MappingNode):
            raise self.fault(node, f"`{key}` must hold `key: value` lines, with a space after each colon.")
        entries: dict[str, Node] = {}
        for label, value in node.value:
            name = self.text(label, key)
            if known is not None:
                name = self.choice(label, name.replace(" ", "_"), known, f"a key of `{key}`")
            if name in entries:
                raise self.fault(label, f"`{name}` is given twice. Remove one.")
            entries[name] = value
        return {name: value for name, value in entries.items() if value.value not in ("", "~", "null")}

    def choice(self, node: Node, word: str, known: Collection[str], kind: str) -> str:
        if word.lower() not in known:
            mend = suggestion(word, known) or f" Choose from {', '.join(known)}."
            raise self.fault(node, f"'{word}' is not {kind}.{mend}")
        return word.lower()

    def text(self, node: Node, key: str) -> str:
        self.names_read += 1
        if self.names_read > MAX_NAMES:
            raise self.fault(node, f"this holds more than {MAX_NAMES:,} names, which no joint map needs.")
        if not isinstance(node, ScalarNode):
            raise self.fault(node, f"`{key}` takes a single value here, not a list or further keys.")
        return str(node.value).strip()

    def names(self, node: Node, key: str) -> tuple[str, ...]:
        return tuple(self.text(item, key) for item in (node.value if isinstance(node, SequenceNode) else [node]))

    def number(self, node: Node, key: str, kind: str, least: float, most: float) -> float:
        text = self.text(node, key)
        if not least <= (number := number_or_nan(text)) <= most:
            raise self.fault(node, f"`{key}` must be {kind}, but is '{text}'.")
        return number

    def unit(self, node: Node, key: str) -> float:
        kind = f"one of {', '.join(UNITS)} or the metres in one unit"
        return UNITS.get(self.text(node, key).lower()) or self.number(node, key, kind, 1e-9, 1e6)

    def pairs(self, node: Node, key: str) -> tuple[tuple[str, ...], ...]:
        items = node.value if isinstance(node, SequenceNode) else [node]
        pairs = tuple(self.names(item, key) for item in items)
        for item, pair in zip(items, pairs, strict=True):
            if len(pair) != 2 or pair[0] == pair[1]:
                raise self.fault(item, "each pair is two joints, left first, as in `pairs: [[L_Hip, R_Hip]]`.")
        return pairs

    def rigs(self, node: Node, key: str) -> tuple[JointMap, ...]:
        if not isinstance(node, SequenceNode):
            raise self.fault(node, f"`{key}` is a list: start each rig's settings with `- has: [JOINT]`.")
        return tuple(self.settings(item, nested=True) for item in node.value)
