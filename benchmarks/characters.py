"""Foot slide on characters against the motion that they perform, and the time that each writer takes.

python -m benchmarks.characters MODEL CHARACTER...
"""

import argparse
import timeit
from functools import partial

import numpy as np

import limbwise
from limbwise.character import Character
from limbwise.formats import bvh, gltf_writer
from limbwise.motion.contacts import foot_slide
from limbwise.motion.retarget import retarget

PROMPTS = ["a person walks forward", "a person walks and turns left", "a person waves the left hand", "a person runs"]
SEEDS = 5


def slides(motions, rig):
    """Leg lengths a second for each prompt, averaged over its seeds."""
    found = []
    for motion in motions:
        joints = [motion.skeleton.names.index(name) for name in rig.body.names]
        found.append(foot_slide(motion.positions[:, joints], rig, motion.fps))
    return " ".join(f"{slide:.4f}" for slide in np.reshape(found, (-1, SEEDS)).mean(axis=1))


def milliseconds(function, argument):
    return f"{1000 * min(timeit.repeat(partial(function, argument), number=1, repeat=9)):.1f} ms"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("characters", nargs="*", metavar="character")
    arguments = parser.parse_args()
    motions = limbwise.load(arguments.model).generate(PROMPTS, seed=0, count=SEEDS, seconds=5)
    first = motions[0]
    print(f"Foot slide, in leg lengths a second, for: {'; '.join(PROMPTS)}")
    print(f"source: {slides(motions, first.rig)}")
    print(f"  5 s as BVH {milliseconds(bvh.dumps, first)}, as GLB {milliseconds(gltf_writer.dumps, [first])}")
    for path in arguments.characters:
        character = Character.read(path)
        done = [character.perform(motion) for motion in motions]
        print(f"{path}: {slides(done, character.rig)}")
        print(f"  without planting: {slides([retarget(motion, character.rig) for motion in motions], character.rig)}")
        print(f"  perform {milliseconds(character.perform, first)}, GLB {milliseconds(gltf_writer.dumps, done[:1])}")


if __name__ == "__main__":
    main()
