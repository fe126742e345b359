"""Reports as single HTML pages that need no network."""

from base64 import b64encode
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from limbwise.atomic import write_text


def data_uri(content: bytes, media_type: str) -> str:
    """A picture as the `src` of an `<img>`. Templates have it as a filter."""
    return f"data:{media_type};base64,{b64encode(content).decode()}"


def render(template_name: str, target: Path, **context: Any) -> None:
    """Fill a template of `limbwise/templates`, with every value escaped, and write it to `target`."""
    pages = Environment(
        loader=PackageLoader("limbwise"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters["data_uri"] = data_uri
    write_text(target, pages.get_template(template_name).render(context))
