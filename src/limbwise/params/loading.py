"""From `params.yaml`, or a preset, to checked `Params`."""

import dataclasses
import difflib
from collections.abc import Collection, Mapping
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar, get_args, get_type_hints

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from limbwise.errors import LimbwiseError
from limbwise.params import Params

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

MAX_BYTES = 1 << 20
Settings = TypeVar("Settings", bound="DataclassInstance")


def load_params(path: Path) -> Params:
    """Settings that the file leaves out keep their defaults."""
    if path.stat().st_size > MAX_BYTES:
        raise LimbwiseError("is larger than 1 MB, which no file of parameters is. Restore it from git.", path)
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise LimbwiseError("is not UTF-8, the only encoding that DVC reads. Save it as UTF-8.", path) from error
    return _build(Params, _parse(text, path), path, section=None)


def presets() -> dict[str, Any]:
    """Each preset's departures from the defaults."""
    text = resources.files("limbwise.params").joinpath("presets.yaml").read_text(encoding="utf-8")
    return dict(YAML(typ="safe").load(text))


def preset_params(preset: str, overrides: Mapping[str, Mapping[str, Any]] | None = None) -> Params:
    """The preset's settings, with `overrides` ({section: {key: value}}) on top."""
    known = presets()
    if preset not in known:
        raise LimbwiseError(f"There is no preset `{preset}`. {_suggest(preset, known)}")
    sections: dict[str, dict[str, Any]] = {"register": {"preset": preset}}
    for layer in (known[preset], overrides):
        for section, values in (layer or {}).items():
            sections.setdefault(section, {}).update(values or {})
    return _build(Params, sections, None, section=None)


def _parse(text: str, path: Path) -> Any:
    # DVC reads the file with this library too, so that both see the same values: `2e-4` is a number.
    try:
        return YAML(typ="rt").load(text)
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1
        if "\t" in "".join(text.splitlines()[line - 1 : line]):
            raise LimbwiseError("YAML allows no tab here. Replace it with spaces.", path, line) from error
        if "double-quoted" in (error.context or "") and "\\" in text:
            reason = "a backslash between double quotes starts an escape. Write paths with / instead."
            raise LimbwiseError(reason, path, line) from error
        raise LimbwiseError(f"is not valid YAML: {error.problem}. Mend that line.", path, line) from error
    except (YAMLError, ValueError, RecursionError) as error:
        raise LimbwiseError(f"is not valid YAML: {str(error).splitlines()[0]}.", path) from error


def _build(
    kind: type[Settings], values: Any, path: Path | None, section: str | None, line: int | None = None
) -> Settings:
    """The dataclass `kind` from a mapping, which starts at `line`."""
    values = {} if values is None else values
    if not isinstance(values, Mapping):
        subject = f"`{section}`" if section else "the file"
        raise LimbwiseError(f"{subject} must hold `key: value` lines, with a space after each colon.", path, line)
    hints = get_type_hints(kind)
    fields = {field.name: field for field in dataclasses.fields(kind) if field.init}
    checked = {}
    for key, value in values.items():
        at = _line(values, key) or line
        name = f"{section}.{key}" if section else str(key)
        if key not in fields:
            raise LimbwiseError(f"`{name}` is not a setting. {_suggest(str(key), fields)}", path, at)
        if dataclasses.is_dataclass(hints[key]):
            checked[key] = _build(hints[key], value, path, name, at)
            continue
        try:
            checked[key] = _check(value, hints[key], fields[key].metadata)
        except ValueError as error:
            raise LimbwiseError(f"`{name}` {error}.", path, at) from error
    try:
        return kind(**checked)
    except ValueError as error:
        raise LimbwiseError(f"in `{section}`, {str(error).rstrip('.')}.", path, line) from error


def _check(value: Any, hint: Any, limits: Mapping[str, Any]) -> Any:
    if isinstance(value, bool) and bool not in (hint, *get_args(hint)):
        raise ValueError("cannot be true or false")  # pydantic would take it for 1 or 0
    adapter: TypeAdapter[Any] = TypeAdapter(Annotated[hint, Field(**limits)], config=ConfigDict(allow_inf_nan=False))
    try:
        return adapter.validate_python(value)
    except ValidationError as error:
        wanted = error.errors()[0]["msg"].removeprefix("Input ").split(", unable to")[0].split(", got a")[0]
        found = "empty" if value is None else f"`{value}`" if isinstance(value, str | int | float) else "a list or map"
        raise ValueError(f"{wanted}, but is {found}") from error


def _line(values: Mapping[Any, Any], key: Any) -> int | None:
    place = (values.lc.data or {}).get(key) if isinstance(values, CommentedMap) else None
    return place[0] + 1 if place else None


def _suggest(word: str, known: Collection[str]) -> str:
    near = difflib.get_close_matches(word.strip().lower(), known, n=1)
    return f"Did you mean `{near[0]}`?" if near else f"Choose from {', '.join(known)}."
