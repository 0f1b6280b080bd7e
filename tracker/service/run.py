"""The service as a process: its sockets, signals and orderly end."""

import logging
import signal
import socket
import sys
from contextlib import ExitStack
from threading import Thread
from time import sleep

import uvicorn

from floortrack.tracker.service.address import Address
from floortrack.tracker.service.mqtt.embedded import EmbeddedBroker
from floortrack.tracker.service.service import Service
from floortrack.tracker.service.settings import ServiceSettings
from floortrack.tracker.service.sources import open_source
from floortrack.tracker.service.web.api import make_app

log = logging.getLogger(__name__)


def serve(settings: ServiceSettings) -> None:
    """Run until SIGTERM or SIGINT. Whatever cannot work from the start raises InputError."""
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda number, _: signals.append(number))
    # The network thread gives up the interpreter at every read, and must get it back quickly.
    sys.setswitchinterval(0.0005)
    _log_doubts(settings)
    source = open_source(settings)
    with ExitStack() as stack:
        listener = stack.enter_context(settings.http_address.listen("Choose another with --http."))
        embedded = None if settings.broker else stack.enter_context(_start_broker(settings))
        service = Service(settings, source, embedded.broker if embedded else settings.endpoint())
        service.start()
        _start_http(service, listener)
        while not signals:
            sleep(0.1)
            if service.failure:
                raise service.failure
            if embedded and embedded.revive():
                log.error("the embedded broker died, and was started again")
                sleep(0.4)
        log.info("stopping")
        service.stop()


def _log_doubts(settings: ServiceSettings) -> None:
    if settings.ignored:
        log.info("these settings mean nothing here: %s", ", ".join(settings.ignored))
    if not settings.verify_server:
        log.warning("the broker's certificate is not verified")


def _start_broker(settings: ServiceSettings) -> EmbeddedBroker:
    embedded = EmbeddedBroker(Address.parse(settings.embedded_broker, 1883))
    log.info("embedded broker at mqtt://%s, open to all who can reach it", embedded.address)
    return embedded


def _start_http(service: Service, listener: socket.socket) -> None:
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    app = make_app(service)
    config = uvicorn.Config(app, log_config=None, access_log=False, ws="none", lifespan="off")
    Thread(target=uvicorn.Server(config).run, args=([listener],), name="http", daemon=True).start()
    address = Address(service.settings.http_address.host, listener.getsockname()[1])
    log.info("page and REST API at http://%s", address)
    if service.settings.edit:
        log.info("set the site up at http://%s/?view=setup", address.reachable())
