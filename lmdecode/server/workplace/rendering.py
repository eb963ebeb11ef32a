"""The pages' templates and files. Users' text enters a page only through the templates' escaping."""

from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

_STATIC = files("lmdecode.server.workplace") / "static"
_REPORT = files("lmdecode.report") / "assets"
_SCRIPTS = ("uploading.js", "viewing.js")

_templates = Environment(
    loader=PackageLoader("lmdecode.server.workplace"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


@cache
def own_file(name: str) -> str:
    return (_STATIC / name).read_text("utf-8")


@cache
def _report_style() -> str:
    return "\n".join((_REPORT / name).read_text("utf-8") for name in ("page.css", "hits.css"))


def rendered(template: str, **values: object) -> str:
    """A page holds its own style, so that the one that asks for the token needs no other request."""
    styles = {"report_style": _report_style(), "own_style": own_file("workplace.css")}
    return _templates.get_template(template).render(**styles, **values)


def page(template: str, status: int = 200, **values: object) -> Response:
    # A file name need not be valid Unicode.
    content = rendered(template, **values).encode(errors="replace")
    return Response(content, status, media_type="text/html")


async def static(request: Request) -> Response:
    if (name := request.path_params["name"]) not in _SCRIPTS:
        raise HTTPException(404)
    return Response(own_file(name), media_type="text/javascript")
