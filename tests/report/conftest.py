import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

SCREENS = {
    "desktop": {"viewport": {"width": 1300, "height": 800}},
    "phone": {"viewport": {"width": 390, "height": 760}, "is_mobile": True, "has_touch": True},
}


@pytest.fixture(scope="module")
def browser():
    names = os.environ.get("CHROMIUM", ""), "chromium", "chromium-browser", "google-chrome"
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="module", params=SCREENS)
def page(browser, request):
    page = browser.new_page(**SCREENS[request.param])
    yield page
    page.close()


@pytest.fixture
def show(page):
    """Opens a report afresh. Any console message, dialog or request for something else fails the test."""
    faults = []
    listeners = {event: lambda fault: faults.append(fault) for event in ("console", "pageerror", "dialog")}
    listeners["request"] = lambda request: request.is_navigation_request() or faults.append(request.url)
    for event, listener in listeners.items():
        page.on(event, listener)

    def show(path, address=""):
        page.goto(f"{path.as_uri()}?{os.urandom(4).hex()}{address}")  # a new query, or only the fragment would change
        expect(page.locator("#totals")).not_to_be_empty()
        return page

    yield show
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    assert not faults
