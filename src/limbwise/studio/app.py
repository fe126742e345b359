"""The web application: the pages, the API, the health check and their guards."""

import base64
import hashlib
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from threading import Event, Thread

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse, Response
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.requests import ClientDisconnect

from limbwise.errors import LimbwiseError
from limbwise.studio.guards import Access, Guard
from limbwise.studio.routes import router
from limbwise.studio.schema import Health
from limbwise.studio.service import Service

STATIC = Path(__file__).with_name("static")
LIBRARIES = ("three", "swagger-ui-dist")


def check_libraries(static: Path = STATIC) -> None:
    """setup.py writes `integrity.txt` once it has unpacked a package."""
    if missing := [name for name in LIBRARIES if not (static / "vendor" / name / "integrity.txt").is_file()]:
        raise LimbwiseError(
            f"this install lacks the npm packages that the studio's pages need ({', '.join(missing)}). Build it again "
            "where npm's registry, or a mirror in NPM_CONFIG_REGISTRY, can be reached: "
            "`uv sync --reinstall-package limbwise`, or `pip install --no-cache-dir --force-reinstall --no-deps .`"
        )


def create_app(service: Service, access: Access) -> FastAPI:
    @asynccontextmanager
    async def watching(_: FastAPI) -> AsyncIterator[None]:
        stop = Event()
        Thread(target=service.models.watch, args=(stop,), name="registry", daemon=True).start()
        yield
        stop.set()

    app = FastAPI(
        title="Limbwise",
        summary="Type a sentence, get character animation.",
        version=version("limbwise"),
        docs_url=None,  # FastAPI's own pages load their scripts from a CDN
        redoc_url=None,
        lifespan=watching,
        exception_handlers={LimbwiseError: _refused, RequestValidationError: _invalid, ClientDisconnect: _gone},
    )
    app.state.service = service
    # The guard checks the token. This dependency only tells OpenAPI of it.
    app.include_router(router, dependencies=[Depends(HTTPBearer(auto_error=False))] if access.token else [])
    app.mount("/static", StaticFiles(directory=STATIC))
    studio, docs = ((STATIC / name).read_text(encoding="utf-8") for name in ("index.html", "docs.html"))
    app.add_middleware(Guard, access=access, headers=_headers(studio + docs))

    @app.get("/", include_in_schema=False)
    async def studio_page() -> HTMLResponse:
        return HTMLResponse(studio)

    @app.get("/docs", include_in_schema=False)
    async def docs_page() -> HTMLResponse:
        return HTMLResponse(docs)

    @app.get("/health", summary="Whether the server is up")
    async def health() -> Health:
        """It answers only once the model is warm, and needs no token."""
        return Health(queue=service.queue.length, batches=service.batcher.batches, motions=service.batcher.motions)

    return app


def _headers(pages: str) -> dict[str, str]:
    """The browser itself then refuses any other host, and any script but ours."""
    inline = (
        hashlib.sha256(script.encode()).digest() for script in re.findall(r"<script[^>]*>([^<]+)</script>", pages)
    )
    hashes = " ".join(f"'sha256-{base64.b64encode(digest).decode()}'" for digest in inline)
    return {
        "Content-Security-Policy": f"default-src 'self' blob: data:; script-src 'self' 'wasm-unsafe-eval' {hashes}; "
        "object-src 'none'; base-uri 'none'; frame-ancestors 'none'",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "private, no-cache",  # so that an upgrade never meets an old script
    }


async def _refused(_: Request, error: LimbwiseError) -> Response:
    return JSONResponse({"detail": error.reason if error.line is None else f"line {error.line}: {error.reason}"}, 422)


async def _invalid(_: Request, error: RequestValidationError) -> Response:
    """One line, like any other refusal, and without the input, which need not even be valid JSON."""
    faults = error.errors()
    # A union gives a fault for each of its members: the one of the right type has the most to say.
    fault = next((each for each in faults if not each["type"].endswith("_type")), faults[0])
    field = fault["loc"][1] if len(fault["loc"]) > 1 else None
    if isinstance(field, str):
        return JSONResponse({"detail": f"{field[:40]!r}: {fault['msg'][0].lower()}{fault['msg'][1:]}"}, 422)
    return JSONResponse({"detail": "the body must be a JSON object, sent with `Content-Type: application/json`"}, 422)


async def _gone(_: Request, error: ClientDisconnect) -> Response:
    return Response(status_code=400)
