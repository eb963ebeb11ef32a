"""The addresses of the server, and how it words a refusal at each."""

from collections.abc import Sequence
from functools import partial

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from lmdecode.server.guard import Guard
from lmdecode.server.programs import openai_shapes, scans, speech
from lmdecode.server.programs.forms import FormEndpoint
from lmdecode.server.refusals import Refusal
from lmdecode.server.service import Service
from lmdecode.server.workplace.rendering import page, static

_EXTRA_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}


def build_app(service: Service, token: str | None, workplace: Sequence[BaseRoute]) -> ASGIApp:
    """`workplace` are the addresses of a collection, if the server has one."""

    async def models(_: Request) -> Response:
        return JSONResponse({"object": "list", "data": list(map(openai_shapes.model, service.models.names))})

    async def model(request: Request) -> Response:
        return JSONResponse(openai_shapes.model(request.path_params["name"]))

    routes = [
        Route("/v1/audio/transcriptions", FormEndpoint(service, speech.transcription), methods=["POST"]),
        Route("/v1/scans/transcriptions", FormEndpoint(service, scans.transcription), methods=["POST"]),
        Route("/v1/models", models),
        Route("/v1/models/{name:path}", model),
        Route("/static/{name}", static),
        *workplace,
        Route("/", lambda request: page("service.html", address=request.base_url)),
    ]
    router = Router(routes, redirect_slashes=False)

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        # Within an app, Starlette raises its own refusals, where it would else send them as plain text.
        await router({**scope, "app": router}, receive, send)

    return Guard(app, token, partial(_refuse, service))


def _refuse(service: Service, request: Request, error: Exception) -> Response:
    """A page for a person who has come by a link or a form, and else OpenAI's JSON."""
    if isinstance(error, HTTPException):
        asked = f"{request.method} {request.url.path!r:.100}"
        message = f"there is nothing at {asked}" if error.status_code in (404, 405) else error.detail
        refusal = Refusal(error.status_code, message)
    else:
        refusal = service.discretion.refusal(error)
    if "text/html" in request.headers.get("accept", "") and not request.url.path.startswith("/v1/"):
        template = "sign_in.html" if refusal.status == 401 else "refusal.html"
        reply = page(template, refusal.status, refusal=refusal, tried="token" in request.query_params)
    else:
        reply = JSONResponse(openai_shapes.error(refusal), refusal.status)
    reply.headers.update(_EXTRA_HEADERS.get(refusal.status, {}))
    return reply
