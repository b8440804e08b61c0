"""The promises, checked at rest.

The model uses none of the product's rules. It compares what the client asked and was told with what the
providers, the books, the mail server and the webhook receiver hold. Each check yields what it finds wrong.
"""

import traceback

from tests.simulation.model import bills, books, cash, destinations, endings, messages, movements, privacy, verification


def unexpected_errors(simulation):
    for error in simulation.errors[:3]:
        yield "".join(traceback.format_exception(error, limit=-4, chain=False))


def _errors(facts):
    return unexpected_errors(facts.simulation)


def _false_alarms(facts):
    return [line for line in facts.simulation.logs if "restore.noticed" in line]


_PROMISES = {
    "money moves at most once": (
        movements.once_each,
        movements.debts_are_true,
        movements.only_as_asked,
        movements.one_payment_per_intent,
        bills.each_bill_once,
        verification.deposits_go_once,
        verification.only_verified_accounts_are_debited,
    ),
    "money goes only where it should": (
        destinations.leaves_where_it_arrived,
        destinations.goes_to_the_right_payee,
        destinations.goes_by_the_method_asked,
    ),
    "nothing accepted is forgotten": (
        endings.finished,
        endings.can_be_found,
        endings.every_date_came_up,
        bills.held_for_a_reason,
    ),
    "unknown is not failed": (endings.status_is_true, endings.checks_end_as_the_bank_says),
    "one meaning": (messages.events_agree, messages.statement_agrees, messages.mail_is_true),
    "books follow money": (books.booked_once,),
    "a company sees only its own": (privacy.private,),
    "one company's money never pays another's bills": (
        cash.ledger_agrees,
        cash.cards_are_covered,
        cash.debits_are_released_first,
        cash.neighbour_is_paid,
    ),
    "only a restore is taken for one": (_false_alarms,),
    "no unexpected error": (_errors,),
}


def broken_promises(facts):
    return [f"{promise}: {how}" for promise, checks in _PROMISES.items() for check in checks for how in check(facts)]
