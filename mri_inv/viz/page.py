"""Self-contained HTML pages from the templates."""

import base64
from pathlib import Path
from typing import Any

import jinja2

from mri_inv.core.files import write_text


def data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def write_page(path: Path, template: str, **context: Any) -> Path:
    write_text(path, filled(template, **context))
    return path


def filled(template: str, **context: Any) -> str:
    """With all text escaped."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("mri_inv.viz"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(context)
