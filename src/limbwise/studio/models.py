"""The models in service, kept warm and in step with the registry."""

import logging
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from limbwise.api import Model
from limbwise.errors import LimbwiseError
from limbwise.registry import CHALLENGER, CHAMPION, find_workspace, resolve
from limbwise.request import Request
from limbwise.studio.batching import Batcher, Job
from limbwise.studio.schema import ModelInfo, Role

POLL_SECONDS = 2.0

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Served:
    model: Model
    folder: Path
    info: ModelInfo


class Models:
    """`ref` as the default, and the registry's challenger while that is another version. A folder is read once."""

    def __init__(self, ref: str | None, workspace: Path | None, device: str, batcher: Batcher) -> None:
        self.ref, self.device, self.batcher = ref or CHAMPION, device, batcher
        self.current: dict[Role, Served] = {}
        """Replaced whole and never changed, so a reader needs no lock."""
        self._aliases: dict[str, int] | None = None
        self._registry = None
        source = resolve(self.ref, workspace)
        if source.description == self.ref:  # a path
            self.current = {"default": self._serve(source.folder, source.folder.resolve().name, None, ())}
        else:
            from limbwise.registry.store import Registry

            self._registry = Registry.of(find_workspace(workspace))
            self.current = {"default": self._registered(self.ref)}
        self._announce()

    def refresh(self) -> None:
        """Follow the aliases. A model enters service only once it has made a motion."""
        if self._registry is None:
            return
        aliases = self._registry.aliases()
        if aliases == self._aliases and not self.ref.startswith("models:"):  # a URI can name another model
            return
        before, default = self.current, self._registered(self.ref)
        self.current = before | {"default": default}
        if default.folder != before["default"].folder:
            self._announce()
        kept: dict[Role, Served] = {"default": default}
        try:
            if CHALLENGER in aliases and (rival := self._registered(CHALLENGER)).folder != default.folder:
                kept["challenger"] = rival
        finally:
            self.current = kept
        self._aliases = aliases

    def watch(self, stop: Event) -> None:
        """Refresh until told to stop. A fault is logged once, and tried again at each poll."""
        reported = None
        while self._registry is not None:
            try:
                self.refresh()
                reported = None
            except Exception as error:
                if str(error) != reported:
                    plain = isinstance(error, LimbwiseError)
                    log.warning("The models in service stay as they are: %s", error, exc_info=not plain)
                reported = str(error)
            if stop.wait(POLL_SECONDS):
                return

    def _registered(self, ref: str) -> Served:
        assert self._registry is not None
        version = self._registry.find(ref)
        return self._serve(self._registry.folder(version), version.name, version.number, version.aliases)

    def _serve(self, folder: Path, name: str, version: int | None, aliases: tuple[str, ...]) -> Served:
        loaded = self.current.values()
        model = next((each.model for each in loaded if each.folder == folder), None)
        if model is None:
            model = Model.from_folder(folder, self.device)
            for each in loaded:
                if each.model.text == model.text:
                    model.encoder = each.model.encoder  # CLIP outweighs the rest of a model many times
            model.check(trial := Request("a person walks", 0, 1))  # which loads CLIP, if need be, on this thread
            self.batcher.submit(Job(model, [trial])).result()
        fps, guidance = model.codec.rig.fps, model.generator.config.guidance
        return Served(
            model, folder, ModelInfo(name=name, version=version, aliases=[*aliases], fps=fps, guidance=guidance)
        )

    def _announce(self) -> None:
        info = self.current["default"].info
        log.info("Model: %s%s", info.name, "" if info.version is None else f" version {info.version}")
