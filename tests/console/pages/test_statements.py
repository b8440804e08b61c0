import re

from playwright.sync_api import expect

from payments.queries import statements
from tests.console.addresses import STATEMENTS, company_page
from tests.console.browsing import click
from tests.support.driver import ok


def test_a_statement_is_read_and_downloaded_as_the_api_gives_it(world, acme, console):
    acme.pay(120_00)
    world.run()

    console.goto(company_page(acme))
    click(console, "Statement")
    expect(console.locator(".bp-tile", has_text="Delivered")).to_contain_text("$120.00")
    expect(console.get_by_role("region", name="Lines").get_by_role("row")).to_have_count(3)
    with console.expect_download() as download:
        click(console, "Export CSV")

    of_api = acme.api.get("/statements", params={"from": "2027-03-01", "to": "2027-03-10", "format": "csv"})
    assert download.value.path().read_bytes() == of_api.content


def test_a_long_statement_comes_in_parts_that_add_up(world, acme, staff, monkeypatch):
    monkeypatch.setattr(statements, "_LINES_IN_PART", 1)
    ok(world.operator.patch(f"/ops/v1/companies/{acme.id}", json={"fundingHoldDays": 2}))
    for cents in (1_00, 2_00, 4_00):
        acme.pay(cents)
        world.run(3)

    url, balances = f"{STATEMENTS}?company={acme.id}", []
    for _ in range(5):
        summary, lines = staff.get(url).context["page"].blocks
        assert [tile.value for tile in summary.tiles] == ["$0.00", "$7.00"]
        balances += [re.search(r"\$[\d.]+", row[4])[0] for row in lines.rows]
        if not (url := {link.label: link.url for link in lines.links}.get("Later")):
            break

    assert balances == ["$1.00", "$3.00", "$7.00"]
    assert "Debited $7.00" in staff.read(STATEMENTS, company=acme.id, totals="yes")
    assert "at the start $7.00" in staff.read(STATEMENTS, company=acme.id, first_day="2027-03-11")
    assert "before the first day" in staff.read(STATEMENTS, first_day="2027-03-11", last_day="2027-03-10")
