"""Bank accounts and card tokens as they are stored: encrypted, with a fingerprint to compare them by."""

import msgspec

from core import sealing
from rails.transfers import BankAccount


class SealedAccount(msgspec.Struct, frozen=True, array_like=True):
    sealed: str
    fingerprint: str
    last4: str

    def bank_account(self) -> BankAccount:
        return BankAccount(*sealing.unseal(self.sealed).split(" "))

    def card_token(self) -> str:
        return sealing.unseal(self.sealed)


def fingerprint_of(account: BankAccount) -> str:
    return sealing.fingerprint("bank", account.routing_number, account.account_number)


def seal_bank_account(account: BankAccount) -> SealedAccount:
    plain = " ".join(msgspec.structs.astuple(account))
    return SealedAccount(sealing.seal(plain), fingerprint_of(account), account.account_number[-4:])


def seal_card(token: str) -> SealedAccount:
    return SealedAccount(sealing.seal(token), sealing.fingerprint("card", token), "")
