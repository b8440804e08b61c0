from functools import partial
from types import SimpleNamespace

import httpx
import pytest
from click.testing import CliRunner

from settings.cli import main
from terminal import client, connection, following
from tests.portal.client import Person
from tests.sandbox.paying import key_of
from tests.support.driver import application_in_test_transaction, ok
from tests.support.samples import CHECKOUT
from tests.support.workbooks import workbook

EXAMPLES = CHECKOUT / "examples"


class Terminal:
    """Runs `billpay pay` against the world, whose time passes while the command pauses."""

    def __init__(self, company, directory):
        self.company = company
        self.directory = directory
        self.server = httpx.WSGITransport(application_in_test_transaction)
        self.answer = self.server.handle_request

    def file(self, content, name="bills.csv"):
        path = self.directory / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def bill(self, heading="Amount"):
        self.company.vendor(externalId="V1")
        return self.file(f"Vendor ID,Invoice Number,{heading}\nV1,A-1,10.00\n")

    def pay(self, *arguments, typed=None, **variables):
        variables = {"BILLPAY_URL": "http://localhost", "BILLPAY_API_KEY": key_of(self.company)} | variables
        command = ["pay", *map(str, arguments)]
        return CliRunner().invoke(main, command, typed, variables, catch_exceptions=False, color=True)

    def batches(self):
        return self.company.api.all("/batches")


@pytest.fixture
def terminal(world, acme, tmp_path, monkeypatch):
    terminal = Terminal(acme, tmp_path)
    transport = httpx.MockTransport(lambda request: terminal.answer(request))
    in_process = SimpleNamespace(**vars(httpx) | {"Client": partial(httpx.Client, transport=transport)})
    monkeypatch.setattr(connection, "httpx", in_process)
    clock = SimpleNamespace(monotonic=lambda: world.now.timestamp(), sleep=lambda _: world.run(2))
    monkeypatch.setattr(following, "time", clock)
    monkeypatch.setattr(client, "time", SimpleNamespace(sleep=lambda _: None))
    return terminal


def test_a_file_is_previewed_and_paid_once_whatever_the_options_of_a_second_run(terminal):
    files = (EXAMPLES / "bills.csv", "--vendors", EXAMPLES / "vendors.csv")

    first = terminal.pay(*files, typed="y\ny\n")
    second = terminal.pay(*files, "--method", "wire", "--yes")

    assert (first.exit_code, second.exit_code) == (0, 0)
    assert "Not paid: V-104." in first.output
    assert "Pay $9,568.02 from the bank account ending 0000? [y/N]" in first.output
    assert "Paid: 4 payments, $9,568.02" in first.output
    (batch,) = terminal.batches()
    assert f"already submitted, at 2027-03-10 15:00 UTC, as {batch['id']}. Nothing is paid twice." in second.output
    assert "Paid: 4 payments, $9,568.02" in second.output


@pytest.mark.parametrize(("options", "typed", "code"), [((), "n\n", 1), ((), "", 1), (("--dry-run", "--yes"), "", 0)])
def test_nothing_is_saved_or_paid_without_a_yes(terminal, options, typed, code):
    bills = terminal.bill()

    with_vendors = terminal.pay(bills, "--vendors", EXAMPLES / "vendors.csv", *options, typed=typed)
    alone = terminal.pay(bills, *options, typed=typed)

    assert (with_vendors.exit_code, alone.exit_code) == (code, code)
    assert "Nothing was paid." in alone.output
    assert (len(terminal.company.api.all("/vendors")), terminal.batches()) == (1, [])


def test_a_workbook_ends_with_what_was_paid_scheduled_held_and_failed(world, terminal):
    for number, account in enumerate([None, None, None, "900000003"]):
        terminal.company.vendor(account, externalId=f"V{number}")
    rows = [["V0", "A", 10, ""], ["V1", "B", 20, "2027-06-01"], ["V2", "1.194E+13", 30, ""], ["V3", "D", 40, ""]]
    bills = terminal.file(workbook([["Vendor ID", "Invoice Number", "Amount", "Pay Date"], *rows]), "bills.xlsx")
    started_at = world.now

    run = terminal.pay(bills, "--yes", "--wait", 600)

    assert run.exit_code == 3, run.output
    assert (world.now - started_at).total_seconds() < 60
    for line in ("Paid: 1 payment, $10", "Scheduled: 1 payment, $20", "Held: 1 payment, $30", "Failed: 1 payment, $40"):
        assert line in run.output
    assert run.output.count("damaged bill number") == 2


def test_the_link_to_a_held_batch_opens_for_the_companys_people_only(world, terminal):
    ok(world.operator.patch(f"/ops/v1/companies/{terminal.company.id}", json={"approvalThresholdCents": 0}))
    world.advance(2)
    approver = Person.of(terminal.company, "approve")
    outsider = Person.of(world.new_company(), "approve")

    link = terminal.pay(terminal.bill(), "--yes").output.split()[-1].removeprefix("http://localhost")

    assert "Approve the ticked payments" in approver.get(link, follow=True).text
    assert outsider.get(link).status_code == 404


def test_the_exit_code_tells_held_from_still_on_its_way(world, terminal):
    bills = terminal.bill()
    ok(world.operator.patch(f"/ops/v1/companies/{terminal.company.id}", json={"fundingHoldDays": 2}))
    world.advance(2)

    slow = terminal.pay(bills, "--yes", "--wait", 3)
    saved_again = terminal.pay(terminal.file(bills.read_text() + "\n"), "--yes")

    assert (slow.exit_code, saved_again.exit_code) == (5, 4)
    assert "On its way: 1 payment" in slow.output
    assert "possible duplicate" in saved_again.output


def test_a_refusal_names_the_option_that_corrects_the_column(terminal):
    terminal.company.vendor(externalId="V1")
    bills = terminal.file("Vendor ID,Invoice Number,Amount,Discount\nV1,A-1,10.00,1.00\n")

    refused = terminal.pay(bills, "--yes")
    corrected = terminal.pay(bills, "--column=Discount:deduction", "--dry-run")

    assert refused.exit_code == 1
    assert "--column=Discount:deduction" in refused.output
    assert "To pay: $9.00" in corrected.output


def test_one_of_several_bank_accounts_must_be_named(terminal):
    bills = terminal.bill()
    other = terminal.company.bank_account("22224321")

    assert f"--from {other}  the bank account ending 4321" in terminal.pay(bills, "--yes").output
    assert terminal.batches() == []
    assert "from the bank account ending 4321" in terminal.pay(bills, "--from", "4321", "--dry-run").output


def test_lost_answers_leave_the_outcome_unknown_and_the_next_run_finds_the_batch(terminal):
    def lose_the_answer(request):
        response = terminal.server.handle_request(request)
        if "Idempotency-Key" in request.headers:
            raise httpx.ReadTimeout("timed out")
        return response

    bills = terminal.bill()
    terminal.answer = lose_the_answer

    lost = terminal.pay(bills, "--yes")
    again = terminal.pay(bills, "--yes")

    assert (lost.exit_code, again.exit_code, len(terminal.batches())) == (5, 0, 1)
    assert "It is not known whether the file was accepted." in lost.output


def test_a_refusal_after_a_lost_answer_is_not_reported_as_nothing_paid(terminal):
    def revoke_after_accepting(request):
        if "Idempotency-Key" not in request.headers:
            return terminal.server.handle_request(request)
        terminal.server.handle_request(request)
        terminal.answer = lambda _: httpx.Response(401)
        return httpx.Response(502)

    terminal.answer = revoke_after_accepting

    run = terminal.pay(terminal.bill(), "--yes")

    assert (run.exit_code, "Nothing was paid" in run.output, len(terminal.batches())) == (5, False, 1)


def test_text_from_a_file_or_a_server_cannot_act_on_the_terminal(terminal):
    terminal.company.vendor(externalId="V1", name="Elm\x9b2J\u202e")
    bills = terminal.file("Vendor ID,Amount\nV1,10.00\n", "\x1b]0;x\x07.csv")
    previewed = terminal.pay(bills, "--dry-run").output
    problem = {"subCode": "X", "detail": "a\x1b[2J\rb\nPaid", "errors": []}
    terminal.answer = lambda _: httpx.Response(400, json=problem)
    refused = terminal.pay(bills).output

    assert r"Elm\x9b2J\u202e" in previewed
    assert previewed.replace("\n", "").isprintable()
    assert refused == "Error: a\\x1b[2J\\rb\\nPaid\n"


@pytest.mark.parametrize(
    ("variables", "error"),
    [
        ({"BILLPAY_URL": "http://pay.example"}, "Use https://"),
        ({"BILLPAY_URL": "pay.example"}, "The URL must look like"),
        ({"BILLPAY_URL": None}, "No sandbox is running"),
        ({"BILLPAY_API_KEY": None}, "Give the API key"),
        ({"BILLPAY_API_KEY": "bp_wrong"}, "This key is unknown"),
    ],
)
def test_a_wrong_url_or_key_is_explained(terminal, monkeypatch, variables, error):
    monkeypatch.chdir(terminal.directory)

    run = terminal.pay(EXAMPLES / "bills.csv", **variables)

    assert (run.exit_code, error in run.output) == (1, True)


def test_a_batch_is_found_by_its_key_only_in_its_own_company_and_with_no_other_filter(world, acme):
    batch = ok(acme.post_batch(acme.instruction(), key="run-1"))

    assert [found["id"] for found in acme.api.all("/batches", idempotencyKey="run-1")] == [batch["id"]]
    assert acme.api.all("/batches", idempotencyKey="run-2") == []
    assert world.new_company().api.all("/batches", idempotencyKey="run-1") == []
    assert acme.api.get("/batches", params={"idempotencyKey": "run-1", "status": "FAILED"}).status_code == 400
