"""The preset dictionary that stored records are compressed with.

It keeps a finished payment under one kilobyte, which halves the cost of each write. It is part of the stored
format: items can only be read with exactly these bytes, so a new dictionary needs a new format version.
"""

import msgspec

_WORDS = """
failure, message, stage, code, refund_started, refunded, REFUND, RETURNED, DECLINED, failed, abort_reason, aborted,
approval, PENDING_APPROVAL, APPROVED, holds, held, approved, submitted, scheduled, requested_date, pay_date, start_at,
CREDIT_CARD, CARD_CHARGE, RTP, CHECK, address, line1, line2, city, state, postalCode, memo, external_id, quickbooks_id,
hold_days, funds_held, data, paymentId, batchId, vendorId, externalId, amountCents, createdAt, IN_FLIGHT,
revision, id, company_id, company_name, trace_id, phase, timeline, at, type, created, actor,
type, funding_started, detail, The risk check passed., phase,
type, routed, detail, Funding goes by bank. It is the first choice., type, accepted, detail, bank took the funding.,
type, funded, phase, moves, type, delivery_started, phase,
type, routed, detail, Delivery goes by bank. The funds were collected there.,
type, accepted, detail, bank took the delivery., type, settled, phase,
type, booked, detail, In QuickBooks as expense BP-, In QuickBooks as bill payment BP-,
amount_cents, payee, name, account, gAAAAAB, vendor_id, funding_source_id, delivery_method, ACH,
source, method, BANK_ACCOUNT, account, funding_method, BANK_ACCOUNT, bills, number,
arrival_date, waiting_since, sweep_shard, is_screened, transfers,
kind, FUNDING, rail, ACH_DEBIT, created_at, kind, DELIVERY, rail, ACH_CREDIT, created_at,
channel, bank, state, PENDING, reference, channel, bank, state, SETTLED, reference, ach_transfer_,
trace_number, ended_at, look_at, attempts, open_attempts, noted, routed bank, indexed, reference, trace,
hold_until, booking, status, PENDING, look_at, status, BOOKED, realm_id, transaction_id, sent_at, request_id,
 published, logged, due_at
"""

DICTIONARY = msgspec.msgpack.encode([word.strip() for word in _WORDS.split(",")])
