from tests.console.client import explanation, page_of


def test_an_abort_counts_only_what_it_aborted(world, acme, staff):
    batch = acme.batch(*[acme.instruction(payDate="2027-04-01")] * 3)
    staff.do(page_of(batch["payments"][0]), "abort_payment")

    assert "2 of 3 payments aborted. The rest were left: 1 already aborted." in staff.do(page_of(batch), "abort_batch")


def test_a_batchs_failures_are_rescheduled_together(world, acme, operator):
    card = acme.card("card_insufficient_funds")
    batch = acme.batch(acme.instruction(1_00, source=card), acme.instruction(2_00, source=card), acme.instruction(3_00))
    world.run()

    assert "Batch of 2 payments, $3.00" in operator.do(page_of(batch), "reschedule_batch", funding_source_id=acme.bank)


def test_drafts_are_submitted_and_aborted(world, acme, operator):
    batch = acme.batch(acme.instruction(1_00), acme.instruction(2_00, payDate="2027-04-01"), submit=False)
    assert "unless it is submitted, it expires on 2027-03-13 at 15:00 UTC" in explanation(
        operator, batch["payments"][0]
    )

    operator.do(page_of(batch), "submit_batch")
    world.run()
    assert "waiting for its pay date, 2027-04-01; funding starts on" in explanation(operator, batch["payments"][1])

    assert "1 of 2 payments aborted. The rest were left: 1 already finished." in operator.do(
        page_of(batch), "abort_batch"
    )
    assert acme.statuses(batch) == ["SETTLED", "ABORTED"]
