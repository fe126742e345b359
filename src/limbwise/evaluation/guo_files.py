"""Reads the official matcher from the user's folder, without letting its pickles run anything."""

import pickle
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import numpy as np
import torch

from limbwise.errors import LimbwiseError
from limbwise.model.guo_matcher import MARKERS, GuoMatcher, GuoNetworks
from limbwise.motion.arrays import Floats

T = TypeVar("T")

PLACES = {
    "text_mot_match/model/finest.tar": (),
    "meta/mean.npy": ("Comp_v6_KLD01", "Comp_v6_KLD005"),
    "meta/std.npy": ("Comp_v6_KLD01", "Comp_v6_KLD005"),
    "glove/our_vab_data.npy": ("../..",),
    "glove/our_vab_words.pkl": ("../..",),
    "glove/our_vab_idx.pkl": ("../..",),
}
"""Each file, and where else it lies when the folder is `checkpoints/t2m` or `checkpoints/kit` of the authors' code."""


class _PlainUnpickler(pickle.Unpickler):
    """Gives lists, dictionaries, strings and numbers, and nothing that has to be imported."""

    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"{module}.{name} is not plain data")


def load_guo_matcher(folder: Path) -> GuoMatcher:
    checkpoint, mean_file, std_file, glove_file, words_file, index_file = _find(folder)
    if not zipfile.is_zipfile(checkpoint):
        reason = "is cut short, or in the format of PyTorch before 1.6, which cannot be read safely"
        raise LimbwiseError(f"{reason}. Download it again, or save it anew with `torch.save`.", checkpoint)
    networks = _read(checkpoint, lambda path: GuoNetworks(torch.load(path, map_location="cpu", weights_only=True)))
    mean, std, glove = (_read(path, _numbers) for path in (mean_file, std_file, glove_file))
    words = _read(words_file, lambda path: {*_plain(path), *MARKERS})
    vocabulary = _read(index_file, lambda path: _rows(_plain(path), words))

    for path, values in ((mean_file, mean), (std_file, std)):
        if values.shape != (networks.width,):
            reason = f"has the shape {values.shape}, but {checkpoint.name} reads {networks.width} features"
            raise LimbwiseError(f"{reason}. Take both from the same download, HumanML3D's or KIT-ML's.", path)
    if (std <= 0).any():
        raise LimbwiseError("holds a deviation that is not positive. Download the matcher's own again.", std_file)
    if glove.shape[1:] != (networks.text_encoder.input_emb.in_features,) or max(vocabulary.values()) >= len(glove):
        raise LimbwiseError("does not fit the word lists and the checkpoint. Download `glove` again.", glove_file)
    return GuoMatcher(networks, mean, std, glove, vocabulary)


def _find(folder: Path) -> list[Path]:
    found = {
        name: next((path for place in (".", *others) if (path := folder / place / name).is_file()), None)
        for name, others in PLACES.items()
    }
    if missing := [name for name, path in found.items() if path is None]:
        mend = "Put the official matcher's files there, or correct `evaluate.guo_folder`."
        raise LimbwiseError(f"lacks {', '.join(missing)}. {mend}", folder)
    return [path for path in found.values() if path]


def _read(path: Path, reader: Callable[[Path], T]) -> T:
    try:
        return reader(path)
    except PermissionError:
        raise
    except Exception as error:  # a damaged pickle can raise anything
        reason = "is damaged, is not the official matcher's file, or holds more than plain data. Download it again."
        raise LimbwiseError(reason, path) from error


def _numbers(path: Path) -> Floats:
    return np.asarray_chkfinite(np.load(path, allow_pickle=False), np.float32)


def _plain(path: Path) -> Any:
    with path.open("rb") as file:
        return _PlainUnpickler(file).load()


def _rows(index: dict[str, int], words: set[str]) -> dict[str, int]:
    return {word: int(index[word]) for word in words}
