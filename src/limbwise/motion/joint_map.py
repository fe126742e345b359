"""What a user says about a rig, in place of what would be detected."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, fields, replace
from difflib import get_close_matches
from pathlib import Path

from limbwise.errors import LimbwiseError

UNITS = {"m": 1.0, "dm": 0.1, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048, "cmu": 0.0254 / 0.45}
"""Metres in each named unit."""

AXES = ("y", "z", "x", "-y", "-z", "-x")

LIMB_ROLES = {"leg": ("hip", "knee", "ankle", "toe"), "arm": ("shoulder", "elbow", "wrist")}
ROLES = ("head", *(f"{side}_{role}" for side in ("left", "right") for roles in LIMB_ROLES.values() for role in roles))
"""A role is the point that a joint turns about, whatever the rig calls it: the hip swings the thigh."""


@dataclass(frozen=True)
class JointMap:
    """Overrides; whatever is left empty is detected. Joints are given by name."""

    unit: float | None = None
    """Metres in one unit of the file."""
    up: str | None = None
    fps: float | None = None
    """For formats that state no rate."""
    joints: dict[str, str] = field(default_factory=dict)
    """The joint that has each of `ROLES`."""
    ignore: tuple[str, ...] = ()
    """Left out of the model, with everything below them."""
    segments: dict[str, tuple[str, ...]] = field(default_factory=dict)
    feet: tuple[str, ...] = ()
    """The joints that rest on the ground: one or two for each leg."""
    pairs: tuple[tuple[str, str], ...] = ()
    """Twins, left then right. The joints below them pair up too."""
    has: tuple[str, ...] = ()
    """In an entry of `rigs`: the joints by which its rig is known."""
    rigs: tuple["JointMap", ...] = ()
    """Further settings for some rigs of a mixed library; the first entry that fits is used."""
    path: Path | None = None

    def for_rig(self, names: Collection[str]) -> "JointMap":
        """The settings that hold for a rig with these joints."""
        entry = self._entry(names) or JointMap()
        stated = {item.name: getattr(entry, item.name) for item in fields(entry) if getattr(entry, item.name)}
        return replace(self, **{**stated, "rigs": ()})

    def check_used(self, rigs: Sequence[Collection[str]]) -> None:
        """Refuse an entry that none of these rigs gets: after a slip in `has`, its takes would be read without it."""
        used, known = [self._entry(names) for names in rigs], {name for names in rigs for name in names}
        for entry in self.rigs:
            if any(entry is each for each in used):
                continue
            if lacking := [name for name in entry.has if name not in known]:
                cause = f"no readable take has the joint '{lacking[0]}'.{suggestion(lacking[0], known)}"
            else:
                cause = "no rig has all of those joints, or an earlier entry fits each rig that does."
            reason = f"the entry of `rigs` with `has: [{', '.join(entry.has)}]` is never used: {cause}"
            raise LimbwiseError(f"{reason} Mend the entry, or remove it.", self.path)

    def _entry(self, names: Collection[str]) -> "JointMap | None":
        return next((rig for rig in self.rigs if all(name in names for name in rig.has)), None)

    @property
    def wanted(self) -> set[str]:
        """The joints that the map gives a part to play."""
        return {*self.joints.values(), *self.feet}.union(*self.segments.values(), *self.pairs)

    def find(self, name: str, names: Sequence[str], key: str) -> int:
        """The number of a joint that `key` names."""
        if name not in names:
            raise LimbwiseError(
                f"the joint map's `{key}` names '{name}', which this rig lacks.{suggestion(name, names)} "
                "Settings for one rig of several go under `rigs`.",
                self.path,
            )
        return names.index(name)


def suggestion(word: str, known: Collection[str]) -> str:
    """A sentence that offers the known word most like `word`, if any is."""
    spelt = {name.casefold(): name for name in known}
    close = get_close_matches(word.casefold(), spelt, n=1, cutoff=0.5)
    return f" Did you mean '{spelt[close[0]]}'?" if close else ""
