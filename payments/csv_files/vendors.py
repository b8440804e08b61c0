"""A vendor list: one row per vendor, keyed by the company's own id for it."""

import re
from typing import NamedTuple

from django.core.exceptions import ValidationError
from django.core.validators import validate_email

from core.problems import invalid
from core.spreadsheets import Column, Row, Table, read_table
from core.spreadsheets.cells import fold, identifier_of, restore_digits, text_of
from payments.bank_numbers import check_account_number, check_routing_number
from payments.csv_files.addresses import check_country, parse_state, parse_zip
from payments.csv_files.totals import is_total_label
from rails.transfers import Address, BankAccount

MAX_ROWS = 50_000
VENDOR_ID_HEADERS = (
    "Vendor ID, Vendor Number, VendorNum, Vendor Code, Vendor External ID, Supplier ID, Supplier Number,"
    "Supplier Code, Payee ID, Payee Number"
)
VENDOR_NAME_HEADERS = (
    "Vendor, Supplier",
    "Vendor Name, Supplier Name, Vendor Display Name",
    "Payee, Payee Name, Pay To",
)

_ID = Column(VENDOR_ID_HEADERS, "External ID", "ID")
_NAME = Column("Name", *reversed(VENDOR_NAME_HEADERS), "Company Name, Company, Business Name", "Display Name")
_EMAIL = Column(
    "Email, Email Address, Vendor Email, Supplier Email, Main Email", "Remittance Email", "Contact Email", "Mail"
)
_ROUTING = Column(
    "Routing Number, Routing, Bank Routing Number, Bank Routing, ACH Routing Number, ACH Routing, ABA, ABA Number,"
    "ABA Routing Number, ABA Routing, Routing Transit Number, Routing/ABA, RTN"
)
_ACCOUNT = Column(
    "Bank Account Number, Bank Account, Bank Acct Number, Bank Acct, ACH Account Number",
    "Account Number, Acct Number",
    "Account, Acct",
)
_ACCOUNT_TYPE = Column("Bank Account Type", "Account Type, Acct Type")
_LINE1 = Column(
    "Address, Address 1, Address Line 1, Addr 1, Line 1, Street, Street 1, Street Address, Mailing Address,"
    "Remit Address, Billing Address"
)
_LINE2 = Column("Address 2, Address Line 2, Addr 2, Line 2, Street 2", "Suite")
_CITY = Column("City, Town")
_STATE = Column("State, ST, State/Province, State Code")
_ZIP = Column("ZIP, ZIP Code, Postal Code, Postcode, ZIP/Postal Code, ZIP+4")
_COUNTRY = Column("Country, Country Code")
_ADDRESS = (_LINE1, _LINE2, _CITY, _STATE, _ZIP)
_DETAILS = (_NAME, _EMAIL, _ROUTING, _ACCOUNT, *_ADDRESS)

_ACCOUNT_TYPES = {
    **dict.fromkeys(["checking", "business checking", "chk", "c"], "CHECKING"),
    **dict.fromkeys(["savings", "business savings", "saving", "sav", "s"], "SAVINGS"),
}
_DIGIT_GROUPING = re.compile(r"(?<=[0-9])[- ]+(?=[0-9])")
# A spreadsheet keeps 15 digits of a number and writes zeros for the rest.
_ROUNDED = re.compile(r"[1-9][0-9]{14}0+")

_parse_id = identifier_of(100)
_parse_name = text_of(200)
_parse_address_line = text_of(100)
_within_email_limit = text_of(254)


class VendorRow(NamedTuple):
    """A detail is None where the file does not give it."""

    row: int
    external_id: str
    name: str | None
    email: str | None
    account: BankAccount | None
    account_type_given: bool
    address: Address | None


def read_vendor_rows(content: bytes) -> list[VendorRow]:
    """Return each vendor once, in order, or raise a problem that lists the file's faults by row and column."""
    table = read_table(content, (_ID, *_DETAILS, _ACCOUNT_TYPE, _COUNTRY), [(_ID,), _DETAILS], MAX_ROWS)
    for row in table.rows_above:
        if _looks_like_a_vendor(table, row):
            table.refuse(row, _ID, "This looks like a vendor above the header; move it below, or delete the row")
    vendors: dict[str, VendorRow] = {}
    for row in table:
        if vendor := _read_vendor(table, row):
            first = vendors.setdefault(vendor.external_id, vendor)
            if first[1:] != vendor[1:]:
                table.refuse(row, _ID, f"Row {first.row} has the same ID with other details; keep one of the two rows")
    table.raise_faults()
    if not vendors:
        raise invalid("The file has no vendors below its header.")
    return list(vendors.values())


def _looks_like_a_vendor(table: Table, row: Row) -> bool:
    external_id = table.peek(row, _ID)
    if not external_id or external_id.endswith(":"):
        return False
    return (
        "@" in table.peek(row, _EMAIL)
        or any(table.peek(row, column)[:4].isdigit() for column in (_ROUTING, _ZIP))
        or (external_id[-1].isdigit() and " " not in external_id and bool(table.peek(row, _NAME)))
    )


def _read_vendor(table: Table, row: Row) -> VendorRow | None:
    if is_total_label(table.peek(row, _ID)) and not any(map(str.isalpha, table.peek(row, _NAME)[:200])):
        return None
    faults_before = len(table.faults)
    external_id = table.read(row, _ID, _parse_id, "The vendor's ID is missing; fill it in, or delete the row")
    name = table.read(row, _NAME, _parse_name)
    email = table.read(row, _EMAIL, _parse_email)
    account, account_type_given = _read_account(table, row)
    address = _read_address(table, row)
    if external_id is None or len(table.faults) > faults_before:
        return None
    if not (name or email or account or address) and (_NAME in table or len(row.cells) == 1):
        table.refuse(row, _ID, "This row has nothing but an ID; fill in the vendor's details, or delete the row")
        return None
    return VendorRow(row.number, external_id, name, email, account, account_type_given, address)


def _read_account(table: Table, row: Row) -> tuple[BankAccount | None, bool]:
    if not (table.peek(row, _ROUTING) or table.peek(row, _ACCOUNT)):
        return None, False
    missing = "A bank account needs both a routing number and an account number; give both or neither"
    routing_number = table.read(row, _ROUTING, _parse_routing_number, missing)
    account_number = table.read(row, _ACCOUNT, _parse_account_number, missing)
    account_type = table.read(row, _ACCOUNT_TYPE, _parse_account_type)
    if not (routing_number and account_number):
        return None, False
    return BankAccount(routing_number, account_number, account_type or "CHECKING"), account_type is not None


def _read_address(table: Table, row: Row) -> Address | None:
    if not any(table.peek(row, column) for column in _ADDRESS):
        return None
    missing = "An address needs a street, city, state and ZIP code, each in its own column; give all or none"
    line1 = table.read(row, _LINE1, _parse_address_line, missing)
    line2 = table.read(row, _LINE2, _parse_address_line)
    city = table.read(row, _CITY, _parse_address_line, missing)
    state = table.read(row, _STATE, parse_state, missing)
    postal_code = table.read(row, _ZIP, lambda text: parse_zip(text, state), missing)
    table.read(row, _COUNTRY, check_country)
    if not (line1 and city and state and postal_code):
        return None
    return Address(line1=line1, line2=line2, city=city, state=state, postal_code=postal_code)


def _parse_email(text: str) -> str:
    try:
        validate_email(_within_email_limit(text))
    except ValidationError:
        raise ValueError("This is not a mail address; give one address, or leave the cell empty") from None
    return text


def _parse_routing_number(text: str) -> str:
    digits = _DIGIT_GROUPING.sub("", fold(restore_digits(text)))
    if len(digits) != 8:
        return check_routing_number(digits)
    try:
        return check_routing_number("0" + digits)
    except ValueError:
        raise ValueError("A routing number has nine digits, and the one missing here is not a leading zero") from None


def _parse_account_number(text: str) -> str:
    text = restore_digits(text)
    if _ROUNDED.fullmatch(text):
        raise ValueError(
            "A spreadsheet may have replaced the digits after the 15th with zeros; "
            "check the number, and write it with a hyphen in it to show that it is whole"
        )
    return check_account_number(_DIGIT_GROUPING.sub("", text))


def _parse_account_type(text: str) -> str:
    if account_type := _ACCOUNT_TYPES.get(fold(text).rstrip(".")):
        return account_type
    raise ValueError("The account type must be Checking or Savings")
