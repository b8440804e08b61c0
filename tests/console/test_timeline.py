from tests.console.client import page_of


def test_a_payments_page_keeps_its_batchs_mail_apart_and_has_no_empty_row(world, acme, operator):
    payment = acme.pay()
    world.run()
    world.tick(minutes=10)

    timeline, _, of_batch = operator.read(page_of(payment)).partition("Sent about its batch")

    assert "completed" not in timeline.lower()
    assert "Mail Completed" in of_batch
    assert "Dispute" not in timeline + of_batch
