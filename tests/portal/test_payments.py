from tests.support.driver import ok


def test_payments_are_found_and_exported(world, acme, clerk):
    acme.pay(vendor=acme.vendor(name="=Paper Co"), bills={"P-1": 90_00})
    acme.pay(7_00, vendor=acme.vendor(name="Ink Ltd"), payDate="2027-04-01")
    world.run()

    for search in ({"bill": "p-1"}, {"status": "paid"}, {"vendor": "=paper co"}):
        page = clerk.read("payments", **search, since="2027-03-10", until="2027-03-10")
        assert "$90.00" in page and "$7.00" not in page
    assert "No payment matches." in clerk.read("payments", since="2027-03-11")
    _, row = clerk.get(clerk.url("payments"), {"status": "paid", "export": "csv"}).text.splitlines()
    assert ",'=Paper Co,90.00,SETTLED," in row
    assert "Debited $90.00 Delivered $90.00" in clerk.read("statement")
    assert "P-1" in clerk.get(clerk.url("statement"), {"export": "csv"}).text


def test_a_payment_is_moved_and_stopped_but_not_once_it_has_started(world, acme, clerk):
    later = acme.pay(payDate="2027-04-01")
    now = acme.pay()
    stale = clerk.open_form("stop_payment", now["id"])
    world.run()

    assert "Pay date Apr 5, 2027" in clerk.fill("move_pay_date", later["id"], pay_date="2027-04-05")
    assert "Stopped on request." in clerk.fill("stop_payment", later["id"])
    assert "so it was not stopped" in clerk.send("stop_payment", now["id"], **stale)
    assert [acme.read(payment)["status"] for payment in (later, now)] == ["ABORTED", "SETTLED"]


def test_a_funded_payment_is_recalled(world, clerk):
    company = world.new_company(fundingHoldDays=2)
    person = clerk.of(company, "submit")
    payment = company.pay()
    world.run()
    assert "once any funding hold has ended" in person.read("payment", payment["id"])
    form = person.open_form("recall", payment["id"])

    for _ in range(2):
        assert "Recalled. The money will be refunded to you." in person.send("recall", payment["id"], **form)


def test_failures_are_paid_again_once(world, acme, clerk):
    card = acme.card("card_insufficient_funds")
    batch = acme.batch(acme.instruction(1_00, source=card), acme.instruction(2_00, source=card))
    first = batch["payments"][0]["id"]
    world.run()
    tabs = [clerk.open_form("reschedule", first) | {"funding_source_id": acme.bank} for _ in range(2)]

    assert "Accepted. 1 payment, $1.00" in clerk.send("reschedule", first, **tabs[0])
    assert "nothing was paid a second time" in clerk.send("reschedule", first, **tabs[0])
    assert "already been rescheduled" in clerk.send("reschedule", first, **tabs[1])
    assert "Accepted. 1 payment, $2.00" in clerk.fill("reschedule_batch", batch["id"], funding_source_id=acme.bank)
    assert len(acme.api.all("/batches")) == 3


def test_a_returned_payment_is_reissued_by_check(world, acme, clerk):
    payment = acme.pay(vendor=acme.vendor("900000003"))
    world.run()

    assert "is blocked until it is corrected" in clerk.fill("reissue", payment["id"])
    assert "Check to 1 Main St" in clerk.fill("reissue", payment["id"], delivery_method="CHECK")


def test_imported_payments_have_pages_and_nothing_to_press(world, acme, clerk):
    past = [
        {"vendorName": "Old Co", "amountCents": 1_00, "status": status, "externalId": status}
        for status in ("SETTLED", "FAILED")
    ]
    ok(world.operator.post(f"/ops/v1/companies/{acme.id}/history", {"payments": past}))
    world.run()

    assert clerk.read("payments").count("Old Co") == 2
    pages = [clerk.read("payment", payment["id"]) for payment in acme.api.all("/payments")]
    assert "Old Co Failed It was imported" in pages[0] and "Old Co Paid It was imported" in pages[1]
