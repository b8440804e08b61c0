"""What staff do on any page of the console, in the browser. The `console` fixture is a page that is logged in."""

from playwright.sync_api import expect


def click(scope, name):
    scope.get_by_role("link", name=name, exact=True).click()


def search(page, query):
    page.get_by_role("searchbox", name="Search", exact=True).fill(query)
    page.keyboard.press("Enter")


def confirm(page, outcome):
    page.get_by_label("Why?").fill("Agreed by phone")
    page.get_by_role("button", name="Confirm").dblclick()
    expect(page.get_by_text(outcome)).to_be_visible()


def fill(page, typed):
    for label, text in typed.items():
        page.get_by_label(label, exact=True).fill(text)


def preview(page):
    page.get_by_role("button", name="Preview").click()
