"""What a card decline means, and what the payer may be told of it."""

from typing import NamedTuple

from rails.transfers import FailureType

_GENERIC = "The card was declined."
# Telling these to whoever holds the card would tell a thief.
_KEPT_QUIET = {
    "fraudulent": FailureType.RISK_DECLINED,
    "merchant_blacklist": FailureType.RISK_DECLINED,
    "lost_card": FailureType.CARD_UNUSABLE,
    "stolen_card": FailureType.CARD_UNUSABLE,
    "pickup_card": FailureType.CARD_UNUSABLE,
    "restricted_card": FailureType.CARD_UNUSABLE,
}
_UNUSABLE = {
    "card_not_supported",
    "currency_not_supported",
    "do_not_try_again",
    "expired_card",
    "incorrect_cvc",
    "incorrect_number",
    "incorrect_zip",
    "invalid_account",
    "invalid_cvc",
    "invalid_expiry_month",
    "invalid_expiry_year",
    "invalid_number",
    "new_account_information_available",
    "revocation_of_all_authorizations",
    "revocation_of_authorization",
    "stop_payment_order",
    "transaction_not_allowed",
}
_FOR_NOW = {
    code: message
    for message, codes in {
        "The card has too little credit left.": "insufficient_funds",
        "The card has reached a limit.": "card_velocity_exceeded withdrawal_count_limit_exceeded",
        "The issuer wants the cardholder to authenticate.": "authentication_required authentication_not_handled",
        "The issuer took it for a repeat of a recent charge.": "duplicate_transaction",
        "The issuer could not decide just now.": (
            "approve_with_id issuer_not_available processing_error reenter_transaction try_again_later"
        ),
        "The issuer declined without a reason. The cardholder can ask it why.": (
            "call_issuer card_declined do_not_honor generic_decline invalid_amount no_action_taken not_permitted "
            "security_violation service_not_allowed"
        ),
    }.items()
    for code in codes.split()
}


class Decline(NamedTuple):
    code: str
    failure: FailureType
    message: str


def classify(*, code: str | None, advice: str | None, outcome_type: str | None) -> Decline:
    """Decide by the charge's outcome, then by the network's advice, then by the decline code."""
    code = code or "generic_decline"
    if outcome_type == "blocked":
        return Decline("generic_decline", FailureType.RISK_DECLINED, _GENERIC)
    if code in _KEPT_QUIET:
        return Decline("generic_decline", _KEPT_QUIET[code], _GENERIC)
    if advice in ("do_not_try_again", "confirm_card_data") or code in _UNUSABLE:
        return Decline(code, FailureType.CARD_UNUSABLE, "This card cannot be charged. Use another one.")
    if code in _FOR_NOW or advice == "try_again_later":
        return Decline(code, FailureType.ISSUER_DECLINED, _FOR_NOW.get(code, _GENERIC))
    return Decline(code, FailureType.UNKNOWN, _GENERIC)
