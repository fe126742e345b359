"""What a character's file says of its rig, beyond its nodes."""

from dataclasses import replace

import numpy as np

from limbwise.errors import LimbwiseError
from limbwise.formats.gltf_armatures import Armature
from limbwise.motion.arrays import Floats
from limbwise.motion.joint_map import JointMap
from limbwise.motion.kinematics import local_rotations
from limbwise.motion.rotations import to_vectors
from limbwise.motion.survey import mean_rotation

_VRM_LIMBS = {
    "UpperLeg": "hip",
    "LowerLeg": "knee",
    "Foot": "ankle",
    "Toes": "toe",
    "UpperArm": "shoulder",
    "LowerArm": "elbow",
    "Hand": "wrist",
}
_VRM_ROLES = {"head": "head"} | {
    side + bone: f"{side}_{role}" for side in ("left", "right") for bone, role in _VRM_LIMBS.items()
}
POSED = np.radians(8)
"""How far some joint must be from its bind pose for the nodes to count as posed."""


def with_vrm_roles(armature: Armature, joint_map: JointMap | None) -> JointMap:
    """The joint map, with the humanoid bones that a VRM states under any that the user does."""
    settings = (joint_map or JointMap()).for_rig(armature.skeleton.names)
    names = dict(zip(armature.nodes[armature.root :], armature.skeleton.names, strict=True))
    try:
        extensions = armature.file.stored["extensions"]
        bones = (extensions.get("VRMC_vrm") or extensions["VRM"])["humanoid"]["humanBones"]
        listed = bones.items() if isinstance(bones, dict) else [(bone["bone"], bone) for bone in bones]  # 1.0, 0.x
        roles = {_VRM_ROLES[name]: names.get(bone["node"]) for name, bone in listed if name in _VRM_ROLES}
    except (LookupError, TypeError, AttributeError):  # no VRM, or none to go by
        return settings
    stated = {role: name for role, name in roles.items() if name and armature.skeleton.names.count(name) == 1}
    return replace(settings, joints=stated | settings.joints)


def bind_pose(armature: Armature) -> Floats | None:
    """Local rotations [joints, 3, 3] of the pose that the skin was bound in, if the nodes were saved in another."""
    file, skeleton = armature.file, armature.skeleton
    joints = {node: joint for joint, node in enumerate(armature.nodes[armature.root :])}
    skin = max(file.document.skins, key=lambda skin: len(joints.keys() & set(skin.joints)), default=None)
    if skin is None or skin.inverse_bind_matrices is None:
        return None
    try:
        matrices = np.linalg.inv(file.array(skin.inverse_bind_matrices, 16).reshape(-1, 4, 4).mT)
    except (LimbwiseError, np.linalg.LinAlgError):  # compressed, or no pose at all
        return None
    bound = {joints[node]: matrix for node, matrix in zip(skin.joints, matrices, strict=False) if node in joints}
    bones = [(joint, skeleton.parents[joint]) for joint in bound if skeleton.parents[joint] in bound]
    if not bones or any(np.linalg.det(matrix[:3, :3]) <= 0 for matrix in bound.values()):
        return None
    frames = {joint: mean_rotation(matrix[None, :3, :3]) for joint, matrix in bound.items()}
    # Some exporters bind in frames of their own, and then the bones do not lie in them as they do in the nodes.
    spans = np.array([frames[above].T @ (bound[joint] - bound[above])[:3, 3] for joint, above in bones])
    own = skeleton.offsets[[joint for joint, _ in bones]]
    alike = (spans * own).sum(axis=1) >= 0.99 * np.linalg.norm(spans, axis=1) * np.linalg.norm(own, axis=1)
    turns = np.array([skeleton.rest[joint].T @ frames[above].T @ frames[joint] for joint, above in bones])
    if alike.mean() < 0.8 or np.linalg.norm(to_vectors(turns), axis=1).max() < POSED:
        return None

    world = skeleton.rest_world.copy()
    top = min(bound)
    # The skin has axes of its own, which differ from the scene's by quarter turns. What is left over is pose.
    turn = world[top] @ frames[top].T
    turn = square if np.abs((square := np.rint(turn)) @ square.T - np.eye(3)).max() == 0 else turn
    for joint in range(top, len(skeleton)):
        above = world[skeleton.parents[joint]]
        world[joint] = turn @ frames[joint] if joint in frames else above @ skeleton.rest[joint]
    pose: Floats = local_rotations(skeleton.parents, world)
    return pose
