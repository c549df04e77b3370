"""This module renders the templates in `site/`.

Each page is one file with all that it needs, and forbids itself any request.
"""

import base64
import functools
import hashlib
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from crackfleet.reporting import chart, pictures
from crackfleet.words import count

SITE = Path(__file__).with_name("site")


def render(page: str, **values: Any) -> bytes:
    """Returns the HTML of `page`, "fleet" or "bridge", with its style and script inline."""
    script = _text("corrections.js") + _text(f"{page}.js")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    assets = {"style": Markup(_text("style.css")), "script": Markup(script), "script_hash": digest}
    return _environment().get_template(f"{page}.html").render(values | assets).encode()


@functools.cache
def design() -> str:
    """Returns a hash of the templates, so that every page is built again when they change."""
    return hashlib.sha256(b"".join(f.read_bytes() for f in sorted(SITE.iterdir()))).hexdigest()


@functools.cache
def _text(name: str) -> str:
    return (SITE / name).read_text(encoding="utf-8")


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(SITE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"count": count, "plot": chart, "frame": pictures}
    environment.filters["fixed"] = _fixed
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "default": str}
    return environment


def _fixed(value: float | None, digits: int = 2) -> str:
    return "\N{EN DASH}" if value is None else f"{value:z,.{digits}f}"
