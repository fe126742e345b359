"""Starting the studio."""

import logging
import os
import socket
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import uvicorn

from limbwise.errors import LimbwiseError
from limbwise.studio.app import check_libraries, create_app
from limbwise.studio.guards import Access
from limbwise.studio.service import Service


def serve(
    ref: str | None, workspace: Path | None, device: str, access: Access, port: int, ready: Callable[[str], object]
) -> None:
    """Runs until it is interrupted, and then answers what it has accepted. `ready` is given the page's address."""
    check_libraries()
    log = logging.getLogger(__package__)
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    with listen(access.host, port) as listener, closing(Service(ref, workspace, device)) as service:
        server = uvicorn.Server(uvicorn.Config(create_app(service, access), log_level="warning", ws="none"))
        host, port, *_ = listener.getsockname()
        ready(f"http://{f'[{host}]' if ':' in host else host}:{port}/")
        with suppress(KeyboardInterrupt):
            server.run([listener])


def listen(host: str, port: int) -> socket.socket:
    """Before the model loads, so that a port in use is reported at once."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise LimbwiseError(
            f"cannot listen on {host}, port {port}: {cause}. Choose another --port or --host"
        ) from error
    # asyncio does this only for sockets that it made. Without it each small answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
