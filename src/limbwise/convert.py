"""Motion files into another format, and onto another rig."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from limbwise import formats
from limbwise.character import Character
from limbwise.errors import LimbwiseError
from limbwise.formats.clips import of_one_skeleton
from limbwise.formats.limits import check_frames
from limbwise.library.scan import scan
from limbwise.motion.joint_map import JointMap
from limbwise.motion.motion import Motion
from limbwise.motion.retarget import retarget
from limbwise.motion.rig import Rig

BYTES_PER_WORKER = 5_000_000
"""A process takes about as long to start as this much takes to convert."""


@dataclass(frozen=True)
class Job:
    source: Path
    """A file, perhaps with `#clip`."""
    target: Path
    clips: Path | None = None
    """The folder for a file of several clips, if they may have one."""


@dataclass(frozen=True)
class Converted:
    source: Path
    written: tuple[Path, ...] = ()
    error: LimbwiseError | None = None


def plan(source: Path, target: Path, suffix: str | None = None, *, into_folder: bool = False) -> list[Job]:
    """What to make of each file, refused as a whole if an output would replace an input or another output."""
    file, clip = formats.split_clip(source)
    if not file.exists():
        raise LimbwiseError("no such file or folder.", source)
    if not (into_folder or target.is_dir() or not target.suffix or source.is_dir()):
        if suffix and suffix != target.suffix.lower():
            raise LimbwiseError(f"--format says {suffix}, and this name says otherwise. Leave --format out.", target)
        jobs = [Job(source, target)]
    elif target.is_file() or (target.suffix.lower() in formats.WRITTEN_SUFFIXES and not target.is_dir()):
        raise LimbwiseError("the output must be a folder here. Name one, and choose the format with --format.", target)
    elif source.is_dir():
        stems = {path: target / path.relative_to(source).with_suffix("") for path in _files(source, target)}
        jobs = [Job(path, Path(f"{stem}{suffix or '.bvh'}"), stem) for path, stem in stems.items()]
    else:
        stem = target / (file.stem if clip is None else _file_name(clip))
        jobs = [Job(source, Path(f"{stem}{suffix or '.bvh'}"), stem)]

    made: dict[str, Path] = {}
    for job in jobs:
        formats.check_writable(job.target)
        # Some file systems ignore letter case.
        if (other := made.setdefault(str(job.target).casefold(), job.source)) != job.source:
            reason = f"both {other} and {job.source} would be written here. Rename one, or convert them separately."
            raise LimbwiseError(reason, job.target)
    check_inputs_kept([job.source for job in jobs], [job.target for job in jobs])
    in_use = {folder for job in jobs for path in (job.source, job.target) for folder in path.resolve().parents}
    return [replace(job, clips=None) if job.clips and job.clips.resolve() in in_use else job for job in jobs]


def check_inputs_kept(inputs: Sequence[str | Path], outputs: Sequence[Path]) -> None:
    """An input may name a clip of its file."""

    def identity(path: Path) -> tuple[int, int]:
        status = path.stat()
        return status.st_dev, status.st_ino

    kept = {identity(path) for path, _ in map(formats.split_clip, inputs) if path.exists()}
    for output in outputs:
        if output.exists() and identity(output) in kept:
            raise LimbwiseError("this is an input, and would be overwritten. Choose another output.", output)


@dataclass(frozen=True)
class Conversion:
    """With no rig and no rate, it keeps the joints, frames, units and axes, as far as the format can."""

    skeleton: str | None = None
    """As `formats.read_rig` takes it."""
    joint_map: JointMap | None = None
    fps: float | None = None
    character: str | None = None
    """As `Character.read` takes it, in place of `skeleton`."""

    def run(self, jobs: Sequence[Job]) -> Iterator[Converted]:
        """The outcome of each job, in order. A file that fails does not stop the others."""
        rig: Rig | Character | None = formats.read_rig(self.skeleton, self.joint_map) if self.skeleton else None
        rig = Character.read(self.character, self.joint_map) if self.character else rig
        self._check_skeleton_kept([job.target for job in jobs])
        size = sum(job.source.stat().st_size for job in jobs if job.source.is_file())
        if (workers := min(len(jobs), size // BYTES_PER_WORKER)) < 2:
            yield from (self._attempt(job, rig) for job in jobs)
            return
        from joblib import Parallel, cpu_count, delayed, parallel_config  # too slow to import for a single file

        with parallel_config("loky", inner_max_num_threads=1):
            parallel = Parallel(min(workers, cpu_count()), return_as="generator", max_nbytes=None)
            yield from parallel(delayed(self._attempt)(job, rig) for job in jobs)

    def _attempt(self, job: Job, rig: Rig | Character | None) -> Converted:
        try:
            return Converted(job.source, tuple(self._convert(job, rig)))
        except LimbwiseError as error:
            return Converted(job.source, error=LimbwiseError(error.reason, error.path or job.source, error.line))
        except OSError as error:
            return Converted(job.source, error=LimbwiseError(f"{error.strerror}.", error.filename or job.source))

    def _convert(self, job: Job, rig: Rig | Character | None) -> list[Path]:
        # A character without clips converts as its rest pose, but a BVH without frames is more likely cut short.
        read = formats.read_clips if job.source.suffix.lower() == ".bvh" else formats.read_poses
        clips = read(job.source, self.joint_map if rig else self._keeping_numbers(job))
        several = job.target.suffix.lower() in formats.COSTUME_SUFFIXES
        whole = len(clips) == 1 or (several and of_one_skeleton(clips) == clips)
        targets = [job.target] if whole else self._clip_files(job, clips)
        if self.fps:
            check_frames(sum(clip.seconds for clip in clips) * self.fps, len(clips[0].skeleton), job.source)
            clips = [clip.resample(self.fps) for clip in clips]
        if isinstance(rig, Character):
            clips = [replace(rig.perform(clip, self.joint_map), name=clip.name or _stem(job)) for clip in clips]
        elif rig:
            clips = [replace(retarget(clip, rig, self.joint_map), name=clip.name) for clip in clips]
        if len(clips) > len(targets):
            formats.write_clips(clips, job.target)
        else:
            for clip, target in zip(clips, targets, strict=True):
                formats.write(clip, target)
        return targets

    def _keeping_numbers(self, job: Job) -> JointMap | None:
        """Where the numbers are written back as they were read, nothing need be detected, so nothing is in doubt."""
        source, target = (path.suffix.lower() for path in (formats.split_clip(job.source)[0], job.target))
        settings = self.joint_map or JointMap()
        if target == ".bvh" or {source, target} <= {".glb", ".gltf"}:
            return replace(settings, unit=settings.unit or 1.0, up=settings.up or "y")
        return self.joint_map

    def _clip_files(self, job: Job, clips: list[Motion]) -> list[Path]:
        if job.clips is None:
            one = f"{job.source.name}#{clips[0].name}"
            reason = f"the file holds {len(clips)} clips. Give it an output folder of its own, or name one, as in {one}"
            raise LimbwiseError(reason, job.source)
        targets = [job.clips / f"{_file_name(clip.name)}{job.target.suffix}" for clip in clips]
        if len({target.name.casefold() for target in targets}) < len(targets):
            reason = "two of its clips would get the same file name. Convert them one by one, as FILE#CLIP."
            raise LimbwiseError(reason, job.source)
        self._check_skeleton_kept(targets)
        return targets

    def _check_skeleton_kept(self, targets: Sequence[Path]) -> None:
        check_inputs_kept([spec for spec in (self.skeleton, self.character) if spec], targets)


def _stem(job: Job) -> str:
    """A name for a clip that has none, to tell it from those that the character has."""
    return formats.split_clip(job.source)[0].stem


def _files(source: Path, target: Path) -> list[Path]:
    """A folder's takes, without what an earlier run wrote inside it."""
    from limbwise.formats.humanml3d import Published, is_dataset

    if is_dataset(source):
        return list(Published(source).takes.values())
    inside = source.resolve() in target.resolve().parents
    files = [found.path for found in scan(source)]
    return [path for path in files if not (inside and target.resolve() in path.resolve().parents)] or files


def _file_name(clip: str) -> str:
    """A clip's name without what a file system would refuse or take for a path."""
    name = re.sub(r"[^\w .()+-]", "_", clip).strip(" .").encode()[:200].decode(errors="ignore")
    return name or "clip"
