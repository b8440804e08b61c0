"""One Chromium for the whole run, looking at the in-process product (`world`). No sandbox is started.

    def test_something(world, acme, page):
        log_in(page, user)
        page.goto("/admin/")
        ...
        world.run()

`page` starts without cookies, at 1280 px. `new_page()` opens another person's browser. Addresses that the product
makes, such as links in mail, open as they are. Background work and the clock wait for the test, as in any `world` test,
so `expect` a form's outcome before running them.

A test fails if a page raises an error, gets a 5xx, or loads something that is missing or from elsewhere.
"""

import asyncio
import io
import shutil
import threading
from contextlib import contextmanager
from socketserver import ThreadingMixIn
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server

import pytest
from django.conf import settings
from django.db import connections
from django.test import Client, TestCase
from playwright.sync_api import expect, sync_playwright

from tests.support.driver import application_in_test_transaction

URL = "http://testserver"
DESKTOP = {"width": 1280, "height": 900}
PHONE = {"width": 390, "height": 844}
_CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


def log_in(page, user, backend="django.contrib.auth.backends.ModelBackend"):
    """Skip the login form."""
    client = Client()
    client.force_login(user, backend=backend)
    copy_cookies(client, page)


def copy_cookies(client, page):
    """Let the browser go on where a Django test client is."""
    page.context.add_cookies([{"name": name, "value": held.value, "url": URL} for name, held in client.cookies.items()])


def upload(field, content, name="upload.csv"):
    field.set_input_files({"name": name, "mimeType": "application/octet-stream", "buffer": content})


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")


class _Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True


class _QuietHandler(WSGIRequestHandler):
    def log_message(self, *_):
        pass


class _Site:
    """Answers one request at a time, inside the running test's transaction."""

    def __init__(self):
        self._turn = threading.Lock()
        self._connection = None

    @contextmanager
    def serving(self, connection):
        connection.inc_thread_sharing()
        self._connection = connection
        try:
            yield
        finally:
            with self._turn:
                self._connection = None
            connection.dec_thread_sharing()

    def __call__(self, environ, start_response):
        # wsgiref passes on the socket itself, whose reader would wait for more at the body's end.
        environ["wsgi.input"] = io.BytesIO(environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0)))
        with self._turn:
            if self._connection is None:
                start_response("204 No Content", [])
                return []
            connections["default"] = self._connection
            with TestCase.captureOnCommitCallbacks(execute=True):
                response = application_in_test_transaction(environ, start_response)
                body = b"".join(response)
                if hasattr(response, "close"):
                    response.close()
            return [body]


class _Browser:
    def __init__(self, chromium, site):
        self.site = site
        self.faults = []
        self._chromium = chromium
        self._loop = asyncio.get_running_loop()
        # One tab serves every test: a new one costs a process, and loads the styles and scripts again.
        self.tab = self.new_tab()

    def new_tab(self):
        context = self._chromium.new_context(base_url=URL, viewport=DESKTOP, reduced_motion="reduce")
        context.on("weberror", lambda raised: self.faults.append(raised.error))
        context.on("request", self._check_request)
        context.on("response", self._check_response)
        return context.new_page()

    @contextmanager
    def awake(self):
        """Playwright leaves its event loop marked as running, which Django and asyncio.run refuse in other tests."""
        asyncio._set_running_loop(self._loop)
        try:
            yield
        finally:
            asyncio._set_running_loop(None)

    def _check_request(self, request):
        if not request.url.startswith(URL) and not request.is_navigation_request():
            self.faults.append(f"From elsewhere: {request.url}")

    def _check_response(self, response):
        is_missing = response.status >= 400 and settings.STATIC_URL in response.url
        if is_missing or response.status >= 500:
            self.faults.append(f"{response.status}: {response.url}")


@pytest.fixture(scope="session")
def _browser():
    if _CHROMIUM is None:
        pytest.skip("Chromium is not on PATH: apt install chromium")
    site = _Site()
    with make_server("127.0.0.1", 0, site, _Server, _QuietHandler) as server, sync_playwright() as playwright:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        only_this_server = f"--host-resolver-rules=MAP testserver 127.0.0.1:{server.server_port}, MAP * ~NOTFOUND"
        chromium = playwright.chromium.launch(executable_path=_CHROMIUM, args=[only_this_server, "--no-proxy-server"])
        expect.set_options(timeout=30_000)
        browser = _Browser(chromium, site)
        loop = asyncio.get_running_loop()
        asyncio._set_running_loop(None)
        yield browser
        asyncio._set_running_loop(loop)
        server.shutdown()


@pytest.fixture
def page(world, _browser, monkeypatch):
    connection = connections["default"]
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
    with _browser.awake(), _browser.site.serving(connection):
        # Under an event loop Django would open another connection, outside the test's transaction.
        connections["default"] = connection
        _browser.faults.clear()
        _browser.tab.context.clear_cookies()
        _browser.tab.set_viewport_size(DESKTOP)
        yield _browser.tab
        _browser.tab.goto("about:blank")
    assert _browser.faults == []


@pytest.fixture
def new_page(page, _browser):
    opened = []

    def open_page():
        opened.append(_browser.new_tab())
        return opened[-1]

    yield open_page
    for tab in opened:
        tab.context.close()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Under xdist, keep the browser's users on one worker, so that it starts once."""
    for item in items:
        if "_browser" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.xdist_group("browser"))
