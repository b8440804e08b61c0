"""A statement as a CSV file."""

from datetime import datetime

from companies.models import Company
from core.money import to_dollars
from core.spreadsheets import write_csv
from payments.domain.statement_lines import FundingAccount, Line
from payments.domain.states import FundingMethod
from payments.queries.statements import Statement

_ACCOUNT_NAMES = {FundingMethod.BANK_ACCOUNT: "Bank account", FundingMethod.CREDIT_CARD: "Card"}
_HEADER = (
    "Date",
    "Time",
    "Kind",
    "Transfer",
    "Amount",
    "Amount Cents",
    "In Transit",
    "Payment ID",
    "Vendor",
    "Trace Number",
    "Reference",
    "Return Code",
    "Funding Source ID",
    "Funding Account",
    "Bill Numbers",
    "Check Number",
    "Fee",
)


def as_csv(statement: Statement, company: Company) -> bytes:
    rows = []
    in_transit = statement.opening_in_transit_cents
    for line in statement.lines:
        in_transit += line.in_transit_change
        rows.append(_row(line, line.at.astimezone(company.zone), in_transit))
    return write_csv(_HEADER, rows)


def _row(line: Line, at: datetime, in_transit_cents: int) -> tuple[object, ...]:
    source = line.funding_source
    return (
        at.date(),
        f"{at:%H:%M:%S}",
        line.kind,
        line.transfer_kind,
        to_dollars(line.amount_cents),
        line.amount_cents,
        to_dollars(in_transit_cents),
        line.payment_id,
        line.vendor_name,
        line.trace_number,
        line.reference,
        line.return_code,
        source.id if source else None,
        _name_of(source) if source else None,
        ", ".join(line.bill_numbers or ()),
        line.check_number,
        to_dollars(line.fee_cents),
    )


def _name_of(account: FundingAccount) -> str:
    name = _ACCOUNT_NAMES[account.method]
    return f"{name} ending {account.last4}" if account.last4 else name
