import re

from tests.notifications.outside import Receivers
from tests.support.driver import ok


def test_a_webhook_is_replayed_from_its_endpoints_page(world, acme, staff):
    endpoint = ok(acme.api.post("/webhook-endpoints", {"url": "http://127.0.0.1:1/secret-path"}))
    page = f"/admin/notifications/webhookendpoint/{endpoint['id']}/"
    acme.batch(acme.instruction(), submit=False)
    world.run(1)

    shown = staff.get(page).content.decode()
    replay = re.search(r'href="([^"]*replay_webhook[^"]*)"', shown)[1]

    assert "secret-path" not in shown
    assert "queued to be sent again" in staff.send(replay, staff.open_form(replay))
    assert "1 event queued" in staff.do(page, "replay_undelivered")
    assert "The endpoint is deleted" in staff.do(page, "delete_endpoint")


def test_an_endpoint_reads_as_failing_until_a_delivery_arrives(world, acme, staff):
    ok(acme.api.post("/webhook-endpoints", {"url": "https://one.example/hook"}))
    endpoints = "/admin/notifications/webhookendpoint/"
    with Receivers().installed() as receivers:
        receivers.around = lambda hook, proceed: 500
        acme.pay()
        world.run()
        assert "Failing since 2027-03-10 15:00" in staff.read(endpoints)
        assert "Deliveries to 1 webhook endpoint are failing" in staff.read("/admin/")

        receivers.around = lambda hook, proceed: proceed()
        world.tick(hours=1)
    assert "Active" in staff.read(endpoints)
