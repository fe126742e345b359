"""`Params` as a whole `params.yaml`, with each field's docstring as its comment."""

import ast
import dataclasses
import inspect
import io
import itertools
import textwrap
from typing import Any

from ruamel.yaml import YAML

from limbwise.params import Params

HEADER = "# A section for each stage. After an edit, `dvc repro` runs again only what the edit touches.\n"


def dump_params(params: Params) -> str:
    return HEADER + "".join(
        f"\n{_entry(field.name, getattr(params, field.name))}" for field in dataclasses.fields(params)
    )


def _entry(key: str, value: Any) -> str:
    if not dataclasses.is_dataclass(value):
        return _yaml(key, value)
    comments = _docstrings(type(value))
    body = ""
    for field in dataclasses.fields(value):
        if field.init:
            body += "".join(f"# {line}\n" for line in textwrap.wrap(comments.get(field.name, ""), 116))
            body += _entry(field.name, getattr(value, field.name))
    return f"{key}:\n{textwrap.indent(body, '  ')}" if body else f"{key}: {{}}\n"


def _yaml(key: str, value: Any) -> str:
    yaml = YAML(typ="safe", pure=True)
    yaml.width = 1 << 16
    yaml.default_flow_style = None if isinstance(value, tuple | list) else False
    text = io.StringIO()
    yaml.dump({key: value}, text)
    return text.getvalue()


def _docstrings(kind: type) -> dict[str, str]:
    """Python drops the string under a field, so it is read from the source."""
    found = {}
    for base in filter(dataclasses.is_dataclass, reversed(kind.__mro__)):
        definition = ast.parse(textwrap.dedent(inspect.getsource(base))).body[0]
        for pair in itertools.pairwise(ast.iter_child_nodes(definition)):
            match pair:
                case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                    found[name] = " ".join(text.split())
    return found
