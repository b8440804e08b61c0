"""The floor for a bill run: its own calls to DynamoDB and the bank, issued with no product around them.

The calls are recorded from a run in one process, then replayed through the same client libraries against a fresh
sandbox, the store's and the bank's side by side.
"""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import httpx
import increase
from botocore.session import Session

from benchmarks.product import Billpay
from benchmarks.timing import seconds
from core import dynamodb_client
from sandbox.launch import ports
from sandbox.providers.wire import Request

Calls = tuple[list[tuple[str, dict[str, Any]]], list[Request]]
_LONGEST_RUN_SECONDS = 120


def record(vendors: bytes, bills: bytes) -> Calls:
    """Return the calls from upload to all settled. Run it in a process of its own: it sets Django up for tests."""
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    import django
    from django.core.management import call_command

    django.setup()
    call_command("migrate", verbosity=0)
    from tests.support.driver import ok
    from tests.support.world import World

    store_calls: list[tuple[str, dict[str, Any]]] = []
    bank_calls: list[Request] = []
    with World().installed() as world:
        company = world.new_company()
        ok(company.api.post_csv("/vendors", vendors))

        def note_store_call(attempt: Any, proceed: Any) -> Any:
            store_calls.append((attempt.operation, json.loads(json.dumps(attempt.request))))
            return proceed()

        def note_bank_call(name: str, request: Request, proceed: Any) -> Any:
            bank_calls.extend([request] if name == "bank" else [])
            return proceed()

        world.dynamodb.around = note_store_call
        world.providers.around = note_bank_call
        batch = ok(company.api.post_csv("/batches", bills, fundingSourceId=company.bank))
        ok(company.approver.post(f"/batches/{batch['id']}/approve"))
        for _ in range(_LONGEST_RUN_SECONDS):
            world.run(1)
            if company.read(batch)["status"] == "SETTLED":
                break
    return store_calls, bank_calls


def replay(billpay: Billpay, calls: Calls) -> float:
    """Return the seconds that the calls take. The sandbox's workers must be stopped."""
    store_calls, bank_calls = calls
    session = Session()
    dynamodb_client.install(session)
    dynamodb = session.create_client(
        "dynamodb",
        "us-east-1",
        endpoint_url=ports.url(billpay.stack.child("dynamodb")["port"]),
        aws_access_key_id="dummy",
        aws_secret_access_key="dummy",
    )
    url = billpay.stack.data_dir.read("environment")["BILLPAY_SANDBOX_BANK_URL"]
    key = bank_calls[0].headers["authorization"].removeprefix("Bearer ")
    bank = increase.Increase(api_key=key, base_url=url, max_retries=0, http_client=httpx.Client(trust_env=False))

    def call_store() -> None:
        for operation, request in store_calls:
            dynamodb._make_api_call(operation, request)

    def call_bank() -> None:
        for call in bank_calls:
            if call.method == "POST":
                options: Any = {"idempotency_key": call.headers["idempotency-key"]}
                bank.post(call.path, cast_to=httpx.Response, body=json.loads(call.body), options=options)
            else:
                # The recorded ids and times name nothing here, so each read asks for as much of the newest.
                bank.get(
                    "/ach_transfers", cast_to=httpx.Response, options={"params": {"limit": 100 if call.query else 1}}
                )

    with ThreadPoolExecutor(2) as pool:
        return seconds(lambda: [done.result() for done in [pool.submit(call_store), pool.submit(call_bank)]])
