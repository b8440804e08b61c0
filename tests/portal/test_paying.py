import io

from tests.support.driver import ok


def terms(acme, **more):
    return {"funding_source_id": acme.bank, "delivery_method": "ACH"} | more


def test_a_typed_payment_is_previewed_with_its_hold_fee_and_arrival_and_made_once(world, acme, clerk):
    ok(
        world.operator.patch(
            f"/ops/v1/companies/{acme.id}", json={"approvalThresholdCents": 0, "cardFeeBasisPoints": 290}
        )
    )
    acme.vendor(name="Paper Co")
    typed = terms(acme, vendor="paper co", amount="100", funding_source_id=acme.card(), pay_date="2027-04-01")

    preview, form = clerk.preview("pay", **typed)

    assert "Card fees $2.90" in preview and "above the company's approval threshold" in preview
    assert acme.api.all("/batches") == []
    assert "Accepted. 1 payment, $100.00" in clerk.send("pay", **form)
    assert "nothing was paid a second time" in clerk.send("pay", **form)
    assert "nothing was paid a second time" in clerk.send("pay", **form | {"amount": "200"})
    (payment,) = acme.api.all("/payments")
    assert payment["estimatedArrivalDate"] == "2027-04-02"
    assert "arrives Apr 2, 2027 if approved in time" in preview


def test_what_changed_after_the_preview_is_shown_again_and_not_paid(acme, clerk):
    vendor = acme.vendor(name="Paper Co")
    _, form = clerk.preview("pay", **terms(acme, vendor="Paper Co", amount="100"))

    assert "so nothing was done" in clerk.send("pay", **form | {"amount": "900"})
    acme.edit_account(vendor, "81559364")
    page = clerk.send("pay", **form)

    assert "so nothing was done" in page and "account ending 9364" in page
    assert "No vendor has this name" in clerk.send("pay", **form | {"vendor": "Nobody"})
    assert "That form was incomplete" in clerk.send("pay", **form | {"idempotency_key": ""})
    assert acme.api.all("/batches") == []


def test_a_file_that_was_previewed_in_two_tabs_is_paid_once(world, acme, clerk):
    acme.vendor(name="Paper Co")
    rows = b"Vendor,Invoice Number,Amount\nPaper Co,P-1,90.00\n"
    tabs = [clerk.preview("pay_file", **terms(acme, file=io.BytesIO(rows)))[1] for _ in range(2)]

    for form in tabs:
        clerk.send("pay_file", **form)
        world.run()

    assert [batch["status"] for batch in acme.api.all("/batches")] == ["PENDING_APPROVAL", "SETTLED"]


def test_a_long_preview_comes_in_pages_that_tell_the_same_truth_and_is_paid_whole(acme, clerk, monkeypatch):
    monkeypatch.setattr("company_forms.base._PREVIEW_PAGE_SIZE", 2)
    for name, account in (("Ash", "70001"), ("Birch", "70002"), ("Cedar", "70003"), ("Ash Two", "70001")):
        acme.vendor(account, name=name)
    acme.vendor(name="Elm")
    rows = b"Vendor,Invoice Number,Amount\nAsh,A-1,10.00\nBirch,B-1,20.00\nCedar,C-1,30.00\nAsh Two,A-1,10.00\n"
    first, form = clerk.preview("pay_file", **terms(acme, file=io.BytesIO(rows + b"Elm,E-1,40.00\n")))

    def turn_to(number):
        return clerk.send("pay_file", **form | {"preview": f"Payments:{number}"})

    assert "To pay $110.00" in first and "1 to 2 of 5 Next Last" in first and "Birch" not in first
    assert "Ash Two A-1" in first and "A-1: it is also in another payment of this preview" in first
    assert "3 to 4 of 5 First Previous Next Last" in (second := turn_to(2)) and "Birch" in second
    assert "5 to 5 of 5" in turn_to(99) and "1 to 2 of 5" in turn_to("x")
    assert acme.api.all("/batches") == []
    assert "Accepted. 5 payments, $110.00" in clerk.send("pay_file", **form)


def test_a_change_between_two_pages_of_a_preview_is_not_passed_over(acme, clerk, monkeypatch):
    monkeypatch.setattr("company_forms.base._PREVIEW_PAGE_SIZE", 1)
    on_first_page = acme.vendor(name="Ash")
    acme.vendor(name="Birch")
    rows = b"Vendor,Invoice Number,Amount\nAsh,A-1,20.00\nBirch,B-1,10.00\n"
    _, form = clerk.preview("pay_file", **terms(acme, file=io.BytesIO(rows)))
    acme.edit_account(on_first_page, "81559364")

    page = clerk.send("pay_file", **form | {"preview": "Payments:2"})

    assert "has changed since the page that you were on" in page and "account ending 9364" in page


def test_a_schedule_is_set_up_once_paused_resumed_and_cancelled(acme, clerk):
    acme.vendor(name="Landlord")
    preview, form = clerk.preview(
        "pay_recurring", **terms(acme, start_date="2027-04-01", vendor_1="Landlord", amount_1="950")
    )

    assert "Each time $950.00" in preview
    for _ in range(2):
        assert "The schedule is set up." in clerk.send("pay_recurring", **form)
    (template,) = acme.api.all("/recurring-templates")
    for action, status in {"pause": "Paused", "resume": "Active", "cancel": "Cancelled"}.items():
        assert f"Monthly from 2027-04-01 {status}" in clerk.fill(f"{action}_template", template["id"])
    assert "Landlord" in clerk.read("templates")
