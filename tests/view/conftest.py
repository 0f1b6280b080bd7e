import shutil
import socket
import threading
from contextlib import ExitStack

import pytest
import uvicorn

from tests.view.site import Site

CHROMIUM_FLAGS = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture
def site():
    return Site()


@pytest.fixture
def serve():
    """Serves an app on loopback. Returns its address, and a function that stops it."""
    with ExitStack() as stack:

        def start(app, port=0):
            listener = socket.create_server(("127.0.0.1", port))
            config = uvicorn.Config(app, log_config=None, access_log=False, lifespan="off")
            server = uvicorn.Server(config)
            thread = threading.Thread(target=server.run, args=([listener],))
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            thread.start()

            def stop():
                server.should_exit = True
                thread.join()
                listener.close()

            stack.callback(stop)
            return url, stop

        yield start


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("chromium is not on PATH")
    api = pytest.importorskip("playwright.sync_api")
    api.expect.set_options(timeout=60_000)
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)


@pytest.fixture
def page(browser, serve):
    """Fails the test on a script error, a policy violation or a request off the machine."""
    context = browser.new_context(viewport={"width": 1280, "height": 720}, locale="en-GB")
    context.set_default_timeout(60_000)
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on(
        "console", lambda line: "Content Security Policy" in line.text and faults.append(line.text)
    )
    page.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or faults.append(r.url))
    yield page
    context.close()
    assert faults == []
