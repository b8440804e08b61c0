"""For each route and console action that writes: how to set the scene, and a request that then succeeds.

A new one needs a line here, unless it is an API route that succeeds on `Belongings` as they stand.
"""

import base64
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple
from unittest import mock

from django.contrib.auth.models import Group, User
from django.core.files.uploadedfile import SimpleUploadedFile

from bookkeeping.models import BookBill, Connection
from companies.models import ApiKey, Membership
from core import cases, encryption
from core.models import Authenticator, Case
from ledger.models import Payout
from lifecycle import kill_switch
from notifications.models import WebhookEndpoint
from payments.models import BlockedAccount, FundingSource
from rails import gateway
from rails.files import transmission
from rails.models import AchFile, Channel, ReceivedFile
from tests.bookkeeping.books import Books
from tests.console.client import hidden_fields, page_of
from tests.ledger.test_reserve import pass_days
from tests.payments.services.test_staff_resolutions import go_silent
from tests.rails.file_bank import SETTINGS, add_file_channel, answer_records
from tests.support.driver import ROUTING_NUMBER, ok

RETURN_FILE = answer_records("R01", trace="091000010000001", account="1234")
ACCOUNT = {"routing_number": ROUTING_NUMBER, "account_number": "44556677"}
PASSWORD = "another long password"


class Scene:
    """Things in the states that writes act on, each made when it is first asked for."""

    def __init__(self, world, owned):
        self.world = world
        self.owned = owned
        self.company = owned.company

    def change_company(self, **fields):
        ok(self.world.operator.patch(f"/ops/v1/companies/{self.company.id}", json=fields))

    def settle(self, payment):
        self.world.run()
        return payment

    def draft(self):
        return self.company.batch(self.company.instruction(), submit=False)["payments"][0]

    def held(self):
        self.change_company(approvalThresholdCents=0)
        return self.company.pay()

    def declined(self):
        return self.settle(self.company.pay(source=self.company.card("card_insufficient_funds")))

    def aborted_replacement(self):
        later = {"fundingSourceId": self.company.bank, "payDate": "2027-04-01"}
        replacement = ok(self.company.api.post(f"/payments/{self.declined()['id']}/reschedule", later))
        ok(self.company.api.post(f"/batches/{replacement['batchId']}/abort"))
        return replacement

    def returned(self):
        return self.settle(self.company.pay(vendor=self.company.vendor("900000003")))

    def corrected(self):
        payment = self.returned()
        self.company.edit_account(payment["vendorId"], "44556677")
        return payment

    def refund_failed(self):
        payment = self.returned()
        self.world.providers.return_transfer(self.world.transfers(payment, "REFUND")[0]["id"], "R16")
        self.world.providers.deliver_webhooks()
        return payment

    def funded(self):
        self.change_company(fundingHoldDays=2)
        return self.settle(self.company.pay())

    def unanswered(self):
        go_silent(self.world, "FUNDING", taken=True)
        return self.settle(self.company.pay())

    def owing(self):
        self.world.providers.return_transfer(self.world.transfers(self.owned.payment, "FUNDING")[0]["id"], "R01")
        self.world.providers.deliver_webhooks()
        return self.owned.payment

    def reimbursement_failed(self):
        payment = self.owing()
        ok(self.world.operator.post(f"/ops/v1/payments/{payment['id']}/collect"))
        for kind in ("DELIVERY", "REIMBURSEMENT"):
            self.world.run()
            self.world.providers.return_transfer(self.world.transfers(payment, kind)[0]["id"], "R16")
            self.world.providers.deliver_webhooks()
        return payment

    def unverified(self):
        """Return a funding source that waits for its deposits, and their amounts."""
        source = self.company.bank_account("93001122")
        return source, FundingSource.objects.get(pk=source).micro_deposits.amounts_cents

    def disconnected(self):
        ok(self.company.api.delete("/quickbooks"))
        return self.company.id

    def open_bill(self, vendor_name):
        Books(self.company).enter(vendor_name, {"OPEN-1": 5_00})
        ok(self.company.api.post("/quickbooks/sync"))
        self.world.run()
        return BookBill.objects.get(number="OPEN-1")

    def paused_template(self):
        template = self.owned.ids["recurring-templates"]
        ok(self.company.api.post(f"/recurring-templates/{template}/pause"))
        return template

    def disabled_endpoint(self):
        WebhookEndpoint.objects.update(disabled_at=self.world.now)
        return self.owned.ids["webhook-endpoints"]

    def undelivered_endpoint(self):
        """It has an event that waits for its first attempt."""
        self.draft()
        while not self.company.api.all(f"/webhook-endpoints/{self.endpoint}/deliveries", status="PENDING"):
            self.world.run_message(self.world.messages.popleft())
        return self.endpoint

    @property
    def endpoint(self):
        return self.owned.ids["webhook-endpoints"]

    def payout(self):
        self.settle(self.company.pay(source=self.company.card()))
        with mock.patch.object(gateway, "inbound_credits", lambda *_, **__: ()):
            pass_days(self.world, 4)
        return Payout.objects.get().pk

    def case(self):
        cases.open_case(kind="transfer_stuck", subject="x", summary="Stuck", company_id=self.company.id)
        return Case.objects.get(subject="x").pk

    def block(self):
        return BlockedAccount.objects.create(company_id=self.company.id, fingerprint="f", reason="Closed").pk

    def channel(self, **fields):
        Channel.objects.filter(name="bank").update(**fields)
        return Channel.objects.get(name="bank").pk

    @cached_property
    def file_channel(self):
        channel = add_file_channel()
        self.settle(self.company.pay())
        return channel

    def file(self):
        (file,) = transmission.cut_now(self.file_channel, actor="test")
        transmission.download(file, actor="test")
        return file.pk

    def damaged_return_file(self):
        content = encryption.encrypt(base64.b64encode(RETURN_FILE[:150]).decode())
        return ReceivedFile.objects.create(name="files/returns.ach", content=content, fault="It is cut short.").pk

    def user(self, *, has_authenticator=False):
        user = User.objects.create_user("someone", is_staff=True)
        if has_authenticator:
            Authenticator.objects.create(user=user, confirmed=True)
        return user.pk

    def sweep_stopped(self):
        kill_switch.set_sweep_enabled(False, actor="test")


class Call(NamedTuple):
    """What differs from the request that `Belongings` would make."""

    ids: dict = {}
    options: dict = {}


def _on(payment):
    return Call({"payments": payment["id"], "batches": payment["batchId"]}, {"json": {}})


def _amounts_call(scene):
    source, amounts = scene.unverified()
    consent = {"name": "Pat Lee", "acceptedAt": "2027-03-01T12:00:00Z"}
    return Call({"funding-sources": source}, {"json": {"amountsCents": list(amounts), "authorization": consent}})


def _operators_replay(scene):
    scene.undelivered_endpoint()
    return Call()


API_CALLS: dict[str, Callable[[Scene], Call]] = {
    "POST /api/v1/batches/{id}/submit": lambda scene: _on(scene.draft()),
    "POST /api/v1/batches/{id}/approve": lambda scene: _on(scene.held()),
    "POST /api/v1/batches/{id}/reject": lambda scene: _on(scene.held()),
    "POST /api/v1/batches/{id}/abort": lambda scene: _on(scene.draft()),
    "POST /api/v1/batches/{id}/reschedule": lambda scene: _on(scene.declined()),
    "PATCH /api/v1/payments/{id}": lambda scene: Call({"payments": scene.draft()["id"]}),
    "POST /api/v1/payments/{id}/reschedule": lambda scene: _on(scene.declined()),
    "POST /api/v1/payments/{id}/reissue": lambda scene: _on(scene.corrected()),
    "POST /api/v1/payments/{id}/refunds": lambda scene: _on(scene.funded()),
    "POST /api/v1/recurring-templates/{id}/resume": lambda scene: Call(
        {"recurring-templates": scene.paused_template()}
    ),
    "POST /api/v1/webhook-endpoints/{id}/replay": lambda scene: Call(
        {"webhook-endpoints": scene.undelivered_endpoint()}
    ),
    "POST /ops/v1/webhook-endpoints/{id}/replay": _operators_replay,
    "PATCH /api/v1/quickbooks/mapping": lambda scene: Call(options={"json": {"cardAccountId": None}}),
    "PUT /ops/v1/flags/{name}": lambda scene: Call(options={"json": {"everyone": False}}),
    "POST /ops/v1/payments/{id}/collect": lambda scene: Call({"payments": scene.owing()["id"]}),
    "POST /ops/v1/payments/{id}/write-off": lambda scene: Call({"payments": scene.owing()["id"]}),
    "POST /ops/v1/payouts/{id}/confirm": lambda scene: Call(
        options={"url": f"/ops/v1/payouts/{scene.payout()}/confirm"}
    ),
    "POST /api/v1/funding-sources/{id}/verify": _amounts_call,
    "POST /ops/v1/funding-sources/{id}/verify": lambda scene: Call({"funding-sources": scene.unverified()[0]}),
    "POST /ops/v1/return-files": lambda scene: Call(options={"content": RETURN_FILE}),
}


class Form(NamedTuple):
    page: str
    # What is typed in. A function of the form's page gives what depends on it.
    values: dict | Callable = {}
    # What is sent first, to reach the form.
    first_step: dict | None = None


def _page(section):
    return lambda item=None, **values: Form(f"/admin/{section}/" + (f"{item}/" if item else ""), values)


def _payment(payment, **values):
    return Form(page_of(payment), values)


def _batch(payment, **values):
    return Form(page_of({"id": payment["batchId"]}), values)


def _first_choice(name):
    return lambda page: {name: page.context["forms"][0].fields[name].choices[0][0]}


def _bill_run(scene):
    file = SimpleUploadedFile("bills.csv", b"Vendor,Bill number,Amount\nVendor 1,77,90.00\n")
    first_step = {"file": file, "funding_source_id": scene.company.bank, "delivery_method": "ACH"}
    return _company(scene.company.id)._replace(values=hidden_fields, first_step=first_step)


def _vendor_list(scene):
    file = SimpleUploadedFile("vendors.csv", b"Vendor ID,Name\nV-9,Paper Co\n")
    return _company(scene.company.id)._replace(first_step={"file": file})


def _open_bills(scene):
    bill = scene.open_bill("Vendor 1")
    first_step = {"bills": [bill.pk], "funding_source_id": scene.company.bank, "delivery_method": "ACH"}
    return _connection(bill.connection_id)._replace(first_step=first_step)


def _new_template(scene):
    terms = {"funding_source_id": scene.company.bank, "delivery_method": "ACH", "frequency": "MONTHLY"}
    first_step = terms | {"start_date": "2027-04-01", "vendor_1": scene.owned.vendor, "amount_1": "5"}
    return _company(scene.company.id)._replace(first_step=first_step)


def _amounts_form(scene):
    source, (first, second) = scene.unverified()
    return _source(source, first=first, second=second, holder="Pat Lee", accepted_on="2027-03-01")


def _rejected_entry(scene):
    file = AchFile.objects.get(pk=scene.file())
    return _file(file.pk, trace_numbers=file.entries.first().trace_number)


_company = _page("companies/company")
_vendor = _page("payments/vendor")
_source = _page("payments/fundingsource")
_template = _page("lifecycle/recurringtemplate")
_endpoint = _page("notifications/webhookendpoint")
_connection = _page("bookkeeping/connection")
_channel = _page("rails/channel")
_file = _page("rails/achfile")
_sweeps = _page("lifecycle/sweeprun")
_settings = _page("core/runtimesettings")
_user = _page("auth/user")
_group = _page("auth/group")
_case = _page("core/case")
_person = _page("companies/membership")

CONSOLE_FORMS: dict[str, Callable[[Scene], Form]] = {
    "approve_payment": lambda scene: _payment(scene.held()),
    "reject_payment": lambda scene: _payment(scene.held()),
    "abort_payment": lambda scene: _payment(scene.draft()),
    "reschedule_payment": lambda scene: _payment(scene.declined(), funding_source_id=scene.company.bank),
    "reissue_payment": lambda scene: _payment(scene.corrected()),
    "recall_payment": lambda scene: _payment(scene.funded()),
    "refund_again": lambda scene: _payment(scene.refund_failed()),
    "resolve_transfer": lambda scene: _payment(scene.unanswered(), went_through="yes"),
    "ask_again": lambda scene: _payment(scene.owned.payment),
    "book_again": lambda scene: _payment(scene.owned.payment),
    "replay_message": lambda scene: Form(page_of(scene.owned.payment), _first_choice("message")),
    "collect_debt": lambda scene: _payment(scene.owing(), funding_source_id=scene.company.bank, authorization="Letter"),
    "write_off_debt": lambda scene: _payment(scene.owing()),
    "reimburse_again": lambda scene: _payment(scene.reimbursement_failed()),
    "record_reserve": lambda scene: _page("console/money")(channel="bank", amount="5", reference="Wire 1"),
    "approve_batch": lambda scene: _batch(scene.held()),
    "reject_batch": lambda scene: _batch(scene.held()),
    "submit_batch": lambda scene: _batch(scene.draft()),
    "abort_batch": lambda scene: _batch(scene.draft()),
    "reschedule_batch": lambda scene: _batch(scene.declined(), funding_source_id=scene.company.bank),
    "reschedule_aborted": lambda scene: _batch(scene.aborted_replacement(), funding_source_id=scene.company.bank),
    "upload_bill_run": _bill_run,
    "import_vendors": _vendor_list,
    "reconcile": lambda scene: _case(),
    "close_case": lambda scene: _case(scene.case()),
    "add_company": lambda scene: _company(name="Other", email="ap@other.example"),
    "change_company": lambda scene: _company(scene.company.id, name="Other"),
    "set_company_flag": lambda scene: _company(scene.company.id, flag="stale_sweep", state="off"),
    "invite_person": lambda scene: _company(scene.company.id, name="Clerk", email="c@example.com", roles=["submit"]),
    "reset_login": lambda scene: _person(Membership.objects.get(name="Spare").pk),
    "remove_person": lambda scene: _person(Membership.objects.get(name="Spare").pk),
    "issue_key": lambda scene: _company(scene.company.id, name="Key", roles=["read"]),
    "revoke_key": lambda scene: _page("companies/apikey")(ApiKey.objects.get(name="Spare").pk),
    "add_vendor": lambda scene: _company(scene.company.id, name="New", **ACCOUNT),
    "change_vendor": lambda scene: _vendor(scene.owned.vendor, **ACCOUNT),
    "add_funding_source": lambda scene: _company(
        scene.company.id, kind="CREDIT_CARD", name="Visa", card_token="card_ok_2"
    ),
    "disable_funding_source": lambda scene: _source(scene.company.bank),
    "enter_deposit_amounts": _amounts_form,
    "verify_funding_source": lambda scene: _source(scene.unverified()[0], reference="Bank letter"),
    "block_account": lambda scene: _company(scene.company.id, **ACCOUNT),
    "block_held_account": lambda scene: _vendor(scene.owned.vendor),
    "lift_block": lambda scene: _page("payments/blockedaccount")(scene.block()),
    "make_template": _new_template,
    "pause_template": lambda scene: _template(scene.owned.ids["recurring-templates"]),
    "resume_template": lambda scene: _template(scene.paused_template()),
    "cancel_template": lambda scene: _template(scene.owned.ids["recurring-templates"]),
    "enable_endpoint": lambda scene: _endpoint(scene.disabled_endpoint()),
    "delete_endpoint": lambda scene: _endpoint(scene.endpoint),
    "replay_undelivered": lambda scene: _endpoint(scene.undelivered_endpoint()),
    "replay_webhook": lambda scene: _endpoint(scene.endpoint, delivery=scene.owned.ids["deliveries"]),
    "sync_quickbooks": lambda scene: _connection(Connection.objects.get().pk),
    "connect_quickbooks": lambda scene: _company(scene.disconnected()),
    "reconnect_quickbooks": lambda scene: _connection(Connection.objects.get().pk),
    "map_quickbooks_accounts": lambda scene: _connection(Connection.objects.get().pk, expense_account_id=""),
    "import_quickbooks_vendors": lambda scene: _connection(scene.open_bill("Paper Co").connection_id),
    "link_quickbooks_vendor": lambda scene: _connection(
        scene.open_bill("Paper Co").connection_id, theirs="Paper Co", ours=scene.owned.vendor
    ),
    "pay_open_bills": _open_bills,
    "disconnect_quickbooks": lambda scene: _connection(Connection.objects.get().pk),
    "add_channel": lambda scene: _channel(
        name="new", adapter="nacha", rails=["ACH_DEBIT", "ACH_CREDIT"], **SETTINGS | {"cut_offs": "16:30"}
    ),
    "change_channel": lambda scene: _channel(scene.channel(), priority=7),
    "pause_channel": lambda scene: _channel(scene.channel()),
    "resume_channel": lambda scene: _channel(scene.channel(paused=True)),
    "pin_channel": lambda scene: _channel(scene.channel()),
    "unpin_channel": lambda scene: _channel(scene.channel(pinned=True)),
    "refresh_channel": lambda scene: _channel(scene.channel()),
    "cut_files": lambda scene: _channel(scene.file_channel.pk),
    "download_file": lambda scene: _file(scene.file(), despite_warning=True),
    "confirm_file_sent": lambda scene: _file(scene.file()),
    "confirm_file_not_received": lambda scene: _file(scene.file()),
    "acknowledge_file": lambda scene: _file(scene.file()),
    "reject_file": lambda scene: _file(scene.file()),
    "reject_entries": _rejected_entry,
    "download_return_file": lambda scene: Form(f"/admin/rails/receivedfile/{scene.damaged_return_file()}/"),
    "upload_return_file": lambda scene: Form(
        "/admin/rails/receivedfile/", lambda _page: {"file": SimpleUploadedFile("returns.ach", RETURN_FILE)}
    ),
    "stop_sweep": lambda scene: _sweeps(),
    "start_sweep": lambda scene: _sweeps(scene.sweep_stopped()),
    "dry_run_sweep": lambda scene: _sweeps(),
    "run_sweep": lambda scene: _sweeps(),
    "change_settings": lambda scene: _settings(sweep_shard_count=9),
    "set_flag_default": lambda scene: _page("companies/companyflag")(flag="stale_sweep", percent=50),
    "add_user": lambda scene: _user(username="new", password=PASSWORD),
    "change_user": lambda scene: _user(scene.user(), email="someone@example.com"),
    "set_password": lambda scene: _user(scene.user(), password=PASSWORD),
    "unlock_user": lambda scene: _user(scene.user()),
    "issue_enrolment_link": lambda scene: _user(scene.user()),
    "reset_authenticator": lambda scene: _user(scene.user(has_authenticator=True)),
    "add_group": lambda scene: _group(name="Auditors"),
    "change_group": lambda scene: _group(Group.objects.create(name="Auditors").pk, name="Examiners"),
}
