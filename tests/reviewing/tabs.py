"""What a person does in a tab of the review page."""

from playwright.sync_api import expect

expect.set_options(timeout=30_000)

CURRENT = "#queue [aria-current] .id"


def visit(page, server):
    page.goto(server.address)
    press(page)
    return page


def press(page, *keys):
    """Press keys without a pause, and then wait until the page has done all that they ask."""
    for key in keys:
        page.keyboard.press(key)
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")


def answer(page, key, text):
    page.keyboard.press(key)
    page.locator("dialog[open] input").fill(text)


def hold_back(page, endpoint):
    """Hold back the next request to an endpoint. The function returned lets it go."""
    held = []
    page.route(f"**/api/{endpoint}", lambda route: held.append(route), times=1)

    def release():
        while not held:
            page.wait_for_timeout(10)
        held[0].continue_()

    return release
