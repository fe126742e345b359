"""What a request must pass before its body is read."""

import ipaddress
import re
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from fastapi import HTTPException
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from limbwise.errors import LimbwiseError
from limbwise.studio.schema import LIMITS

TOKEN_VARIABLE = "LIMBWISE_STUDIO_TOKEN"
OPEN = re.compile(r"/(|docs|openapi\.json|health|static/.*)")
"""Paths that need no token: they hold nothing of the model or of its users."""


def is_loopback(host: str) -> bool:
    """No name is looked up: whoever owns a name can point it here."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@dataclass(frozen=True)
class Access:
    """Where the server listens, and who may use it."""

    host: str = "127.0.0.1"
    token: str | None = None

    def __post_init__(self) -> None:
        mend = f"set {TOKEN_VARIABLE}, for example to the output of `openssl rand -hex 24`"
        if self.token is None and not is_loopback(self.host):
            raise LimbwiseError(f"other machines can reach {self.host or 'every address'}, so it needs a token: {mend}")
        if self.token is not None and not re.fullmatch(r"[!-~]{16,}", self.token):
            raise LimbwiseError(f"the token must be 16 or more ASCII characters, with no spaces: {mend}")

    def check(self, path: str, headers: Headers) -> None:
        if is_loopback(self.host):
            # A page from elsewhere can make a browser call loopback: by its own name (DNS rebinding), or by ours.
            host = headers.get("host", "")
            if not is_loopback(re.sub(r":\d+$", "", host).strip("[]")):
                raise HTTPException(403, "the Host header is not this machine; open the studio at localhost")
            if headers.get("origin") not in (None, f"http://{host}"):
                raise HTTPException(403, "the Origin header is another site; only the studio's own page may call it")
        if self.token is not None and not OPEN.fullmatch(path):
            scheme, _, given = headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not secrets.compare_digest(given.encode(), self.token.encode()):
                reason = "the token is missing or wrong; send the header `Authorization: Bearer TOKEN`"
                raise HTTPException(401, reason, {"WWW-Authenticate": "Bearer"})


def check_length(path: str, headers: Headers) -> None:
    """The HTTP server holds a body to its stated length, so no byte of a long one need be read."""
    if "transfer-encoding" in headers:
        raise HTTPException(411, "a body needs a Content-Length header; send it whole, not in chunks")
    upload = path == "/api/characters"
    if int(headers.get("content-length", 0)) > (LIMITS.upload_bytes if upload else LIMITS.body_bytes):
        if upload:
            raise HTTPException(
                413, f"the file is over the limit of {LIMITS.upload_bytes >> 20} MB; shrink its textures"
            )
        raise HTTPException(413, f"the request is over the limit of {LIMITS.body_bytes >> 10} kB; shorten it")


@dataclass(frozen=True)
class Guard:
    """ASGI middleware: FastAPI would read a whole body before it ran a dependency."""

    app: ASGIApp
    access: Access
    headers: Mapping[str, str]
    """For every response."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(self.headers)
            await send(message)

        app = self.app
        if scope["type"] == "http":
            try:
                self.access.check(scope["path"], Headers(scope=scope))
                check_length(scope["path"], Headers(scope=scope))
            except HTTPException as refusal:
                app = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
        await app(scope, receive, sending)


@dataclass
class Queue:
    """Counts requests from arrival to answer. Only the event loop's thread may use it."""

    limit: int
    of: str
    length: int = 0

    @contextmanager
    def place(self) -> Iterator[None]:
        if self.length >= self.limit:
            reason = f"the queue is full, at {self.limit} {self.of}; try again in a moment"
            raise HTTPException(429, reason, {"Retry-After": "1"})
        self.length += 1
        try:
            yield
        finally:
            self.length -= 1
