from playwright.sync_api import expect

from tests.console.addresses import company_page
from tests.console.browsing import click, confirm


def test_a_flags_default_is_set_for_everyone(acme, staff):
    assert "funded by card. Off" in staff.do(
        "/admin/companies/companyflag/", "set_flag_default", flag="reject_cc_rtp", percent=0
    )
    assert "funded by card. Off The default" in staff.read(company_page(acme))
    assert "On for 25.0% of companies" in staff.do(
        "/admin/companies/companyflag/", "set_flag_default", flag="reject_cc_rtp", percent=25
    )
    assert "funded by card. On" in staff.do(
        "/admin/companies/companyflag/", "set_flag_default", flag="reject_cc_rtp", percent=100
    )


def test_one_page_has_every_flag_and_override(world, acme, console):
    acme.set_flag("stale_sweep", False)

    console.goto("/admin/companies/companyflag/")
    expect(console.get_by_role("region", name="Defaults").get_by_role("row")).to_have_count(3)
    click(console.get_by_role("row", name="Acme"), "Use the default")
    confirm(console, "stale_sweep is now on for Acme")
