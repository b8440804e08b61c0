"""A payment that is typed in twice, with no bill number to tell by."""

from tests.bookkeeping.books import Books


def type_in(world, acme, clerk, amount):
    typed = {"funding_source_id": acme.bank, "delivery_method": "ACH", "vendor": "Paper Co", "amount": amount}
    preview, form = clerk.preview("pay", **typed)
    clerk.send("pay", **form)
    world.run()
    return preview, acme.api.all("/payments")[0]


def test_the_same_vendor_and_amount_within_a_week_is_shown_in_the_preview_and_held(world, acme, clerk):
    Books(acme)
    acme.vendor(name="Paper Co")
    _, first = type_in(world, acme, clerk, "100")
    assert (first["status"], first["booking"]["status"]) == ("SETTLED", "BOOKED")

    preview, second = type_in(world, acme, clerk, "100")

    assert "Held for approval 1" in preview
    assert (second["holdReasons"], second["duplicates"][0]["matchPaymentId"]) == (["POSSIBLE_DUPLICATE"], first["id"])
    assert type_in(world, acme, clerk, "101")[1]["holdReasons"] == []
    world.advance(days=8)
    clerk.log_in(clerk.email)
    assert type_in(world, acme, clerk, "101")[1]["holdReasons"] == []
