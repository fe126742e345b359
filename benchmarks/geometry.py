"""Does a motion on the starter rig do what was asked? Judged from joint positions alone, with no learned part.

    python benchmarks/geometry.py MODEL_FOLDER [--takes 200] [--seed 1000]

generates the method's two showcase prompts and the captions of fresh starter takes, and prints the share followed.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d, maximum_filter1d
from scipy.signal import find_peaks

import limbwise
from limbwise.motion.arrays import Floats
from limbwise.motion.motion import Motion
from limbwise.motion.rotations import about, rotate
from limbwise.params.starter import StarterParams
from limbwise.starter.actions import CHOICES, Action
from limbwise.starter.figure import SIDES, skeleton
from limbwise.starter.gaits import BEARINGS, RUNNING, WALKING
from limbwise.starter.gestures import RAISES, WAVES
from limbwise.starter.takes import takes

SHOWCASE = {
    "a person quickly waves with his right hand": Action("wave", "right", "quick"),
    "a person walk in a circle clockwise": Action("circle", direction="clockwise"),
}
MAX_GAP = 0.2
"""A circle is closed when its ends are nearer than this share of the way round it."""
FPS = 20


@dataclass(frozen=True)
class Seen:
    action: Action
    frame: float
    measures: dict[str, float] = field(default_factory=dict)


class Body:
    """The tracks that the measures read, in metres and at `FPS`. Pairs are left, then right."""

    def __init__(self, motion: Motion) -> None:
        positions, names = motion.resample(FPS).positions, motion.skeleton.names
        hands, shoulders, ankles, toes, thighs = (
            positions[:, [names.index(side + name) for side, _ in SIDES]]
            for name in ("Hand", "Arm", "Foot", "ToeBase", "UpLeg")
        )
        across = thighs[:, 0] - thighs[:, 1]
        self.heading = gaussian_filter1d(np.unwrap(np.arctan2(-across[:, 2], across[:, 0])), 2, mode="nearest")
        self.facing = about(1, self.heading).mT
        self.hips = positions[:, 0]
        self.rise = self.hips[:, 1] - skeleton().offsets[0, 1]
        self.hands = rotate(self.facing[:, None], hands - shoulders)
        self.ankles = rotate(self.facing[:, None], ankles - thighs)
        self.toe_heights = toes[..., 1]
        self.velocity = rotate(self.facing, gaussian_filter1d(self.hips, 4, axis=0, order=1, mode="nearest")) * FPS
        self.speed = np.linalg.norm(self.velocity[:, ::2], axis=1)


def observe(motion: Motion) -> list[Seen]:
    """The actions in a motion, in order."""
    body = Body(motion)
    running = _around(np.flatnonzero(body.speed > 1.75), 0.6, body)
    jumps = _peaks(np.where(running, 0, np.minimum(body.rise, body.toe_heights.min(axis=1))), 0.1)
    crouches = _peaks(-body.rise, 0.26)
    kicks = _peaks(np.where(running | _around(jumps, 0.4, body), 0, body.toe_heights.max(axis=1)), 0.4)
    busy = _around(np.r_[jumps, crouches, kicks], 0.7, body)
    seen = [*_jumps(body, jumps), *_kicks(body, kicks), *_steps(body, busy), *_gestures(body, busy | running)]
    if crouches.size:
        seen.append(Seen(Action("crouch", count=len(crouches)), crouches.mean()))
    return sorted(seen, key=lambda each: each.frame)


def verdict(asked: Sequence[Action], motion: Motion) -> dict[str, bool]:
    """Whether the motion has the actions and no others, each of their fields, their order, and `all` of these."""
    seen = [each.action for each in observe(motion)]
    kinds, by_kind = [action.kind for action in asked], {action.kind: action for action in seen}
    followed = {"action": sorted(kinds) == sorted(action.kind for action in seen)}
    for name in (each.name for each in fields(Action)[1:]):
        if stated := [action for action in asked if name in CHOICES[action.kind]]:
            followed[name] = all(getattr(by_kind.get(a.kind), name, None) == getattr(a, name) for a in stated)
    if len(asked) > 1:
        followed["order"] = kinds == [action.kind for action in seen if action.kind in kinds]
    return followed | {"all": all(followed.values())}


def _peaks(track: Floats, height: float) -> NDArray[np.intp]:
    return find_peaks(np.pad(track, 1), height=height, prominence=0.6 * height)[0] - 1


def _around(frames: NDArray[np.intp], seconds: float, body: Body) -> NDArray[np.bool_]:
    return maximum_filter1d(np.isin(np.arange(len(body.hips)), frames), 2 * round(seconds * FPS) + 1)


def _spans(active: NDArray[np.bool_], seconds: float) -> list[slice]:
    edges = np.flatnonzero(np.diff(np.r_[False, active, False])).reshape(-1, 2)
    return [slice(start, end) for start, end in edges if end - start >= seconds * FPS]


def _nearest(value: float, classes: dict[str, float]) -> str:
    return min(classes, key=lambda name: abs(np.log(max(value, 1e-6) / classes[name])))


def _side(used: NDArray[np.bool_]) -> str:
    return "both" if used.all() else "left" if used[0] else "right"


def _jumps(body: Body, peaks: NDArray[np.intp]) -> Iterator[Seen]:
    if peaks.size:
        speed = body.velocity[peaks, 2].mean()
        direction = "forward" if speed > 0.4 else "backward" if speed < -0.28 else "up"
        yield Seen(Action("jump", direction=direction, count=len(peaks)), peaks.mean())


def _kicks(body: Body, peaks: NDArray[np.intp]) -> Iterator[Seen]:
    if peaks.size:
        legs = body.toe_heights[peaks].argmax(axis=1)
        aside, _, ahead = np.abs(body.ankles[peaks, legs]).mean(axis=0)
        direction = "forward" if ahead > aside else "sideways"
        yield Seen(Action("kick", _side(np.isin([0, 1], legs)), direction=direction, count=len(peaks)), peaks.mean())


def _steps(body: Body, busy: NDArray[np.bool_]) -> Iterator[Seen]:
    """Walks, runs, circles and turns."""
    turning = np.abs(gaussian_filter1d(body.heading, 6, order=1, mode="nearest")) * FPS > 0.25
    for span in _spans(((gaussian_filter1d(body.speed, 4) > 0.1) | turning) & ~busy, 0.8):
        travel = _spans(gaussian_filter1d(body.speed[span], 4) > 0.12, 1.2)
        if not travel:
            yield from _turn(body, span)
            continue
        moving = slice(span.start + travel[0].start, span.start + travel[-1].stop)
        yield from _turn(body, slice(span.start, moving.start))
        yield _travel(body, moving)
        yield from _turn(body, slice(moving.stop, span.stop))


def _turned(body: Body, span: slice) -> float:
    """Degrees to the left, which is anticlockwise from above."""
    return float(np.degrees(body.heading[min(span.stop, len(body.heading) - 1)] - body.heading[span.start]))


def _turn(body: Body, span: slice) -> Iterator[Seen]:
    if span.stop > span.start and abs(turned := _turned(body, span)) > 50:
        action = Action("turn", "left" if turned > 0 else "right", direction="around" if abs(turned) > 135 else "aside")
        yield Seen(action, (span.start + span.stop) / 2, {"turned": turned})


def _travel(body: Body, span: slice) -> Seen:
    cruising = body.speed[span] > 0.75 * np.quantile(body.speed[span], 0.9)
    velocity, speed = body.velocity[span][cruising].mean(axis=0), float(body.speed[span][cruising].mean())
    turned = _turned(body, span)
    gap = float(np.linalg.norm((body.hips[span][-1] - body.hips[span][0])[::2]) * FPS / body.speed[span].sum())
    paces = {name: pace for name, (pace, _) in (RUNNING if speed > 1.8 else WALKING).items()}
    if abs(turned) > 60:
        direction = "anticlockwise" if turned > 0 else "clockwise"
        if gap > MAX_GAP or abs(turned) < 270:
            action = Action("arc", direction=direction)
        elif speed > 1.8:
            action = Action("lap", direction=direction)
        else:
            action = Action("circle", speed=_nearest(speed, paces), direction=direction)
    elif speed > 1.8:
        action = Action("run", speed=_nearest(speed, paces))
    else:
        direction = max(BEARINGS, key=lambda name: np.sign(BEARINGS[name]) @ velocity)
        pace = _nearest(speed / float(np.linalg.norm(BEARINGS[direction])), paces)
        action = Action("walk", speed=pace, direction=direction)
    return Seen(action, (span.start + span.stop) / 2, {"speed": speed, "turned": turned, "gap": gap})


def _gestures(body: Body, busy: NDArray[np.bool_]) -> Iterator[Seen]:
    """Waves, raised arms and punches."""
    heights = body.hands[..., 1]
    raised = np.zeros(len(heights), dtype=bool)
    for span in _spans(heights.max(axis=1) > -0.3, 0.5):
        for top in _spans(heights[span].max(axis=1) > 0.08, 0.4):
            up = slice(span.start + top.start, span.start + top.stop)
            if not busy[(up.start + up.stop) // 2]:
                raised[max(up.start - FPS, span.start) : min(up.stop + FPS, span.stop)] = True
                yield _raised(body, up)
    thrust = np.where((busy | raised)[:, None] | (heights < -0.15), 0, body.hands[..., 2])
    punches = _peaks(thrust.max(axis=1) - 0.3, 0.14)
    if punches.size:
        side = _side(np.isin([0, 1], thrust[punches].argmax(axis=1)))
        yield Seen(Action("punch", side, count=len(punches)), punches.mean())


def _raised(body: Body, span: slice) -> Seen:
    hands, middle = body.hands[span], (span.start + span.stop) / 2
    tops = hands[..., 1].max(axis=0)
    side, limb = _side(tops > 0.08), tops.argmax()
    if tops[limb] > 0.42:
        heights = body.hands[:, limb, 1]
        high = span.start + np.argmax(heights[span] > 0.4)
        low = max(np.flatnonzero(heights[:high] < -0.3), default=0)
        seconds = np.ptp(np.interp([-0.3, 0.4], heights[low : high + 1], np.arange(low, high + 1))) / FPS
        speed = _nearest(seconds, {name: 0.4 * rise for name, rise in RAISES.items()})  # that part of the way up
        return Seen(Action("raise", side, speed), middle, {"seconds": seconds})
    turns = np.sort(np.concatenate([find_peaks(sign * hands[:, limb, 0], prominence=0.05)[0] for sign in (1, -1)]))
    if len(turns) < 2:
        return Seen(Action("hold up", side), middle)
    hertz = FPS * (len(turns) - 1) / (2 * np.ptp(turns))
    return Seen(Action("wave", side, _nearest(hertz, WAVES)), middle, {"hertz": hertz})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("--takes", type=int, default=200, help="how many fresh captions to try")
    parser.add_argument("--seed", type=int, default=1000, help="of the fresh takes; not the library's own")
    options = parser.parse_args()
    model = limbwise.load(options.model)

    for prompt, action in SHOWCASE.items():
        motions = [model.generate([prompt], seed=seed)[0] for seed in range(10)]
        print(f"{prompt}: followed for {sum(verdict([action], each)['all'] for each in motions)} of 10 seeds")
        for seed, motion in enumerate(motions):
            print(f"  {seed}:", "; ".join(map(_describe, observe(motion))) or "stands")

    fresh = list(islice(takes(options.seed), options.takes))
    starter = StarterParams()
    taught = {take.actions for take in islice(takes(starter.seed), starter.takes)}
    shares = defaultdict(list)
    for take, motion in zip(fresh, model.generate([take.captions[0] for take in fresh], seed=0), strict=True):
        followed = verdict(take.actions, motion)
        followed[f"all, {take.actions[0].kind if len(take.actions) == 1 else 'two actions'}"] = followed["all"]
        if take.actions not in taught:
            followed["all, new combination"] = followed["all"]
        for name, right in followed.items():
            shares[name].append(right)
    for name in sorted(shares, key=lambda name: (name.startswith("all"), name)):
        print(f"{name:22}{np.mean(shares[name]):5.0%} of {len(shares[name])}")


def _describe(seen: Seen) -> str:
    action = seen.action
    stated = [str(getattr(action, name)) for name in CHOICES.get(action.kind, ())]
    return " ".join([action.kind, *stated, *(f"{name}={value:.2f}" for name, value in seen.measures.items())])


if __name__ == "__main__":
    main()
