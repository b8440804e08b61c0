"""Everything ends, and its status is the providers' truth."""

from more_itertools import map_reduce

from tests.simulation.model.facts import live

_RETRYABLE = {"ISSUER_DECLINED", "SKIPPED_AFTER_PRIOR_DECLINE", "NOT_PROCESSED"}


def finished(facts):
    if not facts.simulation.is_at_rest:
        due = [item["pk"]["S"] for item in facts.simulation.world.dynamodb.raw_items() if "due_at" in item]
        yield f"the system never comes to rest: {due}"
    yield from (f"{id} was acknowledged and is gone" for id in facts.client.seen if id not in facts.payments)
    stalls = ("transfer_stuck", "look_up_fails", "file_not_acknowledged", "file_not_sent")
    stalls += ("not_covered", "micro_deposits_stuck", "decision_not_carried_out")
    yield from (f"{id} still has a case {kind}" for kind, id in facts.cases if kind in stalls)
    for id, payment in facts.payments.items():
        if payment["status"] not in ("SETTLED", "FAILED", "ABORTED"):
            yield f"{id} is still {payment['status']}"
        if (earlier := payment["rescheduledFrom"]) and facts.payments[earlier]["rescheduledTo"] != id:
            yield f"{earlier} does not point to {id}, which replaces it"


def can_be_found(facts):
    searches = map_reduce(facts.payments, lambda id: facts.payments[id]["externalId"])
    for external_id, ids in searches.items():
        found = facts.api.all("/payments", externalId=external_id, includeFailedCards="true")
        if missed := set(ids) - {payment["id"] for payment in found}:
            yield f"a search for {external_id} misses {sorted(missed)}"


def every_date_came_up(facts):
    for template in facts.api.all("/recurring-templates"):
        made = {id for id, one in facts.payments.items() if one["externalId"].startswith("recurring")}
        batch_ids = {facts.payments[id]["batchId"] for id in made if not facts.payments[id]["rescheduledFrom"]}
        told = [event for event in facts.events if event["type"] == "recurring.occurrence_refused"]
        if batch_ids != set(template["batchIds"]) or len(told) != len(template["refused"]):
            yield f"{template['id']} does not list what it made and was refused"
        due = facts.client.dates_promised.get(template["id"], 0)
        if not facts.client.asked[template["id"]] and not due <= len(batch_ids) + len(told) <= 2:
            yield f"{template['id']} came up {len(batch_ids) + len(told)} times, not {due}"


def checks_end_as_the_bank_says(facts):
    if outstanding := facts.api.all("/checks/outstanding"):
        yield f"{[payment['id'] for payment in outstanding]} are still listed as outstanding checks"
    for id, payment in facts.payments.items():
        checks = [delivery for delivery in facts.moved[id, "DELIVERY"] if delivery["id"].startswith("check_")]
        if (payment["failureDetails"] or {}).get("type") == "CHECK_STOPPED" and (not checks or live(checks)):
            yield f"{id} is said to have a stopped check, and the bank has {checks}"
        if any(check["traceNumber"] != (payment["check"] or {}).get("number") for check in checks):
            yield f"{id} shows the check {payment['check']}, and the bank has {checks}"


def status_is_true(facts):
    for id, payment in facts.payments.items():
        fundings, deliveries, refunds = facts.of(id)
        status = payment["status"]
        failure = payment["failureDetails"] or {}
        if (status == "SETTLED") != bool(live(deliveries)):
            yield f"{id} is {status}, and its deliveries are {[transfer['status'] for transfer in deliveries]}"
        is_overruled = any(word.kind == "FUNDING" for word in facts.simulation.staff.words[id])
        if is_overruled and failure.get("stage") == "FUNDING":
            # A debit that turns up after all is refunded, which the check of the money sees to.
            fundings = []
        was_disputed = failure.get("code") == "charge_disputed" and payment["disputes"]
        if failure.get("stage") == "FUNDING" and live(fundings) and not was_disputed:
            yield f"{id} failed to be funded, yet the company was debited"
        if failure.get("type") == "NOT_PROCESSED" and live(fundings if failure["stage"] == "FUNDING" else deliveries):
            yield f"{id} is NOT_PROCESSED, yet a provider took it"
        if failure and failure["isRetryable"] != (failure["type"] in _RETRYABLE):
            yield f"{id} is wrong about being retryable"
        # A payment whose funding has begun is held only for an edit, or for replacing one that went out.
        is_needless = bool(payment["rescheduledFrom"]) and "POSSIBLE_DUPLICATE" in payment["pastHoldReasons"]
        was_edited = {"BANK_DETAILS_CHANGED", "PAYEE_CHANGED"} & set(payment["pastHoldReasons"])
        if payment["abortReason"] in ("EXPIRED", "REJECTED") and fundings and not (was_edited or is_needless):
            yield f"{id} is {payment['abortReason']}, yet a provider had it"
        if payment["abortReason"] == "REQUESTED" and (live(fundings) or not facts.was_asked("abort", payment)):
            yield f"{id} was aborted unasked, or debited all the same"
        if payment["refundedCents"] != sum(transfer["amountCents"] for transfer in live(refunds)):
            yield f"{id} is wrong about its refund"
        may_reopen = any(word.kind == "DELIVERY" for word in facts.simulation.staff.words[id])
        if ({"ABORTED"} if may_reopen else {"FAILED", "ABORTED"}) & set(facts.client.seen.get(id, ())) - {status}:
            yield f"{id} was shown as ended for good, and is now {status}"
