"""The skeletons among a glTF file's nodes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from limbwise.errors import LimbwiseError
from limbwise.formats.gltf_file import GltfFile
from limbwise.formats.gltf_schema import JointSource, Node
from limbwise.formats.limits import MAX_CHARACTERS, MAX_DEPTH, check_tree
from limbwise.formats.trees import depth_first, without_scales
from limbwise.motion.arrays import Floats
from limbwise.motion.kinematics import joint_positions, world_rotations
from limbwise.motion.rotations import from_quaternions, to_quaternions
from limbwise.motion.skeleton import Skeleton

PROPERTIES = ("translation", "rotation", "scale")

Pose = dict[str, Floats]
"""`translation`, `rotation` (quaternions) and `scale`, each [frames, nodes, 3 or 4]."""


@dataclass(frozen=True, eq=False)
class Armature:
    """A skeleton's nodes, parents first, after the chain of nodes that it hangs from, such as a scaled armature."""

    file: GltfFile
    nodes: list[int]
    """A node of -1 stands for the scene, where the joints have no node in common above them."""
    parents: list[int]
    root: int
    """How many of `nodes` lie above the skeleton."""

    @cached_property
    def _nodes(self) -> list[Node]:
        return [self.file.document.nodes[node] if node >= 0 else Node(name="Scene") for node in self.nodes]

    @property
    def source(self) -> JointSource:
        return self._nodes[self.root].source

    @cached_property
    def rest(self) -> Pose:
        parts = zip(*map(_transform, self._nodes), strict=True)
        return {name: np.array([part], dtype=float) for name, part in zip(PROPERTIES, parts, strict=True)}

    @cached_property
    def skeleton(self) -> Skeleton:
        """In the file's own unit."""
        joints = self._nodes[self.root :]
        sources = [node.source for node in joints]
        rotations, translations = self.joints(self.rest)
        channels = tuple(source.channels for source in sources if source.channels is not None)
        return Skeleton(
            tuple(node.name or f"Node{index}" for node, index in zip(joints, self.nodes[self.root :], strict=True)),
            (-1, *(parent - self.root for parent in self.parents[self.root + 1 :])),
            translations[0],
            rotations[0],
            {joint: source.tip for joint, source in enumerate(sources) if source.tip},
            channels=channels if len(channels) == len(joints) else None,
        )

    def joints(self, pose: Pose) -> tuple[Floats, Floats]:
        """The joints' rotations and translations, with scales and all that lies above the root multiplied in."""
        if (np.linalg.norm(pose["rotation"], axis=-1) < 1e-6).any():
            raise self.file.damaged("a rotation is all zeros")
        with np.errstate(all="ignore"):
            if not np.abs(pose["scale"]).max(axis=(0, 2)).clip(1).prod() < 1e200:
                raise self.file.damaged("its scales are out of range")
        rotations, translations = without_scales(
            self.parents, from_quaternions(pose["rotation"]), pose["translation"], pose["scale"]
        )
        chain = slice(self.root + 1)
        world = world_rotations(self.parents[chain], rotations[:, chain])
        place = joint_positions(self.parents[chain], world, translations[:, chain])
        below = slice(self.root + 1, None)
        return np.hstack([world[:, -1:], rotations[:, below]]), np.hstack([place[:, -1:], translations[:, below]])


def find_armatures(file: GltfFile) -> list[Armature]:
    """One for each set of skins on the same joints, the largest first. With no skins, the animated nodes serve."""
    document, above = file.document, _parents(file)
    groups = [skin.joints for skin in document.skins if skin.joints] or _animated_trees(file, above)
    if not groups:
        raise LimbwiseError("the file has no skeleton. Export it with its armature (skin).", file.path)
    joints = {node for group in groups for node in group}
    file.item(document.nodes, max(joints), "node")
    lines = {node: _line(node, above, file) for node in joints}
    roots: dict[int, list[int]] = {}
    for group in groups:
        # Each skin's root is the lowest node that is above, or is, the highest joint over each of its joints.
        tops = {next(node for node in lines[joint] if node in joints) for joint in group}
        shared = [nodes[0] for nodes in zip(*(lines[top] for top in tops), strict=False) if len(set(nodes)) == 1]
        roots[shared[-1]] = shared
    if len(roots) > MAX_CHARACTERS:
        raise LimbwiseError(f"the file is over the limit of {MAX_CHARACTERS} skeletons. Export fewer.", file.path)
    children = [*(node.children for node in document.nodes), [node for node, own in enumerate(above) if own < 0]]
    used = {node for line in lines.values() for node in line}
    children = [[child for child in own if child in used] for own in children]
    armatures = []
    for root, line in roots.items():
        if not any(node in roots for node in line[:-1]):
            nodes = [*line[1:-1], *depth_first(children, root)]
            place = {node: index for index, node in enumerate(nodes)}
            parents = [-1, *(place[above[node]] for node in nodes[1:])]
            check_tree(parents, file.path)
            armatures.append(Armature(file, nodes, parents, place[root]))
    return sorted(armatures, key=lambda armature: armature.root - len(armature.nodes))


def _parents(file: GltfFile) -> list[int]:
    above = [-1] * len(file.document.nodes)
    for index, node in enumerate(file.document.nodes):
        for child in node.children:
            if file.item(above, child, "node") >= 0:
                raise file.damaged(f"node {child} has two parents")
            above[child] = index
    return above


def _line(node: int, above: list[int], file: GltfFile) -> list[int]:
    """The nodes from the scene (-1) down to this one."""
    line = [node]
    while line[-1] >= 0:
        line.append(above[line[-1]])
        if len(line) > MAX_DEPTH + 1:
            raise file.damaged(f"its nodes form a loop, or are nested deeper than the limit of {MAX_DEPTH}")
    return line[::-1]


def _animated_trees(file: GltfFile, above: list[int]) -> list[list[int]]:
    """Each highest animated node with those below it, leaving out meshes that merely hang from it."""
    nodes = file.document.nodes
    targets = [channel.target for animation in file.document.animations for channel in animation.channels]
    moved = {target.node for target in targets if target.node is not None and target.path in PROPERTIES}
    if moved:
        file.item(nodes, max(moved), "node")
    tops = {next(node for node in _line(start, above, file) if node in moved) for start in moved}
    children = [node.children for node in nodes]
    return [
        [node for node in depth_first(children, top) if node in moved or nodes[node].mesh is None]
        for top in sorted(tops)
    ]


def _transform(node: Node) -> tuple[Floats, Floats, Floats]:
    if node.matrix is None:
        return np.array(node.translation), np.array(node.rotation), np.array(node.scale)
    matrix = np.reshape(node.matrix, (4, 4)).T
    scale = np.linalg.norm(matrix[:3, :3], axis=0) * (-1 if np.linalg.det(matrix[:3, :3]) < 0 else 1)
    return matrix[:3, 3], to_quaternions(matrix[:3, :3] / scale if scale.all() else np.eye(3)), scale
