"""Listen on loopback, and bring a browser there."""

import os
import secrets
import socket
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

import uvicorn

from tracemend.core.errors import InputError
from tracemend.core.options import require
from tracemend.reviewing.guard import Guard
from tracemend.reviewing.routes import application
from tracemend.reviewing.session import Session

HOST = "127.0.0.1"


def listen(port: int) -> socket.socket:
    """Port 0 is any that is free."""
    require("port", port, isinstance(port, int) and 0 <= port < 65536, "from 0 to 65535")
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise InputError(
            f"--port {port} cannot be used ({os.strerror(error.errno or 0)}); "
            "give another, or leave it out"
        ) from None
    # Connections inherit this. Without it, each answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def serving(session: Session, listener: socket.socket) -> Iterator[str]:
    """Serve for the length of the block, and give the address, which holds the run's secret."""
    secret = secrets.token_urlsafe(24)
    config = uvicorn.Config(
        Guard(application(session), secret),
        log_config=None,
        access_log=False,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=5,
    )
    address, server = f"http://{HOST}:{listener.getsockname()[1]}/#{secret}", uvicorn.Server(config)
    # A thread of its own leaves Ctrl-C to the caller, and works inside a notebook's event loop.
    thread = Thread(target=server.run, args=[[listener]], daemon=True)
    thread.start()
    try:
        yield address
    finally:
        server.should_exit = True
        thread.join()


@contextmanager
def browsing(address: str) -> Iterator[None]:
    """Other users can read a browser's arguments, so it is sent to a private file that leads on."""
    with TemporaryDirectory(prefix="tracemend-") as folder:
        door = Path(folder, "review.html")
        door.write_text(f'<!doctype html><meta http-equiv="refresh" content="0;url={address}">')
        Thread(target=webbrowser.open, args=[door.as_uri()], daemon=True).start()
        yield
