import pytest

from core import cases
from core.models import Case
from rails import gateway, inbound
from rails.files import acknowledgements, exchange, messages
from rails.models import AchFile
from rails.transfers import Rail, State
from tests.rails.file_bank import add_file_channel, answer_records
from tests.rails.transfer_requests import ask, request_of

NAME = "files-20270105-A.ach"
PDF = "%PDF-1.7\n%\xe2\xe3\xcf\xd3\nstream\n" + "".join(map(chr, range(256)))
WORDINGS = {
    "ACCEPTED": [
        f"File {NAME} has been accepted for processing.\r\nPlease do not reply.",
        f"FILE NAME: {NAME.upper()}\nFILE STATUS:   ACCEPTED WITH NO ERRORS\nTOTAL DEBITS: 125.00",
        f"Your ACH file {NAME} was received and accepted.\nEntries accepted: 3\nEntries rejected: 0",
        f"{NAME},ACCEPTED\nRejected amount: $0.00\nErrors: none",
        f"{NAME} processed successfully. 0 items rejected.",
    ],
    "REJECTED": [
        f"File {NAME} was rejected because its hash is wrong.",
        f"File name: {NAME}\nStatus: REJECTED\nEntries accepted: 0\nReason: over the daily limit",
        f"{NAME}: REJECTED - invalid immediate origin",
        f"FILE REJECTED\n{NAME}\nBatch 2 is out of balance",
    ],
    "TROUBLE": [
        f"{NAME}\nFILE PENDED WITH FILE LEVEL ERRORS",
        f"File {NAME} accepted with 1 batch rejected",
        f"File {NAME} accepted\nEntries rejected: 10",
        f"File {NAME} accepted\nAccepted 0 rejected 3",
        f"File {NAME} was not accepted",
        f"File {NAME} was not rejected",
        f"File {NAME} was rejected as a duplicate",
        f"File {NAME} rejected. It was already processed.",
        f"File {NAME} rejected entries: 2",
        f"File {NAME} was rejected for 2 of its entries",
        f"File {NAME} was rejected on 2 entries",
        f"Entry 3 in file {NAME} was rejected",
        f"{NAME}\nBatch 2\nStatus: rejected",
        f"{NAME}\nJane Doe, $5.00\nStatus: rejected\nJohn Doe, $7.00\nStatus: rejected",
        f"{NAME},REJECTED,091000010000007",
    ],
    "UNKNOWN": [f"File {NAME} received", f"We will write once {NAME} is accepted", "Closed on Monday."],
}


@pytest.mark.parametrize(("meaning", "text"), [(key, text) for key, texts in WORDINGS.items() for text in texts])
def test_only_wording_with_one_meaning_is_understood(meaning, text):
    assert (messages.is_message(text), messages.meaning_of(text).name) == (True, meaning)


def test_no_part_of_a_return_file_is_taken_for_a_message():
    whole = answer_records("R01", trace="091000010000007", account="123").decode()
    parts = [whole[:length] for length in range(len(whole))]

    assert not any(map(messages.is_message, [*parts, f"Your returns:\n{whole}", "-----BEGIN PGP MESSAGE-----"]))


def test_staff_are_shown_no_account_number():
    assert messages.masked(f"{NAME} 2027-01-05: 55501234567, 12500.00") == f"{NAME} 2027-01-05: …4567, 12500.00"
    assert messages.masked("091000010000007 555012345678901", {"091000010000007"}) == "091000010000007 …8901"


@pytest.fixture
def exchange_with(providers, file_bank, time, notices, monkeypatch):
    """Sends a debit. Returns a function that gives its state and the open cases a week after the bank's files."""
    monkeypatch.setattr(inbound, "_rejection_handlers", [])

    def start(**settings):
        channel = add_file_channel(file_bank.settings, settings=settings)
        request = request_of(Rail.ACH_DEBIT)
        gateway.send("files", request)
        time.advance(hours=2)
        exchange.run(channel)

        def after(files):
            for name, text in files.items():
                (file_bank.outbox / name).write_bytes(text.encode("latin-1"))
            time.advance(days=7)
            exchange.run(channel)
            return ask("files", request).state, sorted(case.kind for case in Case.objects.filter(closed_at=None))

        return after

    return start


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a.txt": f"File {NAME} accepted"}, (State.SETTLED, [])),
        ({f"ACK_{NAME}.txt": "Status: rejected"}, (State.DECLINED, ["file_rejected"])),
        ({"a.txt": "Closed on Monday."}, (State.SETTLED, ["bank_message"])),
        ({"a.txt": "File files-20270105-B.ach rejected"}, (State.SETTLED, ["bank_message"])),
        ({"a.txt": f"File {NAME} received"}, (State.SETTLED, ["bank_message"])),
        ({"a.txt": "FILE ID MODIFIER: A\nFILE STATUS: REJECTED"}, (State.PENDING, ["file_in_question"])),
        ({"a.txt": f"File {NAME} suspended"}, (State.PENDING, ["file_in_question"])),
        ({"a.txt": f"{NAME} accepted", "b.txt": f"{NAME} rejected"}, (State.PENDING, ["file_in_question"])),
    ],
)
def test_the_banks_text_decides_where_it_is_clear_and_otherwise_goes_to_a_person(exchange_with, files, expected):
    assert exchange_with()(files) == expected


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("holidays.pdf", PDF, (State.SETTLED, ["bank_message"])),
        ("logo", "\x89PNG\r\n\x1a\n\x00\x81", (State.SETTLED, ["bank_message"])),
        ("fees.xlsx", "PK\x03\x04\x00\x81[Content_Types].xml", (State.SETTLED, ["bank_message"])),
        ("plain.pdf", f"%PDF-1.4\nFile {NAME} rejected", (State.SETTLED, ["bank_message"])),
        (f"{NAME}.pdf", PDF, (State.SETTLED, ["bank_message"])),
        (f"REJECTED_{NAME}.pdf", PDF, (State.PENDING, ["file_in_question"])),
        # Any of these may hold returns.
        ("returns.pdf", f"{PDF}799R01091000010000007", (State.PENDING, ["faulty_return_file"])),
        ("returns.zip", "PK\x03\x04\x00\x81returns.ach", (State.PENDING, ["faulty_return_file"])),
        ("garbled.pdf", "\x85\x01\x0c\x03\x81\x00\x8d", (State.PENDING, ["faulty_return_file"])),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isprintable() else "",
)
def test_a_document_stops_nothing_but_what_may_be_a_return_file_does(exchange_with, name, content, expected):
    assert exchange_with()({name: content}) == expected


def test_closing_the_case_of_an_unreadable_file_lets_settlement_go_on(exchange_with):
    after = exchange_with()
    after({"returns.gpg": "\x85\x01\x0c\x03\x81\x00\x8d"})
    case = Case.objects.get()
    assert "Nothing settles on files until this case is closed" in case.summary

    cases.close_by_hand(case, resolution="It holds no returns.", actor="ann", comes_back=False, is_dismissed=False)

    assert after({}) == (State.SETTLED, [])


@pytest.mark.parametrize("by_staff", [False, True])
def test_nothing_settles_without_the_acknowledgement_of_a_bank_that_gives_them(exchange_with, by_staff):
    after = exchange_with(acknowledges_within_hours=4)
    assert after({}) == (State.PENDING, ["file_not_acknowledged"])

    if by_staff:
        acknowledgements.acknowledge(AchFile.objects.get(), actor="ann", reason="By phone.")

    assert after({} if by_staff else {"a.txt": f"File {NAME} accepted"}) == (State.SETTLED, [])
