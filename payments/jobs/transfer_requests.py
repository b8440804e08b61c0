"""The request for a transfer, built only from what the payment has stored, so every attempt sends the same."""

from payments.accounts import decrypt_bank_account, decrypt_card
from payments.domain.payment import Payment
from payments.domain.transfer import Transfer
from rails.facts import RAILS, Destination
from rails.transfers import Kind, Rail, TransferRequest


def request_for(payment: Payment, transfer: Transfer) -> TransferRequest:
    destination = RAILS[transfer.rail].destination
    encrypted = payment.account_of(transfer)
    is_delivery = transfer.kind is Kind.DELIVERY
    holder = None if is_delivery else payment.collection_of(transfer) or payment.source
    holder_name = (holder and holder.holder_name) or payment.company_name
    return TransferRequest(
        key=payment.key_of(transfer),
        rail=transfer.rail,
        amount_cents=transfer.amount_cents,
        created_at=transfer.created_at,
        trace_id=payment.trace_id,
        company_name=payment.company_name,
        counterparty=payment.payee.name if is_delivery else holder_name,
        is_personal_account=bool(holder and holder.is_personal),
        remittance=", ".join(bill.number for bill in payment.bills if bill.number) or payment.memo or "",
        account=decrypt_bank_account(encrypted) if encrypted and destination is Destination.BANK_ACCOUNT else None,
        card_token=decrypt_card(encrypted) if encrypted and destination is Destination.CARD else None,
        address=payment.payee.address if destination is Destination.ADDRESS else None,
        valid_until=transfer.valid_until,
        is_retry=_is_presented_again(payment, transfer),
        refund_of=payment.presentments[-1].reference if transfer.rail is Rail.CARD_REFUND else None,
        reference=transfer.reference,
    )


def _is_presented_again(payment: Payment, transfer: Transfer) -> bool:
    if transfer.kind is Kind.COLLECTION and (collection := payment.collection_of(transfer)):
        return collection.authorization is None
    return transfer.kind is Kind.FUNDING and transfer.number > 0
