"""Each notice goes once, and is true, whatever is repeated, reordered, lost or killed."""

import itertools
from collections import Counter
from unittest import mock

import pytest
from django.core import mail
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from core.queues import Queue
from notifications.mail import intake, send_mail
from notifications.mail.staff import send_to_staff
from notifications.webhooks import deliveries
from payments import listeners
from tests.notifications.mail.test_mail import CLOSED_ACCOUNT, VENDOR, send_back
from tests.notifications.outside import COMPANY, Receivers, mail_to, subjects
from tests.notifications.webhooks.test_webhooks import URL, add, by_id
from tests.support.dynamodb import lost_reply
from tests.support.world import World

OURS = [intake.queue_mail, deliveries.queue_webhooks]


class Crash(BaseException):
    pass


def message_ids():
    return Counter(message.extra_headers["Message-ID"] for message in mail.outbox)


def is_ours(attempt):
    return any(pk.startswith(("mail-", "hook-")) for pk, _ in attempt.keys)


@settings(max_examples=12, deadline=None, suppress_health_check=list(HealthCheck), database=None)
@given(
    fates=st.lists(st.sampled_from(["paid", "closed", "declined", "returned"]), min_size=1, max_size=4), data=st.data()
)
def test_poll_webhook_and_mail_agree_for_any_outcomes_in_any_order_of_events(db, fates, data):
    mail.outbox.clear()
    pages = []
    with (
        World().installed() as world,
        Receivers().installed() as receivers,
        mock.patch.object(listeners, "event_listeners", [lambda *page: pages.append(page)]),
    ):

        def hear(some_pages):
            for page in some_pages:
                for listener in OURS:
                    listener(*page)
                world.drain()

        acme = world.new_company()
        add(acme)
        card = acme.card("card_insufficient_funds")
        batch = acme.batch(
            *(
                acme.instruction(
                    vendor=acme.vendor(CLOSED_ACCOUNT if fate == "closed" else None, email=f"{place}@example.com"),
                    source=card if fate == "declined" else None,
                )
                for place, fate in enumerate(fates)
            )
        )
        world.run(6)
        hear([page for page in data.draw(st.permutations(pages)) if data.draw(st.booleans())])
        for payment, fate in zip(batch["payments"], fates, strict=True):
            if fate == "returned":
                send_back(world, payment, "DELIVERY", "R03")
        world.run(3)
        hear(data.draw(st.permutations(pages * 3)))
        world.tick(20)

        assert by_id(receivers.events(URL)) == by_id(acme.events())
        assert acme.read(batch)["counts"].get("SETTLED", 0) == fates.count("paid")
    assert set(message_ids().values()) == {1}
    for place, fate in enumerate(fates):
        told = [subject.split()[0] for subject in subjects(f"{place}@example.com")]
        assert told in {"paid": [["Remittance"]], "returned": [[], ["Remittance", "Correction:"]]}.get(fate, [[]])
    assert sum(subject.startswith("Batch") for subject in subjects()) == 1
    last = mail_to(COMPANY)[-1]
    unpaid = len(fates) - fates.count("paid")
    assert (f"Failed ({unpaid} payment" in last.body) == bool(unpaid)
    assert last.subject.startswith("Batch paid") == (not unpaid)


def test_a_second_sender_at_the_same_moment_sends_nothing(world, acme, mail_server):
    def meanwhile(message, proceed):
        members = [item.due_work.split("|")[3] for item in world.dynamodb.items() if item.pk.startswith("mail-")]
        send_mail.send_due(Queue("mail", acme.id), members)
        return proceed()

    mail_server.around = meanwhile
    acme.pay()
    world.run()

    assert list(message_ids().values()) == [1, 1]


@pytest.mark.parametrize("nth_write", ["store", "claim", "result"])
@pytest.mark.parametrize("lost_in_a_row", [1, 3])
def test_lost_store_replies_repeat_nothing(world, acme, receivers, nth_write, lost_in_a_row):
    """Three in a row is more than the client retries, so the write lands and its caller gets an error."""
    first_lost = ["store", "claim", "result"].index(nth_write)
    landed = Counter()

    def lose(attempt, proceed):
        outcome = proceed()
        if attempt.is_write and is_ours(attempt):
            landed[attempt.keys[0]] += 1
            if first_lost < landed[attempt.keys[0]] <= first_lost + lost_in_a_row:
                raise lost_reply()
        return outcome

    add(acme)
    world.dynamodb.around = lose
    acme.pay()
    world.run()
    for _ in range(3):
        world.tick(40)

    assert list(message_ids().values()) == [1, 1]
    assert by_id(receivers.events(URL)) == by_id(acme.events())


def test_a_crash_at_any_step_loses_nothing_and_repeats_only_under_the_same_id(world, mail_server, receivers):
    def step(proceed):
        if next(steps) == fatal:
            raise Crash
        outcome = proceed()
        if next(steps) == fatal:
            raise Crash
        return outcome

    mail_server.around = receivers.around = lambda _, proceed: step(proceed)
    world.dynamodb.around = lambda attempt, proceed: (
        step(proceed) if attempt.is_write and is_ours(attempt) else proceed()
    )
    acme = world.new_company()
    add(acme, eventTypes=["batch.completed"])
    for fatal in range(100):
        steps = itertools.count()
        crashed = False
        acme.pay()
        try:
            world.run(5)
        except Crash:
            crashed = True
            world.redis.flushall()
            world.messages.clear()
            world.tick(50)
            world.tick(50)
        assert len(message_ids()) == 2 * (fatal + 1)
        assert len({event["id"] for event in receivers.events(URL)}) == fatal + 1
        if not crashed:
            break

    assert fatal == 18


def test_an_advice_that_may_have_gone_before_a_crash_is_corrected(world, acme, mail_server):
    def die_after_sending(message, proceed):
        proceed()
        raise Crash

    payment = acme.pay(vendor=acme.vendor(email=VENDOR))
    mail_server.around = die_after_sending
    with pytest.raises(Crash):
        world.run()
    mail_server.around = lambda message, proceed: proceed()

    send_back(world, payment, "DELIVERY", "R03")
    for _ in range(4):
        world.tick(31)

    assert [subject.split()[0] for subject in subjects(VENDOR)] == ["Remittance", "Correction:"]


def test_an_alert_reaches_staff_while_dynamodb_is_away(world):
    def away(attempt, proceed):
        raise lost_reply()

    world.dynamodb.around = away
    send_to_staff("DynamoDB is away", "Look")

    assert subjects("operations@billpay.example") == ["DynamoDB is away"]


def test_mail_and_webhooks_together_cost_under_two_write_units_a_payment(world, acme, receivers):
    add(acme)
    acme.batch(*(acme.instruction(vendor=acme.vendor()) for _ in range(100)))
    world.dynamodb.forget_calls()

    world.run()

    assert (len(mail.outbox), len(receivers.taken[URL])) == (101, 501)
    assert sum(call.write_units for call in world.dynamodb.calls if is_ours(call)) < 200
