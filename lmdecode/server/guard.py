"""What every request passes first: who may ask, from which site, and how much they may send."""

import asyncio
import hmac
import ipaddress
import re
from collections.abc import Callable

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lmdecode.server import limits
from lmdecode.server.refusals import Refusal

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "media-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'"
)
_HEADERS = {
    "Content-Security-Policy": POLICY,
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}
"""Every reply has these, unless it has set its own."""
_HOST = re.compile(r"(?:\[(?P<bracketed>[0-9a-f:.]+)\]|(?P<plain>[\w.-]+))(?::(?P<port>\d{1,5}))?", re.ASCII)


def is_loopback(host: str) -> bool:
    """No name but localhost counts, since another site can point its own at this machine."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    """ASGI middleware. It also turns any error into a reply, which `refuse` words."""

    def __init__(
        self, app: ASGIApp, token: str | None, refuse: Callable[[Request, Exception], Response]
    ) -> None:
        self._app, self._token, self._refuse = app, token, refuse

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request, has_begun = Request(scope), False

        async def send_with_headers(message: Message) -> None:
            nonlocal has_begun
            if message["type"] == "http.response.start":
                has_begun = True
                for name, value in _HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        try:
            port = self._check_host(request)
            _check_site(request)
            app = self._signed_in(request, port) or self._app
            await app(scope, receive, send_with_headers)
        except ClientDisconnect:
            pass
        except Exception as error:
            if has_begun:
                raise  # the connection is broken off, so that half a reply cannot pass for a whole one
            await self._refuse(request, error)(scope, receive, send_with_headers)

    def _check_host(self, request: Request) -> str:
        """Returns the port in it. With a token, the server may go by any name: no other site has that."""
        if (host := _HOST.fullmatch(request.headers.get("host", "").lower())) is None:
            raise Refusal(400, "the Host header is missing or malformed")
        if self._token is None and not is_loopback(host["bracketed"] or host["plain"]):
            raise Refusal(403, "without --token, this server answers only as localhost or 127.0.0.1")
        return host["port"] or ""

    def _signed_in(self, request: Request, port: str) -> Response | None:
        """Raises Refusal without the token. A browser that brings it in the address gets a cookie instead."""
        if self._token is None:
            return None
        # Cookies do not tell ports apart, so the name does.
        cookie, proof = f"lmdecode{port}", hmac.new(_bytes(self._token), b"cookie", "sha256").hexdigest()
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        typed = request.query_params.get("token")
        if typed is not None and request.method == "GET" and _is_same(typed.strip(), self._token):
            rest = request.url.remove_query_params("token")
            reply = RedirectResponse(f"/{rest.path.lstrip('/')}?{rest.query}".removesuffix("?"), 303)
            reply.set_cookie(cookie, proof, httponly=True, samesite="lax", secure=rest.scheme == "https")
            return reply
        if scheme.lower() == "bearer" and _is_same(bearer.strip(), self._token):
            return None
        if _is_same(request.cookies.get(cookie, ""), proof):
            return None
        fault = "that is not this server's token" if bearer or typed else "this server needs its token"
        raise Refusal(401, f"{fault}; a program gives it as the API key (Authorization: Bearer TOKEN)")


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")


def _is_same(given: str, secret: str) -> bool:
    return hmac.compare_digest(_bytes(given), _bytes(secret))


def _check_site(request: Request) -> None:
    """Another site may link to a page, and do no more. Programs send none of these headers."""
    headers = request.headers
    origin = headers.get("origin")
    is_foreign = origin is not None and origin.lower().partition("://")[2] != headers["host"].lower()
    follows_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
    if is_foreign or (headers.get("sec-fetch-site") in ("cross-site", "same-site") and not follows_link):
        raise Refusal(403, "this server takes no requests from another site's pages")


def limited(request: Request, most: int) -> Request:
    """The request, with a body that is refused once it has over `most` bytes or stalls."""
    too_large = Refusal(
        413, f"the request is over the limit of {most / 1e6:,g} MB; split or compress the file"
    )
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large
    received = 0

    async def receive() -> Message:
        nonlocal received
        try:
            async with asyncio.timeout(limits.IDLE_SECONDS):
                message = await request.receive()
        except TimeoutError:
            raise Refusal(408, f"nothing more arrived for {limits.IDLE_SECONDS:g} s; send it again") from None
        received += len(message.get("body", b""))
        if received > most:
            raise too_large
        return message

    return Request(request.scope, receive)
