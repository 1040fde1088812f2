"""The application, and the server that runs it."""

import asyncio
import gc
import logging
import socket
import threading
from contextlib import suppress
from importlib.metadata import version

import uvicorn
from fastapi import Depends, FastAPI
from fastapi.security import HTTPBearer

from monitor.alerts.drivers import find_drivers
from monitor.brands import Matcher
from monitor.errors import UnavailableError
from monitor.model import load_model
from monitor.model.explanation import explain
from monitor.posts.post import Row
from monitor.reports.roster import LiveRoster
from workers.runtime import Runtime
from workers.served import ServedModel
from workers.web import health
from workers.web.api import (
    brands,
    counts,
    incidents,
    labels,
    mentions,
    models,
    notes,
    publishing,
    session,
    system,
    uploads,
)
from workers.web.errors import EXPECTED, Problem, error_response
from workers.web.guard import Guard
from workers.web.pages import add_pages
from workers.web.sharing import Sharing
from workers.web.throughput import SAMPLE_SECONDS, Throughput
from workers.web.tokens import read_tokens

_LOG_TURNS = 16  # of 40 threads
_SUBJECTS = (
    counts,
    mentions,
    notes,
    incidents,
    brands,
    publishing,
    uploads,
    labels,
    models,
    system,
    session,
)


def create_app(runtime: Runtime) -> FastAPI:
    app = FastAPI(
        title="Sentiment Monitor",
        version=version("sentiment-monitor"),
        openapi_url="/api/openapi.json",
        responses={status: {"model": Problem} for status in ("4XX", 503)},
        docs_url=None,
        redoc_url=None,
        exception_handlers=dict.fromkeys(EXPECTED, error_response),
    )
    app.state.runtime = runtime
    app.state.tokens = read_tokens(runtime.config.web)
    app.state.throughput = Throughput(runtime.store)
    app.state.roster = LiveRoster(runtime.store)
    app.state.model = ServedModel(runtime)
    app.state.log_turns = asyncio.Semaphore(_LOG_TURNS)
    app.add_middleware(Sharing)
    app.add_middleware(Guard, web=runtime.config.web, tokens=app.state.tokens)
    app.include_router(health.router)
    # This only describes the token in openapi.json. The guard checks it.
    token = Depends(HTTPBearer(auto_error=False))
    for subject in _SUBJECTS:
        app.include_router(subject.router, prefix="/api", dependencies=[token])
    add_pages(app)
    return app


def serve(runtime: Runtime, listener: socket.socket) -> None:
    """Until the runtime stops."""
    # uvicorn warns of every malformed request, which is the sender's trouble.
    logging.getLogger("uvicorn").setLevel(logging.ERROR)
    app = create_app(runtime)
    server = uvicorn.Server(
        uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            server_header=False,
            lifespan="off",
            ws="none",
        )
    )
    # Off the main thread uvicorn leaves the signals alone, which are the runtime's.
    thread = threading.Thread(target=server.run, args=([listener],), name="http", daemon=True)
    thread.start()
    _warm_up()
    while thread.is_alive() and not runtime.stop.wait(SAMPLE_SECONDS):
        with suppress(UnavailableError):
            app.state.throughput.sample()
    server.should_exit = True
    thread.join(timeout=5)


def _warm_up() -> None:
    """Load the compiled code before a viewer waits for it, and spare the collector its objects."""
    explain(load_model(), [Row("a b", brand="a")], Matcher(["a"]), ["a"])
    find_drivers(["a"], ["b"])
    gc.freeze()
