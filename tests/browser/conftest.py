"""Headless Chromium. `page` is a tab in a fresh profile; `context.new_page()` opens another."""

import pytest
from django.db import connections
from playwright.sync_api import expect, sync_playwright

from tests.browser.paying import running_storefront

PATIENCE_MS = 60_000
QUIET = ["--disable-background-networking", "--disable-component-update", "--no-proxy-server"]


@pytest.fixture(scope="module")
def browser(chromium_path):
    # Playwright leaves an event loop running in this thread, which Django's ORM takes for async
    # code. One browser a module, so that the loop never outlives these tests.
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        expect.set_options(timeout=PATIENCE_MS)
        browser = playwright.chromium.launch(executable_path=chromium_path, args=QUIET)
        yield browser
        # Under that loop Django has a connection of its own, which would stop a database's copy.
        connections.close_all()
        browser.close()


@pytest.fixture
def new_context(browser):
    """Makes a fresh profile, with Playwright's options: locale, viewport..."""
    contexts = []

    def make(**options):
        contexts.append(browser.new_context(**{"locale": "en-GB", **options}))
        contexts[-1].set_default_timeout(PATIENCE_MS)
        return contexts[-1]

    yield make
    for context in contexts:
        context.close()


@pytest.fixture
def context(new_context):
    return new_context()


@pytest.fixture
def page(context):
    return context.new_page()


@pytest.fixture
def storefront():
    with running_storefront() as address:
        yield address
